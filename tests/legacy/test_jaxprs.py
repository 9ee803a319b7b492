"""Interpreters of jaxprs, as old libraries wrote them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.legacy.releases import RUNNING, written_for

ALL = ("0.2.28", "0.3.17", "0.4.13", "0.4.30", "0.6.2")
BEFORE_EXTEND = ALL[:-1]
close = functools.partial(np.testing.assert_allclose, rtol=1e-5)


def program(x):
    @jax.custom_vjp
    def steep(v):
        return v

    steep.defvjp(lambda v: (v, None), lambda _, g: (3 * g,))
    y = jax.jit(lambda v: v * np.arange(4.0))(jnp.square(x)) + jax.nn.relu(x) + steep(jax.nn.sigmoid(x))
    total, steps = lax.scan(lambda c, v: (c * x[0] + v, c), 0.0, y)
    y = lax.cond(total > 0, jnp.sin, jnp.cos, jax.checkpoint(jnp.tanh)(steps))
    first, second = jnp.split(jnp.stack([y, jnp.tile(y[:2], 2)]), 2)
    return (first @ second.T).sum() + y.max() + sum(y) + lax.top_k(y, 1)[0][0] + y[jnp.array([1])][0]


def interpret(jaxpr, consts, *args, seen=None):
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*consts, *args]))

    def read(atom):
        return atom.val if hasattr(atom, "val") else values[atom]

    for eqn in jaxpr.eqns:
        if seen is not None:
            seen[eqn.primitive.name] = sorted(eqn.params)
        functions, params = eqn.primitive.get_bind_params(eqn.params)
        results = eqn.primitive.bind(*functions, *map(read, eqn.invars), **params)
        values.update(zip(eqn.outvars, results if eqn.primitive.multiple_results else [results]))
    return [read(atom) for atom in jaxpr.outvars]


def equation(function, *args):
    return jax.make_jaxpr(function)(*args).jaxpr.eqns[-1]


@written_for(*ALL)
def test_an_interpreter_gives_the_value_and_the_gradient():
    x, seen = jnp.linspace(0.1, 0.4, 4), {}
    closed = jax.make_jaxpr(program)(x)
    again = jax.jit(jax.value_and_grad(lambda v: interpret(closed.jaxpr, closed.consts, v, seen=seen)[0]))
    for got, wanted in zip(again(x), jax.jit(jax.value_and_grad(program))(x)):
        close(got, wanted)
    assert not seen.keys() & {"jit", "stack", "unstack", "tile"}
    assert seen.get("mul", []) == [] and seen["reduce_sum"] == ["axes"]
    assert {"linear", "num_carry", "num_consts"} < set(seen["scan"])


@written_for("0.4.13", "0.4.30")
def test_new_primitives_and_parameters_are_out_of_sight():
    x = jnp.ones(4)
    assert [(e.primitive.name, e.params) for e in map(equation, (lax.square, lax.sin), (x, x))] == [
        ("integer_pow", {"y": 2}),
        ("sin", {}),
    ]
    assert equation(lambda v: jnp.split(v, 2), x).primitive is lax.slice_p
    assert equation(lambda v: lax.cond(v[0] > 0, jnp.sin, jnp.cos, v), x).params["linear"] == (False,)
    jitted = equation(jax.jit(lambda v: v + 1), x)
    assert (jitted.primitive.name, str(jitted.primitive), jitted.params["inline"]) == ("pjit", "pjit", False)


@written_for("0.2.28", "0.3.17")
def test_jit_is_a_call_primitive_whose_jaxpr_has_no_constants():
    from jax.interpreters import xla

    eqn = equation(jax.jit(lambda v: v * np.arange(3.0)), jnp.ones(3))
    assert eqn.primitive is xla.xla_call_p and eqn.primitive.call_primitive
    inner = eqn.params["call_jaxpr"]
    assert not inner.constvars and len(inner.invars) == len(eqn.invars) == 2


@written_for(*BEFORE_EXTEND)
def test_a_closed_jaxpr_is_apart_from_its_jaxpr():
    closed = jax.make_jaxpr(lambda v: v * np.arange(3.0))(jnp.ones(3))
    kinds = (jax.core.Jaxpr, jax.core.ClosedJaxpr)
    assert [isinstance(each, kind) for each in (closed, closed.jaxpr) for kind in kinds] == [
        False,
        True,
        True,
        False,
    ]
    assert (len(closed.jaxpr.constvars), len(closed.jaxpr.invars)) == (1, 1)
    assert not hasattr(closed.jaxpr, "jaxpr") and kinds == (jax.core.Jaxpr, jax.core.ClosedJaxpr)
    other = jax.core.ClosedJaxpr(closed.jaxpr, [np.full(3, 2, "float32")])
    close(jax.jit(jax.core.jaxpr_as_fun(other))(jnp.ones(3))[0], [2, 2, 2])


@written_for("0.3.17", "0.4.13", "0.4.30")
def test_a_jaxpr_can_be_rebuilt_from_old_equations():
    closed = jax.make_jaxpr(lambda v: lax.sin(v) + v)(1.0)
    sine, add = closed.jaxpr.eqns
    cosine = jax.core.new_jaxpr_eqn(sine.invars, sine.outvars, lax.cos_p, {}, jax.core.no_effects)
    jaxpr = jax.core.Jaxpr([], closed.jaxpr.invars, add.outvars, [cosine, add.replace(primitive=lax.mul_p)])
    jax.core.check_jaxpr(jaxpr)
    close(jax.jit(lambda v: jax.core.eval_jaxpr(jaxpr, [], v))(2.0), [2 * np.cos(2)])


@written_for(*BEFORE_EXTEND)
def test_an_edit_in_place_reaches_jax():
    closed = jax.make_jaxpr(lambda v: lax.scan(lambda c, _: (c**2, None), v, None, length=1)[0])(2.0)
    scan = closed.jaxpr.eqns[-1]
    scan.params["length"] = 2
    scan.params["jaxpr"].jaxpr.eqns[0].params["y"] = 3
    close(jax.core.eval_jaxpr(closed.jaxpr, closed.consts, 2.0), [512])


@written_for(*ALL)
def test_primitives_take_their_old_parameters():
    x = jnp.arange(4.0)
    assert lax.mul_p.bind(x, x)[3] == 9
    close(jax.vmap(functools.partial(lax.exp_p.bind))(x), np.exp(x))
    assert jax.jit(lambda v: lax.reduce_max_p.bind(v, axes=(0,)))(x) == 3


@written_for("0.2.28", "0.3.17", "0.4.13")
def test_variables_are_numbered_in_order():
    jaxpr = jax.make_jaxpr(lambda a, b: lax.sin(a) + b)(1.0, 2.0).jaxpr
    defined = [*jaxpr.invars, *(eqn.outvars[0] for eqn in jaxpr.eqns)]
    assert [variable.count for variable in defined] == [0, 1, 2, 3] and sorted({*defined}) == defined
    made = jax.core.Var(7, "_new", defined[0].aval)
    assert (made.count, made.suffix, made.aval) == (7, "_new", defined[0].aval)
    assert jax.core.gensym([jaxpr])(made.aval).count > 3


@written_for("0.4.30", "0.6.2")
def test_tracing_also_gave_a_list_of_attributes():
    from jax._src.interpreters import partial_eval as pe
    from jax.extend import linear_util

    function = linear_util.wrap_init(lambda v: [v * np.arange(3.0)])
    jaxpr, _, consts, attributes = pe.trace_to_jaxpr_dynamic(
        function, [jax.core.ShapedArray((3,), "float32")]
    )
    assert (len(jaxpr.constvars), len(consts), attributes) == (1, 1, [])
    moved = pe.convert_constvars_jaxpr(jaxpr)
    assert (len(moved.constvars), len(moved.invars)) == (0, 2)


@written_for("0.4.30", needs_newest=True)
def test_pruning_tells_constants_from_inputs():
    from jax.interpreters import partial_eval as pe

    closed = jax.make_jaxpr(lambda a, b: (a * np.arange(3.0), b + np.arange(2.0)))(jnp.ones(3), 1.0)
    pruned, constants, inputs = pe.dce_jaxpr_consts(closed.jaxpr, [False, True])
    assert (list(constants), list(inputs), len(pruned.constvars)) == ([False, True], [False, True], 1)


@written_for("0.4.30")
def test_views_pass_the_checks_of_jax():
    x = jnp.linspace(0.1, 0.4, 4)
    with jax.enable_checks(True):
        closed = jax.make_jaxpr(program)(x)
        jax.core.check_jaxpr(jax.make_jaxpr(lambda v: interpret(closed.jaxpr, closed.consts, v))(x).jaxpr)
    assert closed.out_avals[0].shape == ()


@pytest.mark.skipif((0, 4, 30) < RUNNING < (0, 12, 2), reason="this JAX has the name, with other arguments")
@written_for("0.4.13", "0.4.30")
def test_an_annotated_function_is_traced_by_its_types():
    from jax._src import linear_util as lu
    from jax.interpreters import partial_eval as pe

    aval = jax.core.ShapedArray((2,), "float32")
    function = lu.annotate(lu.wrap_init(lambda v: [v * np.arange(2, dtype="float32")]), ((aval, True),))
    jaxpr, types, consts = pe.trace_to_jaxpr_dynamic2(function)
    assert [(each.shape, is_explicit) for each, is_explicit in types] == [((2,), True)]
    assert jax.core.eval_jaxpr(jaxpr, consts, np.ones(2, "float32"))[0].tolist() == [0, 1]


@written_for("0.2.28", "0.3.17")
def test_the_sublevel_rises_inside_jit():
    assert jax.core.cur_sublevel().level == 0
    assert jax.jit(lambda: jax.core.cur_sublevel().level)() == 1


@written_for("0.2.28", "0.4.30")
def test_a_computation_can_be_built_for_named_axes():
    built = jax.xla_computation(lambda v: jax.lax.psum(v, "i"), axis_env=[("i", 16)])(1.0)
    assert "all-reduce" in built.as_hlo_text()


@written_for("0.2.28", "0.3.17")
def test_a_backend_compiles_and_runs_a_computation():
    backend, x = jax.devices("cpu")[0].client, np.arange(3, dtype="float32")
    compiled = backend.compile(jax.xla_computation(lambda v: v * 2, (), None, None, None, "cpu")(x))
    assert "multiply" in compiled.hlo_modules()[0].to_string()
    assert np.asarray(compiled.execute([backend.buffer_from_pyval(x)])[0]).tolist() == [0, 2, 4]


@written_for("0.3.17", "0.4.30")
def test_a_subclass_of_shaped_array_gives_the_type_of_its_tangent():
    class Tagged(jax.core.ShapedArray):
        def at_least_vspace(self):
            return Tagged((7,), self.dtype)

    aval = Tagged((2,), "float32")
    assert getattr(aval, "to_tangent_aval", aval.at_least_vspace)().shape == (7,)


@written_for("0.2.28", "0.4.30")
def test_a_computation_returns_a_tuple_and_may_take_one():
    shape = jax.xla_computation(abs, tuple_args=True)(np.ones(2)).program_shape()
    assert shape.result_shape().is_tuple() and shape.parameter_shapes()[0].is_tuple()


@written_for("0.3.17", "0.4.30")
def test_a_shaped_array_takes_its_named_shape_by_position():
    assert jax.core.ShapedArray((2,), "float32", True, {}).weak_type
