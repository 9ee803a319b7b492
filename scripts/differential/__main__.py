"""Make the calls of calls.txt on real old releases and on this JAX, and print the unexplained differences."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

import jax

from jaxcompat._history import versions
from scripts.differential import cases, comparing, inputs, rewrites, sample
from scripts.differential.running import Runner


def parse():
    parser = argparse.ArgumentParser(prog="python -m scripts.differential", description=__doc__)
    parser.add_argument("cache", type=Path, help="where the results of stock releases are kept")
    parser.add_argument("pythons", nargs="+", help="interpreters that each have a real old JAX")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help='a pattern for cases, such as "hypot.* @ float32 grad"')
    parser.add_argument("--devices", type=int, default=1, help="with several, the calls are made under pmap")
    parser.add_argument("--x64", action="store_true", help="turn on 64-bit types")
    parser.add_argument(
        "--under",
        choices=["layer", "stock", "fixes"],
        default="layer",
        help="the compatibility layer; stock JAX, to see what changed; or stock JAX after the linter's fixes",
    )
    parser.add_argument("--sample", action="store_true", help="record anew the sample that the tests replay")
    return parser.parse_args()


def runner_for(options):
    folder = options.cache / f"seed{options.seed}{'-x64' * options.x64}"
    folder.mkdir(parents=True, exist_ok=True)
    # Another release of Hypothesis may draw other values, so they are kept with the results.
    draws = folder / "inputs.json"
    if not draws.exists():
        draws.write_text(json.dumps(inputs.drawn(options.seed)))
    environment = {
        "JAX_PLATFORMS": "cpu",
        "JAX_PLATFORM_NAME": "cpu",
        "JAX_ENABLE_X64": str(options.x64),
        # Compiling takes most of the time.
        "XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
        f"--xla_force_host_platform_device_count={options.devices}",
    }
    return Runner(folder, json.loads(draws.read_text()), environment)


def release_of(python):
    ask = "import importlib.metadata as metadata; print(metadata.version('jax'))"
    return subprocess.check_output([python, "-c", ask], text=True).strip()


def main(options):
    runner, known, count = runner_for(options), comparing.known(), 0
    every = cases.on_one_device() if options.devices == 1 else cases.on_several_devices()
    wanted = [case for case in every if re.search(options.only, str(case))]
    for python in options.pythons:
        release = release_of(python)
        old = runner.results(release, wanted, python)
        worked = [case for case in wanted if "error" not in old[case]]
        if options.under == "stock":
            new = runner.results(jax.__version__, worked)
        elif options.under == "fixes":
            new = rewrites.results(runner, release, worked)
        else:
            runner.forget(f"as-of-{release}")
            new = runner.results(f"as-of-{release}", worked, as_of=release)
        found = comparing.unexplained(versions.of(release), old, new, known)
        for case, difference in found:
            print(f"{release} {case}: {difference.aspect}: {difference.detail}")
        print(f"JAX {release}: {len(new)} cases, {len(found)} unexplained differences", flush=True)
        if options.sample:
            sample.write(release, runner.draws, old, runner.results(jax.__version__, worked), new)
        count += len(found)
    return count > 0


sys.exit(main(parse()))
