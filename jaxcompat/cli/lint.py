"""Find, explain and fix code that relies on how old JAX copied, and on names that it has removed."""

from __future__ import annotations

import argparse
import atexit
import gc
import sys
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxcompat.lint.files.source import Source
    from jaxcompat.lint.findings import Finding

_PROGRESS_AFTER = 1.0  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", default=["."], metavar="PATH", help="files or folders; - reads standard input")
    add("--fix", action="store_true", help="apply the proven fixes")
    add("--unsafe-fixes", action="store_true", help="with --fix or --diff, the other fixes too")
    add("--diff", action="store_true", help="show the fixes and write nothing")
    add("--select", action="append", metavar="CODES", help="only these codes or prefixes, as in JC1,JC301")
    add("--ignore", action="append", metavar="CODES", help="not these")
    add("--trace", action="append", default=[], metavar="FILE", help="evidence from `jaxcompat run --trace`")
    add("--min-confidence", choices=("certain", "likely", "possible"), help="default: likely")
    add("--output-format", choices=("text", "json", "github", "sarif"), default="text")
    add("--stdin-filename", default="-", metavar="PATH", help="the name of what standard input holds")


def execute(arguments: argparse.Namespace) -> int:
    from jaxcompat._base import trace_file
    from jaxcompat.lint import output, runner, settings
    from jaxcompat.lint.evidence import Evidence
    from jaxcompat.lint.files import discovery, notebook
    from jaxcompat.lint.findings import Confidence, Unreadable

    overrides: dict[str, Any] = {
        name: settings.codes(codes, f"--{name}")
        for name in ("select", "ignore")
        if (codes := vars(arguments)[name])
    }
    if arguments.min_confidence:
        overrides["min_confidence"] = Confidence[arguments.min_confidence.upper()]
    configuration = settings.Configuration(overrides)
    evidence = Evidence(event for path in arguments.trace for event in trace_file.read(path))
    progress = _Progress()
    linter = runner.Linter(configuration, evidence, progress)

    def fail(message: str) -> None:
        linter.errors[message] = None

    sources, piped = [], None
    for path in discovery.discover(arguments.paths, configuration, fail):
        try:
            if path == "-":
                piped = notebook.load(arguments.stdin_filename, sys.stdin.buffer.read())
            sources.append(piped if piped and path == "-" else notebook.load(path))
        except Unreadable as error:
            fail(str(error))
    # The process ends with this command. Collecting the syntax trees would take a fifth of its time.
    gc.disable()
    atexit.register(gc.freeze)
    fixing = arguments.fix or arguments.diff
    results = linter.fix(sources, arguments.unsafe_fixes) if fixing else linter.check(sources)
    progress.clear()
    findings = [finding for found in results.values() for finding in found]
    latest = {source.path: source for source in results}
    changes = [(old, latest[old.path]) for old in sources if latest.get(old.path, old) is not old]

    report = sys.stdout
    if arguments.diff:
        sys.stdout.buffer.write("".join(_diff(old, new) for old, new in changes).encode("utf-8", "replace"))
        report = sys.stderr
    elif arguments.fix:
        for old, new in changes:
            if old is not piped and (problem := _write(old, new)):
                fail(problem)
        if piped:
            sys.stdout.buffer.write(latest.get(piped.path, piped).data)
            report = sys.stderr
    text = output.FORMATS[arguments.output_format](findings)
    report.write(
        text.encode(report.encoding or "utf-8", "backslashreplace").decode(report.encoding or "utf-8")
    )
    for message in linter.errors:
        print(f"error: {message}", file=sys.stderr)
    if arguments.output_format == "text":
        print(_summary(findings, len(results), linter.fixed, arguments), file=report)
    return 2 if linter.errors else int(bool(findings or (arguments.diff and changes)))


def _write(old: Source, new: Source) -> str | None:
    from jaxcompat._base.atomic import replacing

    try:
        with open(old.path, "rb") as file:
            if file.read() != old.data:
                return f"{old.path}: changed while it was being checked, and was left as it is"
        with replacing(old.path) as replacement:
            replacement.write(new.data)
    except OSError as error:
        return f"{old.path}: cannot be written: {error.strerror}"
    return None


def _diff(old: Source, new: Source) -> str:
    import difflib

    from jaxcompat.lint.files.source import split_lines

    lines = []
    for (title, before), after in zip(old.shown().items(), new.shown().values()):
        for line in difflib.unified_diff(split_lines(before), split_lines(after), title, title):
            lines.append(line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def _summary(findings: list[Finding], files: int, fixed: int, arguments: argparse.Namespace) -> str:
    def count(number: int, noun: str) -> str:
        return f"{number} {noun}{'' if number == 1 else 's'}"

    text = f"{count(len(findings), 'finding') if findings else 'No findings'} in {count(files, 'file')}"
    if fixed:
        text = f"{'Would fix' if arguments.diff else 'Fixed'} {fixed}. {text} after that"
    safe, unsafe = (sum(bool(f.fix) and f.safe == wanted for f in findings) for wanted in (True, False))
    if safe and not (arguments.fix or arguments.diff):
        text += f"; --fix mends {safe}"
    if unsafe and not ((arguments.fix or arguments.diff) and arguments.unsafe_fixes):
        text += f"; --fix --unsafe-fixes mends {unsafe}{' more' if safe else ''}"
    return f"{text}."


class _Progress:
    """A counter on the terminal, once a run has taken a while."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PROGRESS_AFTER if sys.stderr.isatty() else float("inf")
        self._shown = False

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self._due, self._shown = time.monotonic() + 0.1, True
            print(f"\rChecked {done:,} of {total:,} files", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._shown:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
