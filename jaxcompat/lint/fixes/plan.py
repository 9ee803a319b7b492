"""Give each finding of a module its fix, if it has one."""

from __future__ import annotations

import ast
import collections

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.evaluator import Evaluator
from jaxcompat.lint.findings import Finding, Fix
from jaxcompat.lint.fixes import arguments, array_classes, comparisons, copies, imports, names
from jaxcompat.lint.fixes.draft import Context
from jaxcompat.lint.rules import subjects
from jaxcompat.lint.rules.subjects import RemovedImport, RemovedKeyword, RemovedName


def attach_fixes(findings: list[Finding], context: Context, evaluator: Evaluator) -> None:
    # The findings within some calls and statements can only be mended together.
    groups: dict[ast.AST, list[Finding]] = collections.defaultdict(list)
    for finding in findings:
        if holder := _shared_node(finding.subject):
            groups[holder].append(finding)
        else:
            finding.fix = _fix(finding.subject, context, evaluator)
    for holder, group in groups.items():
        if isinstance(holder, ast.Call):
            fix = _fix_call(holder, [finding.subject for finding in group], context)
            for finding in group:
                finding.fix = fix
    # Imports come last, since theirs depend on those of their uses.
    uses: dict[ast.AST, Finding] = {
        each.subject.node: each for each in findings if isinstance(each.subject, RemovedName)
    }
    for holder, group in groups.items():
        if isinstance(holder, ast.stmt):
            imports.mend(holder, group, uses, context)


def _shared_node(subject: object) -> ast.AST | None:
    if isinstance(subject, RemovedImport):
        return syntax.parent(subject.alias)
    if isinstance(subject, RemovedKeyword) and subject.entry.moved_to:
        return syntax.parent(subject.node)
    if isinstance(subject, RemovedName) and array_classes.is_array_class(subject):
        return array_classes.instance_test(subject.node)
    return None


def _fix_call(call: ast.Call, found: list[object], context: Context) -> Fix | None:
    if keywords := [each for each in found if isinstance(each, RemovedKeyword)]:
        return arguments.move_keywords(call, keywords, context)
    return array_classes.narrow_test(call, [each for each in found if isinstance(each, RemovedName)], context)


def _fix(subject: object, context: Context, evaluator: Evaluator) -> Fix | None:
    if isinstance(subject, subjects.Conversion):
        return copies.convert(subject, context)
    if isinstance(subject, RemovedName) and array_classes.is_array_class(subject):
        return array_classes.rename(subject, context)
    if isinstance(subject, (RemovedName, subjects.RemovedMember)):
        return names.respell(subject, context, evaluator)
    if isinstance(subject, RemovedKeyword):
        return arguments.restate_keyword(subject, context)
    if isinstance(subject, subjects.SettledOption):
        return arguments.drop_option(subject, context)
    if isinstance(subject, subjects.ArrayDefault):
        return arguments.defer_default(subject, context)
    if isinstance(subject, subjects.DeadProbe):
        return names.revive_probe(subject, context)
    return comparisons.guard(subject, context) if isinstance(subject, subjects.Comparison) else None
