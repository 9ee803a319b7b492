"""python -m scripts.history CACHE_FOLDER, in an environment with the newest JAX."""

import json
import sys
import zlib
from pathlib import Path

import jax

from jaxcompat._base.atomic import replacing
from scripts.history import reading, releases
from scripts.history.api import Api
from scripts.history.comparing import History

OUTPUT = Path(__file__).parents[2] / "jaxcompat" / "_history" / "generated"
HEADER = "# Written by scripts/history: run `nox -s history`, and do not edit. Columns: {}\n"
# A summary is kept only for as long as the code that wrote it stays the same.
READER = zlib.crc32(Path(reading.__file__).read_bytes())


def modules_of(release, cache):
    summary = cache / f"{release.version}-{READER}.json"
    if not summary.exists():
        modules = {source[0]: reading.read_module(*source) for source in releases.sources(release, cache)}
        summary.write_text(json.dumps(modules))
    return json.loads(summary.read_text())


def write(name, columns, rows):
    lines = sorted("\t".join(row).rstrip("\t") + "\n" for row in rows)
    with replacing(OUTPUT / f"{name}.tsv") as file:
        file.write("".join([HEADER.format(columns), *lines]).encode())
    print(f"{name}: {len(lines)} rows")


def main(cache):
    published = releases.published()
    if jax.__version__ != published[-1].version:
        sys.exit(f"This is JAX {jax.__version__}. Install {published[-1].version}, the newest.")
    cache.mkdir(parents=True, exist_ok=True)
    module_names = {name for release in published for name in modules_of(release, cache)}
    history = History()
    for release in published:
        history.add(release.version, Api(modules_of(release, cache), module_names))
    write("releases", "version, date", ((release.version, release.date) for release in published))
    write("names", "name, kind, releases, next name, today's name", history.name_rows())
    write("keywords", "function, keyword, releases, today's keyword or position", history.keyword_rows())
    write(
        "orders",
        "function, releases, positional parameters then, how many have not moved, how many it takes today, "
        "whether the name is present or has moved, parameters that it has since come to require",
        history.signatures.order_rows(history.definition_today),
    )
    write(
        "defaults",
        "function, parameter, releases, position then, default then, default today",
        history.signatures.default_rows(history.definition_today),
    )
    write("options", "option, releases", history.option_rows())


main(Path(sys.argv[1]))
