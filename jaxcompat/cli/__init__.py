"""The `jaxcompat` command. Exit status: 0 clean, 1 findings or a failed check, 2 could not do the job."""

from __future__ import annotations

import argparse
import os
import pickle
import sys
from collections.abc import Sequence

from jaxcompat import __version__
from jaxcompat.cli import check, convert, env, explain, inspect, lint, rule, run


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="jaxcompat", description=__doc__)
    parser.add_argument("--version", action="version", version=f"jaxcompat {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (env, run, explain, lint, rule, inspect, convert, check):
        description = module.__doc__ or ""
        summary = description.partition("\n")[0]
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        status: int = arguments.execute(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Keep Python's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except (OSError, ValueError, pickle.PickleError) as error:
        print(f"jaxcompat {arguments.command}: {error}", file=sys.stderr)
        return 2
    except Exception:
        # Python would exit with 1, which means findings.
        sys.excepthook(*sys.exc_info())
        return 2
    return status
