"""Explain one of the linter's rules."""

from __future__ import annotations

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="?", metavar="CODE", help="such as JC101; without it, every rule is listed"
    )


def execute(arguments: argparse.Namespace) -> int:
    from jaxcompat.lint.rules import RULES

    if arguments.code is None:
        print("\n".join(f"{code}  {rule.title}" for code, rule in RULES.items()))
    elif arguments.code.upper() in RULES:
        print(RULES[arguments.code.upper()].describe(), end="")
    else:
        raise ValueError(f"{arguments.code} is not a rule. The rules: {', '.join(RULES)}.")
    return 0
