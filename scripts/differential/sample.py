"""The recorded cases that the test suite replays, so that it needs no old JAX."""

import json
import zlib

from scripts.differential import comparing
from scripts.differential.cases import Case
from scripts.differential.running import ROOT

FOLDER = ROOT / "tests" / "differential" / "recorded"
CASES_FOR_A_RELEASE = 20


def write(release, draws, old, stock, restored):
    """Keep cases that differ on stock JAX and not under the compatibility layer, one for each function."""
    telling = [
        case
        for case in restored
        if comparing.differences(old[case], stock[case], case.inputs)
        and not comparing.differences(old[case], restored[case], case.inputs)
    ]
    shuffled = sorted(telling, key=lambda case: zlib.crc32(f"{release} {case}".encode()))
    # Every sampler differs, for one reason, and they are slow to compile. The records' probes cover them.
    chosen = {case.call.partition("(")[0]: case for case in shuffled if "key" not in case.call}
    lines = [json.dumps([case, old[case]]) for case in sorted([*chosen.values()][:CASES_FOR_A_RELEASE])]
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{release}.jsonl").write_text("\n".join([json.dumps(draws), *lines, ""]))


def read(release):
    """The inputs, and each case's result on the real release."""
    draws, *rows = map(json.loads, (FOLDER / f"{release}.jsonl").read_text().splitlines())
    return draws, {Case(*case): found for case, found in rows}
