"""`jax.experimental.loops`: the body of a `for` statement is traced once, and run by `lax`'s control flow."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import jax
import jax.numpy as jnp
from jax import lax
from jax._src import core, dtypes, source_info_util
from jax._src.interpreters import partial_eval as pe

from jaxcompat._jax.types import Array
from jaxcompat.legacy.tracing.parameters import NO_DEBUG_INFO

State = dict[str, object]
# Takes the index and the state, and gives the next state.
Body = Callable[[object, State], State]


@contextmanager
def _tracing(inputs: object, outputs: State) -> Iterator[tuple[tuple[object, State], Body]]:
    """Gives tracers for `inputs`, and a function that repeats the block and returns `outputs`."""
    leaves, structure = jax.tree_util.tree_flatten(inputs)
    trace = pe.DynamicJaxprTrace(NO_DEBUG_INFO, parent_trace=core.trace_ctx.trace)
    source = source_info_util.current()
    tracers = [trace.new_arg(core.typeof(leaf), source) for leaf in leaves]

    def body(index: object, state: State) -> State:
        values = core.eval_jaxpr(jaxpr, consts, *jax.tree_util.tree_leaves((index, state)))
        following: State = jax.tree_util.tree_unflatten(output_structure, values)
        return following

    with core.set_current_trace(trace):
        yield jax.tree_util.tree_unflatten(structure, tracers), body
    values, output_structure = jax.tree_util.tree_flatten(outputs)
    results = [trace.to_jaxpr_tracer(dtypes.canonicalize_value(value), source) for value in values]
    jaxpr, consts = trace.to_jaxpr(results, NO_DEBUG_INFO, source)


class _Range:
    def __init__(self, scope: Scope, index: Array | None, run: Callable[[Body, State], State]) -> None:
        self._scope, self._index, self._run = scope, index, run

    def __iter__(self) -> Iterator[object]:
        scope, state = self._scope, self._scope._state
        scope._check_none_was_left()
        before = dict(state)
        scope._open.append(self)
        try:
            with _tracing((self._index, before), state) as ((index, tracers), body):
                state.update(tracers)
                yield index
        except GeneratorExit:
            scope._left.append(self)
            state.update(before)
            raise
        finally:
            scope._open.pop()
        scope._check_none_was_left()
        state.update(self._run(body, before))


class Scope:
    """Its attributes are the state that its loops carry."""

    __slots__ = ("_left", "_open", "_state")
    _state: State
    _open: list[_Range]
    _left: list[_Range]

    def __init__(self) -> None:
        self._state, self._open, self._left = {}, [], []

    def __enter__(self) -> Scope:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self._check_none_was_left()

    def __getattr__(self, name: str) -> object:
        if name in self.__slots__ or name not in self._state:
            raise AttributeError(f"The scope has no state named {name!r}.")
        return self._state[name]

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__slots__:
            object.__setattr__(self, name, value)
        elif self._open and name not in self._state:
            raise ValueError(f"The state {name!r} must be set before the loop that changes it.")
        else:
            self._state[name] = value

    def _check_none_was_left(self) -> None:
        if self._left:
            raise ValueError(
                "A loop over one of the scope's ranges was left by break or return, which cannot be traced. "
                "Use while_range."
            )

    def range(self, *bounds: int) -> _Range:
        steps = builtins.range(*map(int, bounds))

        def run(body: Body, state: State) -> State:
            indices = jnp.arange(steps.start, steps.stop, steps.step, dtype="int32")
            return lax.scan(lambda carry, index: (body(index, carry), None), state, indices)[0]

        return _Range(self, jnp.int32(0), run)

    def cond_range(self, pred: Array) -> _Range:
        def run(body: Body, state: State) -> State:
            chosen: State = lax.cond(pred, lambda carry: body(None, carry), lambda carry: carry, state)
            return chosen

        return _Range(self, None, run)

    def while_range(self, cond_func: Callable[[], Array]) -> _Range:
        def goes_on(carry: State) -> Array:
            self._state.update(carry)
            leaves = jax.tree_util.tree_leaves(carry)
            answer = cond_func()
            if not _are_the_same(leaves, jax.tree_util.tree_leaves(self._state)):
                raise ValueError("The condition of while_range must not change the scope's state.")
            return answer

        return _Range(
            self, None, lambda body, state: lax.while_loop(goes_on, lambda carry: body(None, carry), state)
        )


def _are_the_same(first: Sequence[object], second: Sequence[object]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))
