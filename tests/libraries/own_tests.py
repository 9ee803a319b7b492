"""Run a sample of a library's own tests on stock JAX, then under the layer, and compare.

For an old release, `--before` names the Python that has the JAX of its time, and 95% of what passes there
must pass here. For a current one both runs are here, and must give the same results.
"""

import argparse
import importlib.metadata
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from old_releases import CACHE, HERE, OFFLINE, installed

# The pins, of which the first is tested; the files, none of which uses a network; and one test in how many.
OLD = {
    "haiku": (
        "dm-haiku==0.0.9 jmp==0.0.2 optax==0.1.3 chex==0.1.4 dill==0.3.7 mock==5.1.0",
        "haiku/_src/*_test.py",
        12,
    ),
    "chex": ("chex==0.1.5", "chex/_src/*_test.py", 8),
    "optax": ("optax==0.0.9 chex==0.0.8 dm-haiku==0.0.5 jmp==0.0.2 flax==0.3.6", "optax/_src/*_test.py", 8),
    "rlax": ("rlax==0.0.4 optax==0.0.9 chex==0.0.8 dm-haiku==0.0.5 jmp==0.0.2", "rlax/_src/*_test.py", 8),
    "flax": ("flax==0.6.11 optax==0.1.5 chex==0.1.7", "tests/linen/*_test.py tests/core/*_test.py", 6),
}
CURRENT = {
    "flax": ("tests/linen/linen_*_test.py tests/nnx/*_test.py", 25),
    "optax": ("optax/tree_utils/*_test.py optax/transforms/*_test.py optax/losses/*_test.py", 15),
    "equinox": ("tests/test_*.py", 12),
    "numpyro": (
        "test/test_handlers.py test/test_transforms.py test/test_util.py test/ops/test_provenance.py",
        10,
    ),
    "orbax-checkpoint": (
        "checkpoint/orbax/checkpoint/_src/tree/*_test.py checkpoint/orbax/checkpoint/_src/arrays/*_test.py",
        2,
    ),
    "diffrax": (
        "test/test_term.py test/test_misc.py test/test_local_interpolation.py test/test_saveat_solution.py",
        2,
    ),
}


def source(pin):
    """The release's source distribution, unpacked."""
    folder = CACHE / "sources" / pin.replace("==", "-")
    if not folder.exists():
        from pypi_simple import PyPISimple

        name, version = pin.split("==")
        with PyPISimple() as index, tempfile.TemporaryDirectory() as scratch:
            packages = index.get_project_page(name).packages
            package = next(
                each for each in packages if (each.version, each.package_type) == (version, "sdist")
            )
            index.download_package(package, Path(scratch, "source"))
            with tarfile.open(Path(scratch, "source")) as archive:
                archive.extractall(f"{folder}.new", filter="data")
        os.rename(f"{folder}.new", folder)
    return next(folder.iterdir())


def passing(command, root, patterns, one_in, path):
    files = sorted(str(file.relative_to(root)) for pattern in patterns.split() for file in root.glob(pattern))
    options = [
        "-q",
        "-p",
        "sampling",
        "-p",
        "no:cacheprovider",
        "--continue-on-collection-errors",
        "--tb=line",
    ]
    with tempfile.NamedTemporaryFile() as results:
        sample = {"SAMPLE_ONE_IN": str(one_in), "SAMPLE_RESULTS": results.name}
        environment = {**os.environ, **OFFLINE, **sample, "PYTHONPATH": os.pathsep.join([str(HERE), *path])}
        settings = ["-c", os.devnull, "--rootdir", str(root), "--disable-warnings"]
        subprocess.run([*command, "-m", "pytest", *options, *settings, *files], cwd=root, env=environment)
        return set(json.loads(Path(results.name).read_text()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--before", metavar="PYTHON")
    parser.add_argument("--checkout", type=Path, help="for a library whose source distribution has no tests")
    options = parser.parse_args()
    if options.before:
        pins, patterns, one_in = OLD[options.library]
        pin, path = pins.split()[0], list(map(installed, pins.split()))
        root = source(pin) if patterns.startswith("tests") else Path(path[0])
    else:
        (patterns, one_in), path = CURRENT[options.library], []
        pin = f"{options.library}=={importlib.metadata.version(options.library)}"
        root = options.checkout or source(pin)
    before = passing([options.before or sys.executable], root, patterns, one_in, path)
    # Beside a current library, the plugin that samples its tests plays a package of 2022. So every wrapper
    # is in place, while the library and its tests must see stock JAX.
    dates = [] if options.before else ["--as-of", "__main__=today", "--as-of", "sampling=2022-02"]
    after = passing([sys.executable, "-m", "jaxcompat", "run", *dates], root, patterns, one_in, path)
    print(*sorted(before - after), f"{pin}: {len(before & after)} of {len(before)} still pass", sep="\n")
    holds = len(before & after) >= 0.95 * len(before) if options.before else before == after
    return not (before and holds)


if __name__ == "__main__":
    sys.exit(main())
