"""`nox` runs the quick sessions. `nox --list` shows the heavy ones, which have environments of their own."""

import os
import shutil
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.error_on_missing_interpreters = True

ROOT = Path(__file__).parent.resolve()
LIBRARIES = ROOT / "tests" / "libraries"
ON_CPU = {"JAX_PLATFORMS": "cpu", "JAX_PLATFORM_NAME": "cpu", "NO_GCE_CHECK": "true"}
TEST_TOOLS = ("pytest", "hypothesis", "cloudpickle", "attrs", "absl-py", "scipy")

# JAX version: Python version, and what else must be held back. The last one is the newest JAX, which every
# session that needs just one takes.
MATRIX = {
    "0.4.13": ("3.10", "numpy<2", "scipy<1.12", "ml_dtypes<0.4"),
    "0.4.30": ("3.11",),
    "0.6.2": ("3.11",),
    "0.8.3": ("3.11",),
    "0.10.2": ("3.11",),
    "0.11.2": ("3.12",),
    "0.12.1": ("3.12",),
    "0.12.2": ("3.12",),
}
# PyPI no longer has these jaxlibs; conda-forge does.
CONDA_MATRIX = {
    "0.2.28": ("3.9", "jaxlib=0.1.75", "numpy<1.23", "scipy<1.9"),
    "0.3.17": ("3.10", "jaxlib=0.3.15", "numpy<1.24", "scipy<1.10"),
}
NEWEST = list(MATRIX)[-1]
NEWEST_PYTHON = MATRIX[NEWEST][0]
# The last JAX for Python 3.11, and the newest.
CURRENT = [nox.param("3.11", "0.10.2", id="0.10.2"), nox.param(NEWEST_PYTHON, NEWEST, id="newest")]
# TensorFlow, which trax imports, cannot be imported beside NumPy 2.6.
TRAX = ("trax==1.4.1", "gym==0.23.1", "pygame", "mock", "parameterized", "setuptools<80", "numpy<2.6")


def devices(count):
    return {**ON_CPU, "XLA_FLAGS": f"--xla_force_host_platform_device_count={count}"}


def scratch(session):
    folder = Path(session.create_tmp()).resolve() / "scratch"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


@nox.session
def tests(session):
    """The suite, on the newest JAX for this Python and on every backend present."""
    session.install("-e", ".[dev]")
    session.run("python", "-m", "pytest", *session.posargs)


@nox.session
def lint(session):
    session.install("ruff")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session):
    session.install("-e", ".[dev]")
    session.run("mypy")


@nox.session(python=NEWEST_PYTHON)
def docs(session):
    """Build the site in build/site, and run the manual's steps, with those that need a package index."""
    session.install("mkdocs<2", "mkdocs-material", "griffe", f"jax=={NEWEST}", *TEST_TOOLS, "-e", ".[env]")
    session.run("mkdocs", "build")
    session.run("python", "-m", "pytest", "-q", "--online", "tests/test_docs.py", env=ON_CPU)


