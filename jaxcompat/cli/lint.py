"""Find and fix what keeps old code from running on stock JAX as it did.

The source shows removed names and some changes of behaviour. For the others, record a run with
`jaxcompat run --trace FILE`, and pass that file. The exit status is 0 with no findings, 1 with findings,
and 2 if a file could not be checked or written.
"""

from __future__ import annotations

import argparse
import atexit
import gc
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxcompat.lint.checking import Result
    from jaxcompat.lint.runner import Linter
    from jaxcompat.lint.settings import Configuration
    from jaxcompat.lint.sources.source import Source

_PROGRESS_AFTER = 1.0  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", default=["."], metavar="PATH", help="files or folders; - reads standard input")
    add(
        "--as-of",
        action="append",
        default=[],
        metavar="VERSION_OR_DATE",
        help="the JAX that the code was written for; PACKAGE=VERSION_OR_DATE dates one package",
    )
    add("--target-version", metavar="VERSION", help="the oldest JAX that the fixed code must run on")
    add("--fix", action="store_true", help="apply the fixes that cannot change a working program")
    add("--unsafe-fixes", action="store_true", help="with --fix or --diff, the other fixes too")
    add("--diff", action="store_true", help="show the fixes and write nothing")
    add("--add-noqa", action="store_true", help="silence each finding with a comment")
    add("--select", action="append", metavar="CODES", help="only these codes or prefixes, as in JC1,JC301")
    add("--ignore", action="append", default=[], metavar="CODES", help="not these")
    add("--exclude", action="append", default=[], metavar="PATTERN", help="leave out files, as in .gitignore")
    add("--force-exclude", action="store_true", help="apply the exclude setting to named files too")
    add("--trace", action="append", default=[], metavar="FILE", help="evidence from `jaxcompat run --trace`")
    add(
        "--min-confidence",
        choices=("certain", "likely", "possible"),
        help="show only findings at least this sure (default: likely)",
    )
    add(
        "--output-format",
        choices=("text", "concise", "json", "github", "sarif"),
        default="text",
        help="default: text",
    )
    add("--statistics", action="store_true", help="count the findings of each rule, and list none")
    add("--exit-zero", action="store_true", help="exit with 0 even if there are findings")
    add("--stdin-filename", default="-", metavar="PATH", help="the name of what standard input holds")


def execute(arguments: argparse.Namespace) -> int:
    from jaxcompat._base import trace_file
    from jaxcompat.lint import output, runner, summary
    from jaxcompat.lint.sources.traces import Trace

    if arguments.add_noqa and arguments.fix:
        raise ValueError("--add-noqa and --fix cannot be combined. Fix first, and then silence what is left.")
    # The process ends with this command. Collecting the syntax trees would take a fifth of its time.
    gc.disable()
    atexit.register(gc.freeze)
    configuration, progress = _configuration(arguments), _Progress()
    trace = Trace(
        (event for path in arguments.trace for event in trace_file.read(path)), bool(arguments.trace)
    )
    linter = runner.Linter(configuration, trace, progress)
    sources, piped = _load(arguments, configuration, linter.errors)
    results, done, report = linter.check(sources), "", sys.stdout
    is_changing = arguments.fix or arguments.diff or arguments.add_noqa
    latest = _changed(arguments, linter, results, piped) if is_changing else {}
    if arguments.diff or (is_changing and piped):
        diffs = "".join(output.diff(old, new) for old, new in latest.items() if new is not old)
        shown = (
            latest.get(piped, piped).data
            if piped and not arguments.diff
            else diffs.encode("utf-8", "replace")
        )
        sys.stdout.buffer.write(shown)
        report = sys.stderr
    if any(new is not old for old, new in latest.items()):
        before, results = results, linter.check(list(latest.values()))
        done = _describe_changes(arguments, before, results)
    progress.clear()

    findings = runner.one_of_each_group(each for result in results.values() for each in result.findings)
    if arguments.statistics:
        text = output.statistics(findings, as_json=arguments.output_format == "json")
    else:
        text = output.FORMATS[arguments.output_format](findings)
    if arguments.output_format in ("text", "concise"):
        text += output.plain(summary.summarise(linter, list(results.values()), done)) + "\n"
    encoding = report.encoding or "utf-8"
    report.write(text.encode(encoding, "backslashreplace").decode(encoding))
    for old, new in latest.items():
        if new is not old and (names := linter.private_names[old.path]):
            print(f"warning: {output.plain(summary.private_names(old.path, names))}", file=sys.stderr)
    for message in linter.errors:
        print(f"error: {output.plain(message)}", file=sys.stderr)
    has_findings = bool(findings or (arguments.diff and done))
    return 2 if linter.errors else int(has_findings and not arguments.exit_zero)


def _configuration(arguments: argparse.Namespace) -> Configuration:
    from jaxcompat.lint import settings
    from jaxcompat.lint.rules import RULES

    flags = settings.Settings(
        select=settings.parse_codes(arguments.select, "--select", RULES) if arguments.select else None,
        ignore=settings.parse_codes(arguments.ignore, "--ignore", RULES),
        min_confidence=settings.parse_confidence(arguments.min_confidence, "--min-confidence"),
        as_of=settings.parse_dates(",".join(arguments.as_of), "--as-of"),
        target_version=settings.parse_version(arguments.target_version, "--target-version"),
        exclude=tuple(arguments.exclude),
    )
    return settings.Configuration(flags, RULES)


def _load(
    arguments: argparse.Namespace, configuration: Configuration, errors: dict[str, None]
) -> tuple[list[Source], Source | None]:
    """The sources, and the one among them that came from standard input."""
    from jaxcompat.lint.sources import discovery
    from jaxcompat.lint.sources.source import Unreadable

    sources, piped = [], None
    for path in discovery.discover(
        arguments.paths, configuration, arguments.force_exclude, errors.setdefault
    ):
        try:
            if path == "-":
                piped = discovery.load(arguments.stdin_filename, sys.stdin.buffer.read())
            sources.append(piped if piped and path == "-" else discovery.load(path))
        except Unreadable as error:
            errors[str(error)] = None
    return sources, piped


def _changed(
    arguments: argparse.Namespace, linter: Linter, results: dict[Source, Result], piped: Source | None
) -> dict[Source, Source]:
    """What each source has become. One that could not be written stays as it was."""
    from jaxcompat.lint.sources import discovery
    from jaxcompat.lint.sources.source import Unreadable, overwrite

    latest = linter.silence(results) if arguments.add_noqa else linter.fix(results, arguments.unsafe_fixes)
    for old, new in latest.items():
        try:
            if new is not old and old is not piped and not arguments.diff:
                discovery.check_inside(old.path, arguments.paths)
                overwrite(old, new)
        except Unreadable as error:
            linter.errors[str(error)], latest[old] = None, old
    return latest


def _describe_changes(
    arguments: argparse.Namespace, before: dict[Source, Result], after: dict[Source, Result]
) -> str:
    from jaxcompat.lint.runner import fixable, one_of_each_group

    def count(results: dict[Source, Result]) -> int:
        findings = one_of_each_group(each for result in results.values() for each in result.findings)
        return len(findings if arguments.add_noqa else fixable(findings, arguments.unsafe_fixes))

    verbs = ("Silenced", "Would silence") if arguments.add_noqa else ("Fixed", "Would fix")
    return f"{verbs[arguments.diff]} {count(before) - count(after)}"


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
