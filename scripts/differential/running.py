"""Run cases in a worker process, and keep the results so that a release is asked only once."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from scripts.differential import cases

ROOT = Path(__file__).parents[2]


class Runner(NamedTuple):
    folder: Path
    draws: dict
    environment: dict

    def results(self, name, wanted, python=sys.executable, as_of=None, module=None):
        """What each wanted case gives. `module` is a list of calls, and an edited `cases.source` of them."""
        path, job = self.folder / f"{name}.jsonl", self.folder / f"{name}.job"
        calls, source = module or (calls_of(wanted), cases.source(calls_of(wanted)))
        numbers = {call: number for number, call in enumerate(calls)}
        found = _read(path)
        while missing := [case for case in wanted if case not in found]:
            task = {
                "cases": [[numbers[case.call], *case] for case in missing],
                "source": source,
                "draws": self.draws,
                "as_of": as_of,
                "results": str(path),
            }
            job.write_text(json.dumps(task))
            command = [python, "-m", "scripts.differential.worker", job]
            subprocess.run(command, cwd=ROOT, env={**os.environ, **self.environment}, check=False)
            found = _read(path)
            if missing[0] not in found:
                sys.exit(f"The worker does not start with {python}.")
        return {case: found[case] for case in wanted}

    def forget(self, name):
        (self.folder / f"{name}.jsonl").unlink(missing_ok=True)


def calls_of(wanted):
    return list(dict.fromkeys(case.call for case in wanted))


def _read(path):
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {cases.Case(*case): found for case, found in rows}
