"""Run the steps of docs/old-projects.md on the real index, then other ways of starting the project.

`nox -s env` runs this. Each line that the page shows must be in the output of its command.
"""

import os
import re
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
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/old-projects.md").read_text(), re.DOTALL)
    for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]:
        command, *expected = step.splitlines()
        if not command.startswith("cd "):
            run(command, folder, *expected)
    write(folder, FILES)
    run("jaxcompat env", folder, "Every import works")
    assert not list(folder.glob("*.egg-info"))
    for command in STARTS:
        run(command, folder, "drew 0.41845703")


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "spirals"))
