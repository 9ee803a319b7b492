"""Installed libraries that are themselves too old."""

import json


def installed(name, version, code, requires=""):
    info = f"site/{name}-{version}.dist-info"
    return {
        f"site/{name}/__init__.py": code,
        f"{info}/RECORD": f"{name}/__init__.py,,\n",
        f"{info}/METADATA": f"Name: {name}\nVersion: {version}\nRequires-Dist: jax\n{requires}",
    }


def test_an_old_library_and_the_old_one_that_it_requires_are_each_named_once(lint, tmp_path):
    files = {
        **installed("outer", "1.0", "import jax\njax.tree_multimap\n", "Requires-Dist: inner\n"),
        **installed("inner", "2.0", "import jax\njax.tree_map\n"),
        **installed("sound", "3.0", "import jax\njax.tree.map\n"),
        **{f"app/{name}.py": "import outer, sound\n" for name in "ab"},
    }
    result = lint(files, "app", "--output-format", "json", env={"PYTHONPATH": str(tmp_path / "site")})
    inner, outer = (row["message"] for row in json.loads(result.stdout))
    assert inner.startswith("inner 2.0, which outer requires, uses jax.tree_map, which JAX 0.6.0 removed")
    assert outer.startswith("outer 1.0 uses jax.tree_multimap") and "the library's own API" in outer


def test_a_trace_names_a_library_that_is_not_installed_beside_the_linter(lint):
    event = {
        "kind": "removed",
        "name": "jax.tree_map",
        "path": "/site/old/m.py",
        "module": "old.m",
        "line": 1,
    }
    trace = '{"jaxcompat_trace": 2}\n' + json.dumps({**event, "source": "jax.tree_map"}) + "\n"
    result = lint({"a.py": "import old\n", "trace": trace}, "--trace", "trace")
    assert "JC501 [likely] old needed jax.tree_map in the traced run" in result.stdout
