"""A pytest plug-in that runs a fixed sample of a suite, and writes down which tests passed."""

import json
import os
import zlib
from pathlib import Path

passed, failed = set(), set()


def pytest_collection_modifyitems(items):
    one_in = int(os.environ["SAMPLE_ONE_IN"])
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % one_in == 0]


def pytest_runtest_logreport(report):
    if report.failed:
        failed.add(report.nodeid)
    elif report.passed and report.when == "call":
        passed.add(report.nodeid)


def pytest_sessionfinish():
    Path(os.environ["SAMPLE_RESULTS"]).write_text(json.dumps(sorted(passed - failed)))
