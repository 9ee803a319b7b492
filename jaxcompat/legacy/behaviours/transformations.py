"""What jit, custom_jvp, callbacks and their like used to do."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

import jax
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat.legacy import _callers, _members, _modules
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

if TYPE_CHECKING:
    from jax.tree_util import PyTreeDef

_tree_map = jax.tree_util.tree_map


def unknown_static_arguments(restore: Restorer) -> None:
    def repair(jit: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        if not args or not callable(args[0]) or not isinstance(sys.exc_info()[1], ValueError):
            return None
        parameters = inspect.signature(args[0]).parameters.values()
        positions = sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
        kinds = {each.kind for each in parameters}
        names = [
            each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        ]
        known: dict[str, object] = {}
        for option in kwargs.keys() & {"static_argnums", "static_argnames", "donate_argnums"}:
            given = [] if kwargs[option] is None else np.ravel(cast(Sequence[int], kwargs[option])).tolist()
            by_name = option.endswith("names")
            if (inspect.Parameter.VAR_KEYWORD if by_name else inspect.Parameter.VAR_POSITIONAL) not in kinds:
                kept = [
                    each for each in given if each in (names if by_name else range(-positions, positions))
                ]
                known.update({option: tuple(kept)} if kept != given else {})
        return functools.partial(jit, *args, **{**kwargs, **known}) if known else None

    restore.retry(repair)


def vmap_of_callbacks(restore: Restorer) -> None:
    def wrap(inner: Function) -> Function:
        def batch(*args: object, **params: object) -> object:
            if params.get("vmap_method", "") is None and restore.overrules():
                params["vmap_method"] = "sequential"
            return inner(*args, **params)

        return batch

    if restore.change.changed > _callers.RUNNING:
        return
    primitive = find("jax._src.callback:pure_callback_p")
    for table in ("fancy_primitive_batchers", "primitive_batchers"):
        rules = find(f"jax._src.interpreters.batching:{table}")
        if isinstance(rules, dict) and primitive in rules:
            restore.patches.on_stop(functools.partial(rules.__setitem__, primitive, rules[primitive]))
            rules[primitive] = wrap(rules[primitive])


def numpy_in_callbacks(restore: Restorer) -> None:
    def call(today: Function, callback: Function, *args: object, **kwargs: object) -> object:
        def with_numpy(*values: object, **named: object) -> object:
            values, named = _tree_map(
                lambda leaf: np.asarray(leaf) if isinstance(leaf, jax.Array) else leaf, (values, named)
            )
            return callback(*values, **named)

        return today(with_numpy, *args, **kwargs)

    restore.replace(call)


def cost_analysis_list(restore: Restorer) -> None:
    restore.replace_method(jax.stages.Compiled, "cost_analysis", lambda today, self: [today(self)])


def strong_shapes(restore: Restorer) -> None:
    def strong(leaf: object) -> object:
        if not isinstance(leaf, jax.ShapeDtypeStruct) or not leaf.weak_type:
            return leaf
        restore.report()
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=leaf.sharding)

    restore.replace(lambda today, *args, **kwargs: _tree_map(strong, today(*args, **kwargs)), reports=False)


def auto_meshes(restore: Restorer) -> None:
    def make_mesh(today: Function, *args: object, **kwargs: object) -> object:
        names = cast(Sequence[str], args[1] if len(args) > 1 else kwargs.get("axis_names", ()))
        automatic = (jax.sharding.AxisType.Auto,) * (1 if isinstance(names, str) else len(names))
        return today(*args, **{**kwargs, "axis_types": automatic})

    restore.replace(
        make_mesh, when=lambda *args, **kwargs: len(args) < 3 and kwargs.get("axis_types") is None
    )


def _runs_on_cpu() -> bool:
    """Asking JAX for its backend would start one, which must wait until the program has configured it."""
    bridge = find("jax._src:xla_bridge")
    if getattr(bridge, "_backends", None):
        return jax.default_backend() == "cpu"
    if platforms := getattr(jax.config, "jax_platforms", None):
        return bool(platforms.split(",")[0] == "cpu")
    return not any(map(_modules.exists, ("jax_plugins", "libtpu")))


def no_donation_on_cpu(restore: Restorer) -> None:
    def jit(today: Function, *args: object, donate_argnums: object, **kwargs: object) -> object:
        return today(*args, **kwargs)

    def donates(*args: object, **kwargs: object) -> bool:
        return kwargs.get("donate_argnums") not in (None, ()) and _runs_on_cpu()

    if restore.change.changed <= _callers.RUNNING:
        restore.replace(jit, when=donates)


def block_spec_order(restore: Restorer) -> None:
    def __init__(today: Function, self: object, *args: object, **kwargs: object) -> None:
        today(self, **dict(zip(("index_map", "block_shape", "memory_space"), args)), **kwargs)

    def is_old_order(self: object, *args: object, **kwargs: object) -> bool:
        return bool(args) and (callable(args[0]) or (args[0] is None and any(map(np.iterable, args[1:2]))))

    def patch() -> None:
        restore.replace_method(find("jax.experimental.pallas:BlockSpec"), "__init__", __init__, is_old_order)

    if restore.change.changed <= _callers.RUNNING:
        restore.patches.after_import("jax.experimental.pallas", patch)


def vectorized_callbacks(restore: Restorer) -> None:
    def call(today: Function, *args: object, vectorized: bool, **kwargs: object) -> object:
        return today(*args, **{"vmap_method": "legacy_vectorized" if vectorized else "sequential", **kwargs})

    if restore.change.changed <= _callers.RUNNING:
        restore.replace(call, when=lambda *args, **kwargs: "vectorized" in kwargs)


def nan_checks_stay_on(restore: Restorer) -> None:
    """When such a block ends, JAX leaves the thread with no check, and not with that of the process."""
    check, unset = find("jax._src.api:_post_hook_state"), find("jax._src.config:config_ext.unset")
    options = [find(f"jax._src.config:debug_{kind}") for kind in ("nans", "infs")]

    def set_hook(option: object, hook: Function) -> None:
        setattr(option, "_update_thread_local_hook", hook)  # noqa: B010

    def update(stock: Function, value: object) -> None:
        stock(value)
        if all(option.get_local() is unset for option in options):
            check.set_local(unset)
            if any(option.value for option in options):
                restore.report()

    for option in options if check is not None else ():
        stock = option._update_thread_local_hook
        restore.patches.on_stop(functools.partial(set_hook, option, stock))
        set_hook(option, functools.partial(update, stock))


def loose_vmap_rules(restore: Restorer) -> None:
    def wrap(check: Function) -> Function:
        def check_trees(rule: object, wanted: PyTreeDef, given: PyTreeDef, batched: PyTreeDef) -> object:
            is_regrouped = wanted != given and wanted.num_leaves == given.num_leaves
            return check(rule, given if is_regrouped and restore.overrules() else wanted, given, batched)

        return check_trees

    if restore.change.changed <= _callers.RUNNING:
        restore.patches.wrap(find("jax._src:custom_batching"), "check_vmap_rule_trees", wrap)


def mhlo_dialect(restore: Restorer) -> None:
    def in_stablehlo(today: Function, self: object, dialect: str, **options: object) -> object:
        return today(self, "stablehlo", **options)

    def is_mhlo(self: object, dialect: str | None = None, **options: object) -> bool:
        return dialect == "mhlo"

    for name in ("compiler_ir", "as_text") if restore.change.changed <= _callers.RUNNING else ():
        restore.replace_method(jax.stages.Lowered, name, in_stablehlo, when=is_mhlo)


def compiled_modules(restore: Restorer) -> None:
    if restore.change.changed <= _callers.RUNNING:
        _members.add_attribute(
            restore, jax.stages.Compiled, "compiler_ir", lambda self: self.runtime_executable().hlo_modules()
        )


def vectorize_promotes_ranks(restore: Restorer) -> None:
    def vectorize(today: Callable[..., Function], pyfunc: Function, **options: object) -> Function:
        vectorized = today(pyfunc, **options)

        @functools.wraps(vectorized)
        def call(*args: object, **kwargs: object) -> object:
            setting = jax.config.jax_numpy_rank_promotion
            if setting == "allow":
                return vectorized(*args, **kwargs)
            restore.report()

            def checked(*args: object, **kwargs: object) -> object:
                with jax.numpy_rank_promotion(setting):
                    return pyfunc(*args, **kwargs)

            with jax.numpy_rank_promotion("allow"):
                return today(checked, **options)(*args, **kwargs)

        return call

    restore.replace(vectorize, reports=False)


def donation_vector(restore: Restorer) -> None:
    def flags(today: Function, donate_argnums: object, *rest: object) -> object:
        *names, args, kwargs = rest
        return today(donate_argnums, names[0] if names else (), jax.tree_util.tree_structure((args, kwargs)))

    if restore.change.changed <= _callers.RUNNING:
        restore.replace_exported(
            find("jax._src:api_util"),
            "jax.api_util",
            "donation_vector",
            flags,
            when=lambda *args, **kwargs: bool(args) and isinstance(args[-1], dict),
        )
