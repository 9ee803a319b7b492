"""Findings as text, JSON, GitHub annotations or SARIF."""

from __future__ import annotations

import json
import os
from typing import Any

from jaxcompat import __version__
from jaxcompat.lint.findings import RULES, Confidence, Finding, Location


def _fix_kind(finding: Finding) -> str | None:
    return None if finding.fix is None else "safe" if finding.safe else "unsafe"


def _text(findings: list[Finding]) -> str:
    def excerpt(location: Location) -> str:
        shown = location.text.strip()[:160]
        return "".join(character if character.isprintable() else " " for character in shown)

    blocks = []
    for finding in findings:
        site, use = finding.location, finding.use
        lines = [f"{site}: {finding.code} [{finding.confidence!s}] {finding.message}"]
        lines.append(f"    {site.line:>4} | {excerpt(site)}")
        if use is not None and use[:3] != site[:3]:
            elsewhere = "" if use[:2] == site[:2] else f" in {use}"
            lines.append(f"    {use.line:>4} | {excerpt(use)}    <- the use{elsewhere}")
        blocks.append("\n".join(lines) + "\n")
    return "".join(blocks)


def _json(findings: list[Finding]) -> str:
    def place(location: Location) -> dict[str, Any]:
        return {
            "path": location.path,
            "cell": location.cell,
            "line": location.line,
            "column": location.column,
        }

    rows = [
        {
            **place(finding.location),
            "code": finding.code,
            "confidence": str(finding.confidence),
            "message": finding.message,
            "use": finding.use and place(finding.use),
            "fix": _fix_kind(finding),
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
        return "".join(f"%{ord(character):02X}" if character in special else character for character in text)

    lines = []
    for finding in findings:
        site = finding.location
        level = "warning" if finding.confidence is Confidence.POSSIBLE else "error"
        position = f",line={site.line},col={site.column}" if site.cell is None else ""
        path, message = escape(site.path, "%\r\n:,"), escape(f"{finding.code} {_standalone_message(finding)}")
        lines.append(f"::{level} file={path}{position},title=jaxcompat ({finding.code})::{message}\n")
    return "".join(lines)


def _sarif(findings: list[Finding]) -> str:
    from urllib.parse import quote  # slow to import

    def place(location: Location) -> dict[str, Any]:
        uri = ("file://" if os.path.isabs(location.path) else "") + quote(location.path.replace(os.sep, "/"))
        line, column = (location.line, location.column) if location.cell is None else (1, 1)
        region = {"startLine": line, "startColumn": column}
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}

    levels = {Confidence.CERTAIN: "error", Confidence.LIKELY: "warning", Confidence.POSSIBLE: "note"}
    results = [
        {
            "ruleId": finding.code,
            "level": levels[finding.confidence],
            "message": {"text": _standalone_message(finding)},
            "locations": [place(finding.location)],
            "relatedLocations": [place(finding.use)] if finding.use else [],
        }
        for finding in findings
    ]
    rules = [{"id": code, "shortDescription": {"text": text}} for code, text in RULES.items()]
    tool = {"driver": {"name": "jaxcompat", "version": __version__, "rules": rules}}
    run = {"tool": tool, "results": results, "columnKind": "unicodeCodePoints"}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


FORMATS = {"text": _text, "json": _json, "github": _github, "sarif": _sarif}