def check_and_test(session):
    session.run("python", "-m", "jaxcompat", "check", env=ON_CPU)
    session.run("python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *session.posargs, env=ON_CPU)


@nox.session(tags=["matrix"])
@nox.parametrize(
    "python,jax", [nox.param(needs[0], version, id=version) for version, needs in MATRIX.items()]
)
def matrix(session, jax):
    """The suite on one JAX. It also reads the files that every other JAX wrote."""
    session.install(f"jax=={jax}", f"jaxlib=={jax}", *MATRIX[jax][1:], *TEST_TOOLS, "-e", ".")
    check_and_test(session)


@nox.session(
    tags=["matrix"],
    venv_backend="micromamba|conda",
    venv_params=["-q", "--override-channels", "-c", "conda-forge"],
)
@nox.parametrize(
    "python,jax", [nox.param(needs[0], version, id=version) for version, needs in CONDA_MATRIX.items()]
)
def old_matrix(session, jax):
    """The suite on a JAX from before jax.Array."""
    session.conda_install("--override-channels", *CONDA_MATRIX[jax][1:], channel="conda-forge")
    session.install(f"jax=={jax}", *TEST_TOOLS, "-e", ".")
    check_and_test(session)


@nox.session
@nox.parametrize("source", ["wheel", "git"])
def installed(session, source):
    """A plain install works from outside the checkout."""
    folder = scratch(session)
    if source == "wheel":
        session.install("build")
        session.run("python", "-m", "build", "--outdir", folder, silent=True)
    session.install(*folder.glob("*.whl") if source == "wheel" else [f"git+{ROOT.as_uri()}"])
    (folder / "old.py").write_text("import jax\nassert jax.tree_multimap(abs, [-1]) == [1]\n")
    session.chdir(folder)
    session.run("jaxcompat", "check")
    session.run("jaxcompat", "run", "old.py")
    session.run("jaxcompat", "lint", "old.py", success_codes=[1])


@nox.session(venv_backend="virtualenv")
def torch(session):
    session.install("torch==2.13.0", *TEST_TOOLS, "-e", ".")
    session.run("python", "-m", "pytest", "tests/torch", "tests/test_docs.py", *session.posargs)


@nox.session
@nox.parametrize("python,jax", CURRENT)
def trax(session, jax):
    """Unedited trax 1.4.1: a user's job on one device and on two, then its own RL tests."""
    session.install(*TRAX, f"jax=={jax}", "-e", ".")
    for count in (1, 2):
        session.run("jaxcompat", "run", LIBRARIES / "trax_job.py", env=devices(count))
    session.run("jaxcompat", "run", "--host-copies", "trax", LIBRARIES / "trax_rl.py", env=ON_CPU)
    session.run("jaxcompat", "run", "--as-of", "0.2.28", LIBRARIES / "trax_rl.py", env=ON_CPU)


@nox.session(python="3.11")
def trax_migration(session):
    """Trace trax, fix a scratch copy, and pass its RL tests on stock JAX."""
    session.install(*TRAX, "jax==0.10.2", "-e", ".")
    folder, rl_tests = scratch(session), LIBRARIES / "trax_rl.py"
    shutil.copytree(next(Path(session.virtualenv.location).glob("lib/*/site-packages/trax")), folder / "trax")
    session.chdir(folder)
    session.run("python", rl_tests, "--expect-failures", "17", env=ON_CPU, silent=True)
    session.run("jaxcompat", "run", "--host-copies", "trax", "--trace", "trace.jsonl", rl_tests, env=ON_CPU)
    fixing = ("--select", "JC1,JC304", "--fix", "--unsafe-fixes")
    session.run("jaxcompat", "lint", "--trace", "trace.jsonl", *fixing, "trax")
    session.run("python", rl_tests, env={**ON_CPU, "PYTHONPATH": str(folder)})


@nox.session(python="3.12")
def env(session):
    """The example project on the real index, and the calls that moved libraries refuse."""
    session.install("matplotlib", "pandas", *TEST_TOOLS, "-e", ".[env]")
    session.run("python", "-m", "pytest", "-q", "tests/env", "tests/legacy/test_library_calls.py", env=ON_CPU)
    session.run("python", "-m", "tests.env.journey", env=ON_CPU)


@nox.session(python="3.12")
def bench_env(session):
    """`jaxcompat env` beside uv."""
    session.install("-e", ".[env]")
    session.run("python", "-m", "benchmarks.env", *session.posargs)


OLD_RELEASES = LIBRARIES / "old_releases.py"
FOR_OLD_RELEASES = ("uv", "-r", LIBRARIES / "requirements.txt", "-e", ".")


@nox.session
@nox.parametrize("python,jax", CURRENT)
def old_libraries(session, jax):
    """A user's job on unedited releases of 2021 to 2025 gives the numbers of their time, with no flag."""
    session.install(f"jax=={jax}", *FOR_OLD_RELEASES)
    session.run("python", OLD_RELEASES, "dated", *session.posargs)


@nox.session(python=NEWEST_PYTHON)
@nox.parametrize("library", ["haiku", "chex", "optax", "rlax", "flax"])
def old_suites(session, library):
    """A sample of an old release's own tests, on the JAX of its time and on today's under the layer."""
    then = {"haiku": "0.3.17", "chex": "0.3.17", "flax": "0.4.13"}.get(library, "0.2.28")
    session.install(f"jax=={NEWEST}", "pytest", "pypi-simple", *FOR_OLD_RELEASES)
    before = Path(session.cache_dir, f"jax-{then}").resolve()
    if not before.exists():
        python, *held = CONDA_MATRIX.get(then) or MATRIX[then]
        conda, pip = (held, []) if then in CONDA_MATRIX else ([], [f"jaxlib=={then}"])
        create = (
            "create",
            "-qy",
            "-p",
            before,
            "--override-channels",
            "-c",
            "conda-forge",
            f"python={python}",
        )
        session.run("micromamba", *create, *conda, external=True)
        packages = [f"jax=={then}", *pip, *(each for each in held if not each.startswith("jaxlib"))]
        needs = [
            "pytest",
            "absl-py",
            "cloudpickle",
            "dm-tree",
            "matplotlib",
            "msgpack",
            "pyyaml",
            "rich",
            "tabulate",
            "toolz",
        ]
        session.run("uv", "pip", "install", "-q", "-p", before / "bin" / "python", *packages, *needs)
    session.run("python", LIBRARIES / "own_tests.py", library, "--before", before / "bin" / "python")


# equinox, diffrax and Orbax publish no tests. For those, give own_tests.py a checkout.
CURRENT_LIBRARIES = ("flax", "optax", "numpyro")


@nox.session
@nox.parametrize("python,jax", CURRENT)
def current_libraries(session, jax):
    """Today's libraries work with jaxcompat's copies and files, and use nothing restored."""
    session.install(f"jax=={jax}", "flax", "optax", "equinox", "dm-haiku", "dill", *TEST_TOOLS, "-e", ".")
    session.run("python", LIBRARIES / "current_releases.py", env=devices(2))
    session.run("python", "-m", "pytest", "-q", "tests/arrays/test_trees.py", "tests/pickling", env=ON_CPU)


@nox.session(python=NEWEST_PYTHON)
def current_suites(session):
    """Samples of today's libraries' own tests give the same results with and without the layer."""
    needs = ("pytest", "pypi-simple", "absl-py", "chex", "cloudpickle", "tqdm")
    session.install(f"jax=={NEWEST}", *CURRENT_LIBRARIES, *needs, "-e", ".")
    for library in session.posargs or CURRENT_LIBRARIES:
        session.run("python", LIBRARIES / "own_tests.py", library)


@nox.session(python=NEWEST_PYTHON)
def history(session):
    """Write jaxcompat/_history/generated anew, from every JAX release since January 2021."""
    session.install("--upgrade", "jax", "pypi-simple", "-e", ".")
    session.run("python", "-m", "scripts.history", session.cache_dir / "history", env=ON_CPU)


@nox.session(python=NEWEST_PYTHON)
def differential(session):
    """Compare the compatibility layer with real old releases: `nox -s differential -- OLD_PYTHON...`.

    The matrix sessions leave such interpreters in .nox. Add `--help` for the options.
    """
    session.install("--upgrade", "jax", "scipy", "hypothesis", "-e", ".")
    cache = session.cache_dir / "differential"
    session.run("python", "-m", "scripts.differential", cache, *session.posargs, env=ON_CPU)


@nox.session(python=NEWEST_PYTHON)
def simulated(session):
    """The suite on a CPU client that plays one GPU, and the contract on four GPUs and on a TPU."""
    session.install(f"jax=={NEWEST}", *TEST_TOOLS, "-e", ".")
    pytest = ("python", "-m", "pytest", "-q", "-p", "no:cacheprovider")
    session.run(*pytest, "--simulate", "gpu:1", "--backend", "gpu", *session.posargs, env=ON_CPU)
    for backend in ("gpu", "tpu"):
        contract = ("tests/install", "tests/arrays", "tests/jax", "-k", backend)
        session.run(*pytest, "--simulate", f"{backend}:4", "--backend", backend, *contract, env=ON_CPU)


@nox.session(python="3.11")
def pytriton(session):
    """A real server and client, on 127.0.0.1."""
    session.install(*session.posargs or ("nvidia-pytriton==0.7.0",), "-e", ".")
    # Triton embeds Python, and must find this very release's shared library.
    libraries = session.run(
        "python", "-c", "import sysconfig; print(sysconfig.get_config_var('LIBDIR'))", silent=True
    )
    session.run(
        "python", LIBRARIES / "pytriton_server.py", env={**ON_CPU, "LD_LIBRARY_PATH": libraries.strip()}
    )


@nox.session(venv_backend="virtualenv")
def bench(session):
    """Speed beside stock JAX and other checkpointers, on the default backend."""
    peers = ("flax", "tensorflow-probability", "optax", "orbax-checkpoint", "safetensors", "torch==2.13.0")
    session.install(*peers, *os.environ.get("JAXCOMPAT_BENCH_JAX", "jax").split(), "-e", ".")
    session.run("python", "-m", "benchmarks", *session.posargs)
    session.run("python", "-m", "benchmarks.layer")


@nox.session(python=NEWEST_PYTHON)
def bench_lint(session):
    """The linter's speed and accuracy on real releases."""
    # A newer pip refuses the metadata of some old releases.
    session.install(f"jax=={NEWEST}", "pyflakes", "pip<24.1", "-e", ".")
    session.run("python", "-m", "benchmarks.linter", session.cache_dir / "releases", *session.posargs)
