"""Make the example's environment on the real index, and start the project in each way: `nox -s env`."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.env.support import notebook, write

ROOT = Path(__file__).parents[2]
DRAW = "import jax; print('drew', jax.random.uniform(jax.random.PRNGKey(0)))"
FILES = {
    "setup.py": "from setuptools import setup\n"
    "setup(name='spirals', py_modules=['draw'], entry_points={'console_scripts': ['draw=draw:f']})",
    "draw.py": f"def f():\n    {DRAW}",
    "test_draw.py": "from draw import f as test_it",
    "study.ipynb": notebook(
        "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1]); plt.show()", DRAW
    ),
    "kernel.py": """
        import nbclient, nbformat
        print(nbclient.execute(nbformat.read("study.ipynb", 4)).cells[-1].outputs)
    """,
    "workers.py": """
        import multiprocessing, draw
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=draw.f).start()
    """,
}
STARTS = (
    *(".venv/bin/draw", ".venv/bin/pytest -s", ".venv/bin/python workers.py"),
    *(".venv/bin/python kernel.py", "jaxcompat run study.ipynb"),
)


def run(command, folder, *expected):
    print(f"$ {command}", flush=True)
    done = subprocess.run(command, shell=True, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = done.stdout.decode()
    missing = [line for line in expected if " ".join(line.split()) not in " ".join(output.split())]
    assert done.returncode == 0 and not missing, f"{missing}\n{output}"


def main(folder):
    shutil.copytree(ROOT / "examples/spirals-2022", folder, ignore=shutil.ignore_patterns(".venv"))
    write(folder, FILES)
    run("jaxcompat env", folder, "Every import works")
    assert not list(folder.glob("*.egg-info"))
    for command in STARTS:
        run(command, folder, "drew 0.41845703")


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "spirals"))
