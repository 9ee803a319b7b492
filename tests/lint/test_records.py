"""Whatever the compatibility layer restores, the linter reports, and what it says of the layer is true."""

import ast
import importlib.util
import textwrap

import pytest

import jaxcompat
from jaxcompat._base import trace_file
from jaxcompat._history import catalogue, changes, versions
from jaxcompat._history.records import Behaviour
from jaxcompat._observe import tracing
from jaxcompat.legacy import _gone
from jaxcompat.lint.facts import releases
from jaxcompat.lint.fixes import templates
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.behaviours import HAVE_OWN_RULES
from jaxcompat.lint.sources.traces import Trace
from scripts.record_behaviours import namespace, plain, recorded
from tests.legacy.support import RUNNING
from tests.legacy.test_behaviours import agree
from tests.lint.support import check, lint
from tests.support import needs_today

pytestmark = [needs_today, pytest.mark.filterwarnings("ignore")]
HEAD = "import jax\nimport jax.numpy as jnp\nimport numpy as np\n\n"
ANSWERS = recorded()
NAMES = sorted({*changes.REMOVALS, *changes.RENAMES})


def last_release_before(change):
    earlier = sorted(
        (each for each in ANSWERS[change.id] if versions.of(each) < change.changed), key=versions.of
    )
    # These records gather the changes of many functions, and their probes show an early one.
    return earlier[0 if change.id.startswith("signatures.") else -1]


BEHAVIOURS = [
    each for each in changes.BEHAVIOURS.values() if each.changed <= RUNNING and each.id not in HAVE_OWN_RULES
]


def run(path, code):
    path.write_text(code)
    variables = {**namespace(), "__name__": "user"}
    exec(compile(code, str(path), "exec"), variables)
    return plain(variables["result"])


def program(change):
    tree = ast.parse(textwrap.dedent(change.probe))
    return (
        HEAD
        + "".join(f"{ast.unparse(each)}\n" for each in tree.body[:-1])
        + f"result = {ast.unparse(tree.body[-1])}\n"
    )


@pytest.mark.parametrize("release", sorted(set(map(last_release_before, BEHAVIOURS))))
def test_each_behaviour_is_reported_from_a_trace_until_it_is_truly_fixed(release, tmp_path):
    chosen, trace = [each for each in BEHAVIOURS if last_release_before(each) == release], tmp_path / "trace"
    trace_file.create(str(trace))
    with jaxcompat.legacy.install(as_of=release), tracing.start(str(trace)):
        for change in chosen:
            run(tmp_path / f"{change.id}.py", program(change))
    events, faults = trace_file.read(str(trace)), {}
    for change in chosen:
        path = tmp_path / f"{change.id}.py"
        linter, results = check(program(change), as_of=release, path=str(path), trace=Trace(events))
        if not any(result.findings for result in results.values()):
            faults[change.id] = "its adapter reports no event"
            continue
        (fixed,) = linter.fix(results, unsafe=True).values()
        if not linter.check([fixed])[fixed].findings:
            try:
                if not agree(run(path, fixed.text), ANSWERS[change.id][release]):
                    faults[change.id] = f"the fix gives another result: {fixed.text}"
            except Exception as error:
                faults[change.id] = f"the fix raises {error!r}: {fixed.text}"
        faults.update(dict.fromkeys(linter.errors, change.id))
    assert not faults, "\n".join(f"{name}: {fault}" for name, fault in faults.items())


def use_of(name):
    """Source that uses a record's name, or None for a member of a class, which takes a trace."""
    function, _, keyword = name.removesuffix("=)").partition("(")
    module, _, last = function.rpartition(".")
    if any(part[0].isupper() for part in module.split(".") if part):
        return None
    imported = f"from {module} import {last} as old\n" if module else f"import {last} as old\n"
    return imported + f"old({keyword}=value)\n" * bool(keyword)


def entry_of(name):
    function, _, keyword = name.removesuffix("=)").partition("(")
    return releases.keywords(function).get(keyword) if keyword else releases.entries(name)[-1]


def test_each_removed_name_and_keyword_is_reported():
    missed = []
    for name in NAMES:
        entry, code = entry_of(name), use_of(name)
        if code is None:
            event = trace_file.Event("removed", name, "program.py", "__main__", 1, "f(x)", "f(x)")
            missed += [name] * (not lint("f(x)\n", trace=Trace([event])))
        elif entry is None or entry.removed_by(RUNNING):
            missed += [name] * (not lint(code) and ("(" in name or not resolves(name)))
    assert missed == []


def is_installed(name):
    """Whether the library that the name was in is here, to be asked."""
    return importlib.util.find_spec(name.partition(".")[0]) is not None


def resolves(name):
    variables = {"__name__": "user"}
    try:
        exec(use_of(name), variables)
    except ImportError:
        return False
    # What cannot be restored can still be imported, as a class or a primitive that refuses to be used.
    value = variables["old"]
    bind = getattr(value, "__dict__", {}).get("bind")
    return _gone.__name__ not in (type(value).__module__, getattr(bind, "__module__", None))


def test_what_a_message_says_of_the_compatibility_layer_is_true():
    said = {}
    for name in (each for each in NAMES if "(" not in each and use_of(each) and is_installed(each)):
        entry = entry_of(name)
        if entry and entry.removed_by(RUNNING) and not entry.is_module and not resolves(name):
            said[name] = _wording.removal(entry, RUNNING).endswith(_wording.RESTORED)
    with jaxcompat.legacy.install():
        wrong = [name for name in said if said[name] != resolves(name)]
    assert wrong == [] and len(set(said.values())) == 2


def test_each_rewrite_is_python_that_names_only_what_jax_has():
    unknown = []
    for record in changes.RECORDS:
        for rewrite in releases.rewrites(record) if hasattr(record, "rewrite") else ():
            for text in (rewrite.template, rewrite.helper.strip()):
                nodes = ast.walk(templates.parse_template(text)[1])
                names = [ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)]
                entries = filter(None, (catalogue.lookup(name) for name in names if name.startswith("jax.")))
                unknown += [each.name for each in entries if each.removed]
        assert not isinstance(record, Behaviour) or record.advice, record.id
    assert unknown == []
