"""The manual's examples and steps run, its links lead somewhere, and its generated pages are current."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest

from tests.support import ROOT, environment, needs_today

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
# Their blocks are steps, which share a folder and a namespace. On other pages each example stands alone.
GUIDES = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (?P<mark>online) -->\n+)?```(?P<language>\w*)\n(?P<text>.*?)^```", re.M | re.S)


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


EXAMPLES = [
    pytest.param(block["text"], id=f"{page.stem}-{number}")
    for page in PAGES
    if page not in GUIDES and page.parent != ROOT
    for number, block in enumerate(BLOCK.finditer(read(page)))
    if block["language"] == "python"
]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, tmp_path, monkeypatch):
    if not hasattr(jnp.ones(1), "committed") or ("set_mesh" in code and not hasattr(jax, "set_mesh")):
        pytest.skip("the examples are written for today's JAX")
    if "torch" in code and not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "jaxcompat.auto", raising=False)
    exec(code, {"__name__": "example"})


def run_session(text):
    """Runs each `$ command` of a block, and compares the lines below it with its output and errors.

    `...` stands for any text. A command must exit with 0, unless it ends in `# exits with N`.
    """
    functions = 'python() { "$PYTHON" "$@"; }; jaxcompat() { python -m jaxcompat "$@"; }'
    variables = environment(1, PYTHON=sys.executable, PYTHONUNBUFFERED="1")
    for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, _, expected = step.partition("\n")
        if command.startswith("cd "):
            os.chdir(command.removeprefix("cd "))
            continue
        result = subprocess.run(
            ["bash", "-c", f"{functions}; exec 2>&1; {command}"],
            env=variables,
            stdout=subprocess.PIPE,
            text=True,
            timeout=900,
        )
        status = re.search(r"# exits with (\d)$", command)
        assert result.returncode == (int(status[1]) if status else 0), f"$ {command}\n{result.stdout}"
        parts = (re.escape(" ".join(part.split())) for part in expected.split("..."))
        is_shown = re.fullmatch(".*".join(parts), " ".join(result.stdout.split()))
        assert is_shown, f"$ {command}\n{result.stdout}\nThe page shows:\n{expected}"


@needs_today
@pytest.mark.skipif(not shutil.which("bash"), reason="the steps are written for a POSIX shell")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_steps(page, tmp_path, monkeypatch, request):
    """A block below `<!-- online -->` installs packages, and runs only with --online."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".venv"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "jaxcompat.auto", raising=False)
    steps = [
        block
        for block in BLOCK.finditer(read(page))
        if block["language"] in ("python", "console") and (not block["mark"] or request.config.option.online)
    ]
    assert steps
    namespace = {"__name__": "example"}
    for step in steps:
        exec(step["text"], namespace) if step["language"] == "python" else run_session(step["text"])


@pytest.mark.parametrize(
    "step", ["$ echo one\ntwo\n", "$ false\n", "$ true  # exits with 1\n", "$ echo one\n"]
)
def test_a_step_that_differs_fails(step):
    with pytest.raises(AssertionError):
        run_session(step)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", read(page)))
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        titles = re.findall(r"^#+ (.*)", BLOCK.sub("", read(target)), re.M) if anchor else ()
        anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
        assert not anchor or anchor in anchors, f"{path}#{anchor}"


def test_every_page_is_on_the_site():
    listed = re.findall(r"^ +- (?:\w+: )?(\S+\.md)$", read(ROOT / "mkdocs.yml"), re.M)
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in PAGES if page.parent != ROOT}
    assert set(listed) == {*pages, "index.md", "contributing.md", "changelog.md"}


def test_the_generated_pages_are_current():
    pytest.importorskip("griffe")
    from scripts import manual

    stale = [name_of(path) for path, page in manual.PAGES.items() if read(path) != page()]
    assert not stale, "run python -m scripts.manual"
