"""Facts about the libraries of research code that their metadata does not give."""

from __future__ import annotations

import re

from packaging.utils import canonicalize_name

from jaxcompat._history import python_modules, tables

# Each word is "import name=distribution", or one name that is both.
_LIBRARIES = """
    PIL=pillow Bio=biopython IPython=ipython OpenGL=pyopengl absl=absl-py acme=dm-acme aim albumentations
    altair anndata apache_beam aqt=aqtp arviz ase astropy attr=attrs attrs augmax autograd autobound av
    beartype blackjax bokeh boto3 brax bs4=beautifulsoup4 bsuite cached_property cachetools celluloid chex
    click cloudpickle clu cma colorama colorcet corner cv2=opencv-python cvxopt cvxpy cycler dacite dask
    dataclasses_json datasets dateutil=python-dateutil decorator diffrax diffusers dill distrax dm_control
    dm_env dm_pix docopt dotenv=python-dotenv dotmap dynamax e3nn_jax easydict einops einshape emcee envpool
    equinox etils evaluate evojax evosax fastprogress filelock fire flashbax flatbuffers flax folx frozendict
    fsspec ftfy funsor gast gdown gin=gin-config git=gitpython google.protobuf=protobuf gpjax graphviz gym
    gymnasium gymnax h5py haiku=dm-haiku huggingface_hub humanize hydra=hydra-core hypothesis igraph imageio
    immutabledict importlib_metadata importlib_resources ipdb ipykernel ipywidgets jax jax_cfd jax_cosmo
    jax_dataclasses jax_md jax_tqdm jaxlib jaxlie jaxline jaxopt jaxtyping jinja2 jmp joblib jraph jsonlines
    jumanji keras kfac_jax librosa lineax lmdb loguru lorax=jax-lorax lxml matplotlib mctx mediapy
    ml_collections ml_dtypes mlflow mock more_itertools moviepy mpl_toolkits=matplotlib mpmath msgpack mujoco
    multipledispatch munch natsort nbclient nbformat nest_asyncio netCDF4=netcdf4 netket networkx
    neural_tangents nltk numba numpy numpyro objax omegaconf opt_einsum optax optimistix optree optuna
    orbax=orbax-checkpoint oryx ot=pot ott=ott-jax packaging pandas parameterized patsy pgx plotly plotnine
    plum=plum-dispatch polars prettytable psutil pyDOE=pydoe pyarrow pydantic pygame pyglet pylab=matplotlib
    pyrallis pyscf pytest pytz pyvista qax qdax quax rdkit regex requests rich rlax ruamel.yaml=ruamel-yaml
    sacred safetensors scipy seaborn sentencepiece setuptools shapely simple_parsing simplejson six
    skimage=scikit-image sklearn=scikit-learn sortedcontainers soundfile statsmodels svgwrite sympy tabulate
    tensorboard tensorboardX=tensorboardx tensorflow tensorflow_datasets tensorflow_hub tensorflow_probability
    tensorstore termcolor tiktoken tinygp tokenizers toml tomli toolz torch torchvision tqdm transformers trax
    tree=dm-tree tree_math treeo treescope treex trimesh typeguard typer typing_extensions tyro
    umap=umap-learn wandb wrapt xarray yacs yaml=pyyaml zarr
"""


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _pairs(words: str) -> dict[str, str]:
    return {word.partition("=")[0]: canonicalize_name(word.rpartition("=")[2]) for word in words.split()}


