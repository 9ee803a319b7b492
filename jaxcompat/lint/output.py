"""Findings as text, JSON, GitHub annotations or SARIF, and fixes as a diff."""

from __future__ import annotations

import collections
import json
import os
import re

from jaxcompat import __version__
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.findings import Finding
from jaxcompat.lint.rules import RULES
from jaxcompat.lint.sources.source import Location, Source, split_lines


def _fix_kind(finding: Finding) -> str | None:
    return None if finding.fix is None else "safe" if finding.fix.is_safe else "unsafe"


def plain(text: str) -> str:
    """One line in which a file's name or text is no control sequence for a terminal, or command for a CI."""
    line = "".join(character if character.isprintable() else " " for character in text)
    # GitHub's runner obeys "::" at the start of a line and "##[" anywhere in it.
    return re.sub(r"^(\s*)::", r"./\1::", line).replace("##[", "## [")


def _headline(finding: Finding) -> str:
    return plain(f"{finding.location}: {finding.code} [{finding.confidence!s}] {finding.message}")


def _concise(findings: list[Finding]) -> str:
    return "".join(f"{_headline(finding)}\n" for finding in findings)


def _text(findings: list[Finding]) -> str:
    def excerpt(location: Location) -> str:
        return plain(location.text.strip()[:160])

    blocks = []
    for finding in findings:
        site, use = finding.location, finding.use
        lines = [_headline(finding)]
        lines.append(f"    {site.line:>4} | {excerpt(site)}")
        if use is not None and use[:3] != site[:3]:
            elsewhere = "" if use[:2] == site[:2] else plain(f" in {use}")
            lines.append(f"    {use.line:>4} | {excerpt(use)}    <- the use{elsewhere}")
        blocks.append("\n".join(lines) + "\n")
    return "".join(blocks)


def _json(findings: list[Finding]) -> str:
    def place(location: Location) -> dict[str, object]:
        return {
            "path": location.path,
            "cell": location.cell,
            "line": location.line,
            "column": location.column,
        }

    def whole(location: Location) -> dict[str, object]:
        return {**place(location), "end_line": location.end_line, "end_column": location.end_column}

    def edits(finding: Finding) -> list[dict[str, object]]:
        found = finding.fix.edits if finding.fix else ()
        return [{**whole(finding.source.locate(span)), "text": text} for span, text in found]

    rows = [
        {
            **whole(finding.location),
            "code": finding.code,
            "confidence": str(finding.confidence),
            "message": finding.message,
            "use": finding.use and place(finding.use),
            "fix": _fix_kind(finding),
            "edits": edits(finding),
            "imports": [statement for statement, _ in finding.fix.imports] if finding.fix else [],
            "definitions": [code for code, _ in finding.fix.definitions] if finding.fix else [],
        }
        for finding in findings
    ]
    return json.dumps(rows, indent=2) + "\n"


def _standalone_message(finding: Finding) -> str:
    """For formats that know nothing of cells, or of the use."""
    site = finding.location
    cell = "" if site.cell is None else f"Cell {site.cell}, line {site.line}: "
    return f"{cell}{finding.message}" + (f" The use is at {finding.use}." if finding.use else "")


def _github(findings: list[Finding]) -> str:
    def escape(text: str, special: str = "%\r\n") -> str:
        kept = (each if each in special or each.isprintable() else " " for each in text)
        return "".join(f"%{ord(each):02X}" if each in special else each for each in kept)

    lines = []
    for finding in findings:
        site = finding.location
        level = "warning" if finding.confidence is Confidence.POSSIBLE else "error"
        position = f",line={site.line},col={site.column}" if site.cell is None else ""
        path, message = (
            escape(site.path, "%\r\n:,"),
            escape(plain(f"{finding.code} {_standalone_message(finding)}")),
        )
        lines.append(f"::{level} file={path}{position},title=jaxcompat ({finding.code})::{message}\n")
    return "".join(lines)


def _sarif(findings: list[Finding]) -> str:
    from urllib.parse import quote  # slow to import

    def place(location: Location) -> dict[str, object]:
        path = os.fsencode(location.path.replace(os.sep, "/"))  # a name need not be valid UTF-8
        uri = ("file://" if os.path.isabs(location.path) else "") + quote(path)
        numbers = location[2:6] if location.cell is None else (1, 1)
        region = dict(zip(("startLine", "startColumn", "endLine", "endColumn"), numbers))
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}

    def escape(text: str) -> str:
        """In SARIF, square brackets can make a link, and braces a placeholder."""
        return re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", plain(text)))

    levels = {Confidence.CERTAIN: "error", Confidence.LIKELY: "warning", Confidence.POSSIBLE: "note"}
    results = [
        {
            "ruleId": finding.code,
            "level": levels[finding.confidence],
            "message": {"text": escape(_standalone_message(finding))},
            "locations": [place(finding.location)],
            "relatedLocations": [place(finding.use)] if finding.use else [],
        }
        for finding in findings
    ]
    rules = [{"id": code, "shortDescription": {"text": rule.title}} for code, rule in RULES.items()]
    tool = {"driver": {"name": "jaxcompat", "version": __version__, "rules": rules}}
    run = {"tool": tool, "results": results, "columnKind": "unicodeCodePoints"}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def diff(old: Source, new: Source) -> str:
    import difflib

    lines = []
    for (title, before), after in zip(old.texts_by_title().items(), new.texts_by_title().values()):
        name = plain(title)
        for line in difflib.unified_diff(split_lines(before), split_lines(after), name, name):
            lines.append(line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def statistics(findings: list[Finding], as_json: bool) -> str:
    """A row for each code, the commonest first."""
    counts = collections.Counter(finding.code for finding in findings)
    fixable = collections.Counter(finding.code for finding in findings if finding.fix)
    rows = [
        {"code": code, "count": count, "fixable": fixable[code], "title": RULES[code].title}
        for code, count in counts.most_common()
    ]
    if as_json:
        return json.dumps(rows, indent=2) + "\n"
    return "".join("{count:>6}  {code}  {title}\n".format(**row) for row in rows)


FORMATS = {"text": _text, "concise": _concise, "json": _json, "github": _github, "sarif": _sarif}
