"""The examples in the README and docs/ run, and their links lead somewhere."""

import importlib.util
import re
import sys

import jax
import jax.numpy as jnp
import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / path if path else page).read_text()
        headings = [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings, f"{path}#{anchor}"
