"""Let the linter fix the calls, and make those that it changed on stock JAX."""

import ast
import subprocess
import sys

from scripts.differential import cases, running


def results(runner, release, wanted):
    """Only with floats, since a fix is chosen without knowing the dtype of an argument."""
    wanted = [case for case in wanted if case.inputs in ("float32", "drawn")]
    calls = running.calls_of(wanted)
    before, path = cases.source(calls), runner.folder / "calls.py"
    path.write_text(before)
    lint = [sys.executable, "-m", "jaxcompat", "lint", "--as-of", release, "--fix", "--unsafe-fixes", path]
    subprocess.run(lint, stdout=subprocess.DEVNULL, check=False)
    after = path.read_text()
    unchanged = _functions(before) & _functions(after)
    untouched = {calls[int(name.removeprefix("call_"))] for name, _ in unchanged}
    runner.forget("fixed")
    streams = {"JAX_THREEFRY_PARTITIONABLE": str(not release.startswith(("0.2.", "0.3.", "0.4.")))}
    return runner._replace(environment={**runner.environment, **streams}).results(
        "fixed", [case for case in wanted if case.call not in untouched], module=(calls, after)
    )


def _functions(source):
    return {
        (node.name, ast.dump(node)) for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)
    }
