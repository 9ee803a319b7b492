"""The plan of an environment, and the file in which the environment keeps it."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from jaxcompat._base.atomic import replacing
from jaxcompat._env import libraries
from jaxcompat._env.date import Date

# "left out" is on purpose, and "unmet" is for want of a way.
Status = Literal["kept", "moved", "added", "left out", "unmet"]


class Package(NamedTuple):
    name: str
    status: Status
    version: str = ""
    # The version that the project had, and the day on which that came out.
    was: str = ""
    day: str = ""
    url: str = ""
    reason: str = ""

    @property
    def requirement(self) -> str:
        """The line that installs it, or an empty string."""
        return f"{self.name} @ {self.url}" if self.url else self.version and f"{self.name}=={self.version}"


class Options(NamedTuple):
    """What the user said. A later run goes on from these."""

    as_of: str | None
    files: list[str]
    added: list[str]
    without: list[str]


class Record(NamedTuple):
    options: Options
    date: Date
    # What the project says of its JAX. The date holds until that changes, whatever is committed later.
    pins: list[str]
    # A digest of all that the plan was made from.
    inputs: str
    plan: list[Package]
    # A digest of the imports that all succeeded, and of the jaxcompat that they ran under.
    checked: str = ""


def read(path: Path) -> Record | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        fields = json.loads(path.read_bytes())
        plan = [Package(**each) for each in fields["plan"]]
        options, date = Options(**fields["options"]), Date(**fields["date"])
        return Record(options, date, fields["pins"], fields["inputs"], plan, fields["checked"])
    return None


def write(path: Path, record: Record, project: Path) -> None:
    # A library that was kept ran on the project's JAX, whichever JAX was current when it came out.
    kept = [each for each in record.plan if each.status == "kept" and each.day <= record.date.day]
    fields = {
        "as_of": record.date.jax,
        "project": str(project),
        "packages": {each.name: record.date.jax for each in kept if libraries.release_dates(each.name)},
        **record._asdict(),
        "options": record.options._asdict(),
        "date": record.date._asdict(),
        "plan": [each._asdict() for each in record.plan],
    }
    with replacing(path) as file:
        file.write(json.dumps(fields, indent=1).encode())
