"""The record of one call that copies or views an array: what it is given, and what becomes of its result."""

from __future__ import annotations

import ast
import dataclasses
from enum import Enum, auto
from typing import NamedTuple

from jaxcompat.lint.facts import conditions, syntax
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.inference import values
from jaxcompat.lint.inference.actions import Action
from jaxcompat.lint.inference.values import Array, Certainty, Kind, Mark, Relation, Value


class How(Enum):
    METHOD = auto()  # x.copy()
    FUNCTION = auto()  # copy.copy or copy.deepcopy
    PICKLE = auto()
    VIEW = auto()  # np.asarray and its like
    TENSOR = auto()  # torch.from_dlpack and its like


_FOR_ARRAYS = (
    Action.SHOWS_ARRAY,
    Action.WRITES,
    Action.READS_NUMPY_MEMBER,
    Action.COPIES_AGAIN,
    Action.DEMANDS_NUMPY,
)
_NEAR_LINES = 3


class Use(NamedTuple):
    action: Action
    description: str
    node: ast.expr
    array: Array
    mark: Mark
    # Whether the expression always holds the copy, and never some other value.
    is_only_value: bool

    @property
    def is_caught(self) -> bool:
        """Whether the code is ready for the error that the use may raise."""
        return not {"TypeError", "ValueError", "AttributeError"}.isdisjoint(
            conditions.caught_around(self.node)
        )

    @property
    def may_be_caught(self) -> bool:
        return bool(conditions.caught_around(self.node))

    @property
    def is_conditional(self) -> bool:
        return any(not each.is_demand for each in conditions.conditions(self.node))

    def always_follows(self, site: Site) -> bool:
        return self.is_only_value and conditions.is_sure_to_follow(site.call, self.node)


@dataclasses.dataclass
class Site:
    how: How
    # The dotted name of the function, or the name of the method.
    callee: str
    # The call; or for `tree_map(np.asarray, tree)`, the name of the function.
    node: ast.expr
    call: ast.Call
    source: Value = ()
    uses: list[Use] = dataclasses.field(default_factory=list)
    # What the code does elsewhere with the variable that is copied.
    source_actions: set[Action] = dataclasses.field(default_factory=set)
    # The transformations that trace the call.
    transforms: set[str] = dataclasses.field(default_factory=set)
    # Whether a trace saw this line copy a JAX array.
    was_seen: bool = False
    # Whether callers outside the checked code may run the call under a transformation.
    may_be_traced: bool = False
    # Whether what is copied is made outside every function, and so is no tracer.
    is_source_concrete: bool = False
    # False if the search for uses met one of its limits.
    is_followed_to_the_end: bool = True
    reaches_jax: bool = False
    has_64_bits: bool = False

    @property
    def module(self) -> Module:
        return syntax.module_of(self.call)

    @property
    def is_method(self) -> bool:
        return "." not in self.callee

    @property
    def actions(self) -> set[Action]:
        """What is done with the result, and whether the original is donated."""
        return {use.action for use in self.uses} | (self.source_actions & {Action.IS_DONATED})

    @property
    def source_kinds(self) -> Value:
        """The values that may be copied, without None."""
        return tuple(atom for atom in self.source if atom != values.Constant(None))

    @property
    def is_surely_jax(self) -> bool:
        arrays = values.arrays(self.source)
        if self.was_seen:
            return len(arrays) == len(self.source_kinds)
        return bool(arrays) and all(
            isinstance(atom, Array) and atom.kind is Kind.JAX and atom.certainty is Certainty.PROVEN
            for atom in self.source_kinds
        )

    @property
    def may_be_numpy(self) -> bool:
        return any(each.kind is Kind.NUMPY for each in values.arrays(self.source))

    @property
    def may_be_container(self) -> bool:
        """Whether some caller passes a container, and none surely passes a JAX array."""
        is_passed = any(isinstance(atom, values.Container) for atom in self.source)
        return is_passed and all(each.kind is not Kind.JAX for each in values.arrays(self.source))

    @property
    def shows_array(self) -> bool:
        """Whether the result is used as only an array can be."""
        return not self.actions.isdisjoint(_FOR_ARRAYS) or Action.SHOWS_ARRAY in self.source_actions

    @property
    def shows_container(self) -> bool:
        whole = {
            use.action for use in self.uses if use.mark.relation is Relation.SAME and not use.mark.is_leaf
        }
        return Action.SHOWS_CONTAINER in whole | self.source_actions

    def holds(self, node: ast.expr) -> bool:
        """Whether a node is in the call's own module."""
        return syntax.module_of(node) is self.module

    def is_near(self, use: Use) -> bool:
        return self.holds(use.node) and 0 <= use.node.lineno - self.call.lineno <= _NEAR_LINES