BY_IMPORT = _pairs(_LIBRARIES) | {name: each.distribution for name, each in python_modules.REMOVED.items()}
# Other distributions that provide the same import.
SAME_IMPORT = {
    "opencv-python": ("opencv-python-headless", "opencv-contrib-python"),
    "orbax-checkpoint": ("orbax",),
    "igraph": ("python-igraph",),
    "rdkit": ("rdkit-pypi",),
}
# Conda's names, nightly builds and dead aliases. The GPU builds would take the device's memory from JAX.
RENAMED = _pairs(
    """sklearn=scikit-learn pytorch=torch matplotlib-base=matplotlib msgpack-python=msgpack numpy-base=numpy
    opencv=opencv-python tensorflow-gpu=tensorflow tensorflow-cpu=tensorflow tensorflow-macos=tensorflow
    tf-nightly=tensorflow tfp-nightly=tensorflow-probability tfds-nightly=tensorflow-datasets
    tb-nightly=tensorboard pil=pillow absl=absl-py"""
)
# Lists name these, but they are Python itself, its installers, or backports that would hide its own modules.
NOT_LIBRARIES = _names(
    """python pip wheel setuptools pkg-resources distribute conda jaxcompat argparse asyncio dataclasses
    enum34 functools futures logging os pathlib pickle random sys time typing uuid mkl-fft mkl-random
    mkl-service"""
)
# Files that a tool runs in an environment of its own.
SCRIPTS = ("setup.py", "noxfile.py", "versioneer.py")
# The tool that runs each kind of file.
TOOLS = {"pytest": r"^test_.*\.py$|_test\.py$", "ipykernel": r"\.ipynb$"}
# Packages that serve today's Python and have no part in a project's numbers, so its date does not matter.
SUPPORT = {
    **{each.distribution: f"Python has removed {name}" for name, each in python_modules.REMOVED.items()},
    "setuptools": "old code expects its pkg_resources and distutils",
    "pip": "from --with",
    "pytest": "for the project's tests",
    "ipykernel": "for the project's notebooks",
}
# Large compiled packages. A release of theirs that lacks a wheel is never built from source.
COMPILED = _names(
    """dm-tree grpcio h5py kiwisolver llvmlite matplotlib numba numpy opencv-python pandas pillow pyarrow
    pyyaml pyzmq scikit-image scikit-learn scipy sentencepiece tensorflow tensorstore tokenizers
    torch torchaudio torchvision"""
)
# These reach into the interpreter, so a release from before it imports, and then fails in use.
TIED_TO_PYTHON = _names(
    """beartype cloudpickle coverage debugpy dill ipykernel ipython jedi jupyter-client jupyter-core
    jupyter-server jupyterlab multiprocess nbclient nbconvert nbformat notebook parso pluggy pytest
    setuptools six traitlets typing-extensions"""
)
# The same holds for these, which are pure Python, with a release from before NumPy 2.
TIED_TO_NUMPY = frozenset({"tensorboardx"})
# Where installers refuse the metadata of early releases: the first that they accept, its day, and a package
# that it needs for what the early ones did alone.
FIRST_VALID = {"gym": ("0.22.0", "2022-02-18", "pygame")}
# What old JAX installed with itself, so that projects did not list it, and the first release that did not.
BROUGHT_BY_JAX = {"scipy": (0, 12, 2), "absl-py": (0, 4, 1), "typing-extensions": (0, 4, 2)}


def distribution_of(module: str) -> str:
    """The known distribution that provides a dotted name, or an empty string."""
    parts = module.split(".")
    known = BY_IMPORT.get(parts[0]) or BY_IMPORT.get(".".join(parts[:2]))
    name = canonicalize_name(parts[0])
    return known or (name if release_dates(name) else "")


def is_known(distribution: str) -> bool:
    """Whether this name on the index is surely the library that people mean by it."""
    return distribution in BY_IMPORT.values()


def existed(distribution: str, day: str) -> bool:
    """Whether a project of this day can have meant it. A later package of the same name is a stranger's."""
    return is_known(distribution) or any(each <= day for each in release_dates(distribution).values())


def release_dates(distribution: str) -> dict[str, str]:
    """The date of each release, for a library that is built on JAX."""
    rows = tables.rows("distributions", f"{distribution}\t")
    # The table has only the month of some.
    return {version: f"{date}-28"[:10] for _, version, date in rows}


def is_jax(name: str) -> bool:
    return name in ("jax", "jaxlib")


def is_driver(name: str) -> bool:
    """Whether a package holds an accelerator's libraries, which must match today's JAX."""
    drivers = (
        r"jax-(cuda|rocm)\d.*|jax-metal|nvidia-(cu|nccl|nv[jst]).*|cuda(toolkit|-.*)?|cudnn|libtpu.*|triton"
    )
    return re.fullmatch(drivers, name) is not None
