"""Library calls that only hand values on: itertools, queues, pools, dataclasses and progress bars."""

from __future__ import annotations

from collections.abc import Callable

from jaxcompat.lint.analysis import calls, protocols, sites, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.values import Kind, Value


def _elements(frame: Frame, arguments: calls.Arguments, position: int = 0) -> Value:
    return protocols.elements(frame, arguments.at(position) or values.UNKNOWN, arguments.node)


def _elements_of_each(frame: Frame, arguments: calls.Arguments) -> list[Value]:
    sources = [*arguments.positional, *([] if arguments.complete else [arguments.spread])]
    return [protocols.elements(frame, source, arguments.node) for source in sources]


def _listed(element: Value) -> Value:
    return values.container("list", element)


def _some(frame: Frame, arguments: calls.Arguments) -> Value:
    return _listed(_elements(frame, arguments))


def _groups(frame: Frame, arguments: calls.Arguments) -> Value:
    return _listed(values.container("tuple", _elements(frame, arguments)))


def _rows(frame: Frame, arguments: calls.Arguments) -> Value:
    columns = _elements_of_each(frame, arguments)
    is_plain = arguments.complete and "repeat" not in arguments.keywords
    return _listed(values.pair(*columns) if is_plain else values.container("tuple", values.join(columns)))


def _reduce(frame: Frame, arguments: calls.Arguments) -> Value:
    element = _elements(frame, arguments, 1)
    step = calls.Arguments([arguments.at(2) or element, element], {}, arguments.node)
    return calls.call(frame, arguments.at(0), step) or values.UNKNOWN


def _replace(frame: Frame, arguments: calls.Arguments) -> Value:
    classes = [atom.data for atom in arguments.at(0) if atom.kind is Kind.INSTANCE]
    for cls in classes:
        for name, value in arguments.keywords.items():
            cls.add_field(name, value)
    return arguments.at(0) if classes else calls.call_unknown(frame, arguments)


def _field(frame: Frame, arguments: calls.Arguments) -> Value:
    factory = arguments.keywords.get("default_factory", values.NOTHING)
    made = calls.call(frame, factory, calls.Arguments([], {}, arguments.node))
    return made or arguments.keywords.get("default", values.UNKNOWN)


def _thread(frame: Frame, arguments: calls.Arguments) -> Value:
    given = arguments.keywords.get("args", values.NOTHING)
    positional = [
        value
        for atom in given
        if atom.kind is Kind.CONTAINER and len(given) == 1
        for _, value in atom.data.items
    ]
    call = calls.Arguments(positional, {}, arguments.node, complete=False)
    calls.call(frame, arguments.keywords.get("target", values.NOTHING), call)
    return values.UNKNOWN


def _set_item(frame: Frame, arguments: calls.Arguments) -> Value:
    if not isinstance(values.constant(arguments.at(1)), str):
        frame.use(arguments.at(0), sites.Effect.WRITE, "is written to", arguments.node)
    return sites.NONE


def _submit(frame: Frame, arguments: calls.Arguments) -> Value:
    result = calls.call(frame, arguments.at(0), arguments._replace(positional=arguments.positional[1:]))
    return values.container("future", result or values.UNKNOWN)


def _map(frame: Frame, arguments: calls.Arguments) -> Value:
    items = _elements_of_each(frame, arguments._replace(positional=arguments.positional[1:]))
    return _listed(calls.call(frame, arguments.at(0), calls.Arguments(items, {}, arguments.node)))


_POOL = "concurrent.futures.Executor"
_Handler = Callable[[Frame, "calls.Arguments"], Value]


def _each(module: str, names: str, handler: _Handler) -> dict[str, _Handler]:
    return {f"{module}.{name}": handler for name in names.split()}


HANDLERS: dict[str, _Handler] = {
    **_each("itertools", "islice cycle", _some),
    **_each("itertools", "pairwise batched combinations permutations", _groups),
    **_each("itertools", "product zip_longest", _rows),
    **_each("itertools", "takewhile dropwhile", lambda frame, given: _listed(_elements(frame, given, 1))),
    "itertools.repeat": lambda frame, given: _listed(given.at(0)),
    "itertools.chain": lambda frame, given: _listed(values.join(_elements_of_each(frame, given))),
    "itertools.chain.from_iterable": lambda frame, given: _listed(
        protocols.elements(frame, _elements(frame, given), given.node)
    ),
    **_each("tqdm", "tqdm auto.tqdm notebook.tqdm", _some),
    **_each("random", "sample choices", _some),
    "random.choice": _elements,
    "functools.reduce": _reduce,
    "operator.setitem": _set_item,
    "typing.cast": lambda frame, given: given.at(1, "val"),
    "dataclasses.replace": _replace,
    "dataclasses.field": _field,
    **_each(
        "queue", "Queue LifoQueue SimpleQueue", lambda frame, given: values.container("queue", values.NOTHING)
    ),
    "threading.Thread": _thread,
    "concurrent.futures.ThreadPoolExecutor": lambda frame, given: values.one(Kind.NAME, _POOL),
    f"{_POOL}.submit": _submit,
    f"{_POOL}.map": _map,
}
