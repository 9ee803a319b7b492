"""What a run writes is what the linter reads, in this release and in the first."""

import json
import shutil

import pytest

from tests.support import DATA, cli, needs_today


@needs_today
@pytest.mark.parametrize("writer", ["version-1", "this-release"])
def test_each_kind_of_event_proves_its_finding(lint, tmp_path, writer):
    shutil.copytree(DATA / "trace_1", tmp_path, dirs_exist_ok=True)
    if writer == "this-release":
        cli("run", "--host-copies", "__main__", "--trace", "trace.jsonl", "program.py", cwd=tmp_path)
    rows = json.loads(lint({}, "--trace", "trace.jsonl", "--output-format", "json").stdout)
    proved = {row["line"]: row["code"] for row in rows if row["confidence"] == "certain"}
    assert proved == {10: "JC304", 11: "JC302", 12: "JC302", 13: "JC101", 14: "JC102"}
