"""Run every behaviour's probe on this interpreter's stock JAX, and keep the answers for the tests.

    python -m scripts.record_behaviours [ID_OR_PREFIX ...]

Run it with the Python of each recorded release, such as those of nox's matrix sessions. The answers of
"module.name" go to tests/legacy/recorded/module.json. Leave out an answer of NumPy or SciPy if the one that
was installed is from after the change, and the JAX from before it.
"""

import ast
import copy
import json
import os
import pickle
import sys
import textwrap
import warnings
from pathlib import Path

RECORDS = Path(__file__).parent.parent / "tests" / "legacy" / "recorded"


def namespace():
    """What a probe may use. The helpers are built for whichever JAX this is."""
    import jax
    import jax.dlpack
    import jax.numpy as jnp
    import jax.scipy.linalg
    import numpy as np

    from jaxcompat._jax.probe import find

    @jax.custom_jvp
    def counted(x):
        return x * 2, jnp.int32(x.size)

    counted.defjvp(lambda primals, tangents: (counted(*primals), (tangents[0] * 2, jnp.int32(0))))

    def interpreted(closed, x):
        values = {closed.jaxpr.invars[0]: x}
        for equation in closed.jaxpr.eqns:
            functions, parameters = equation.primitive.get_bind_params(equation.params)
            results = equation.primitive.bind(*functions, *map(values.get, equation.invars), **parameters)
            values.update(
                zip(equation.outvars, results if equation.primitive.multiple_results else [results])
            )
        return values[closed.jaxpr.outvars[0]]

    def interpreter(name):
        return find(f"jax._src.interpreters:{name}", f"jax.interpreters:{name}")

    wrap_init = find("jax.extend.linear_util:wrap_init", "jax.linear_util:wrap_init")

    def scale(x, factors):
        return x * factors[0]

    scaled = find("jax._src.core:Primitive", "jax.core:Primitive")("scaled")
    scaled.def_abstract_eval(lambda x, factors: x)
    mlir = find("jax.interpreters:mlir")
    if hasattr(mlir, "register_lowering"):
        mlir.register_lowering(scaled, mlir.lower_fun(scale, multiple_results=False))
    return {
        "copy": copy,
        "pickle": pickle,
        "np": np,
        "jax": jax,
        "jnp": jnp,
        "counted": counted,
        "scaled": scaled,
        "linear_util": find("jax._src:linear_util", "jax:linear_util"),
        "layout": find("jax.experimental.layout:__name__") and sys.modules["jax.experimental.layout"],
        "gensym": find("jax.extend.core:gensym", "jax.core:gensym"),
        "interpreted": interpreted,
        "wrap_init": wrap_init,
        "core": find("jax._src:core", "jax:core"),
        **{name: interpreter(name) for name in ("ad", "batching", "partial_eval")},
        "x": jnp.array([10.0, 20.0, 30.0]),
        "outside": jnp.array([5, -1, -5]),
        "key": jax.random.PRNGKey(0),
    }


def plain(value):
    """A probe's result as JSON, with the dtype and shape of each array."""
    import numpy as np

    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    if not hasattr(value, "dtype"):
        return value
    array = np.asarray(value)
    numbers = (
        array.astype("complex128").ravel().view("float64")
        if array.dtype.kind == "c"
        else array.astype("float64").ravel()
    )
    return {
        "dtype": array.dtype.name,
        "shape": list(array.shape),
        "values": [str(number) for number in numbers],
    }


def evaluate(probe, variables):
    """A probe is an expression, or statements that end in one."""
    *statements, last = ast.parse(textwrap.dedent(probe)).body
    exec(compile(ast.Module(statements, []), "<probe>", "exec"), variables)
    return plain(eval(compile(ast.Expression(last.value), "<probe>", "eval"), variables))


def recorded():
    """The answers, by id and then by release."""
    return {id: each for path in RECORDS.glob("*.json") for id, each in json.loads(path.read_text()).items()}


def keep(id, release, answer):
    """An answer of None stands for a probe that does not run on that release."""
    path = RECORDS / f"{id.partition('.')[0]}.json"
    answers = json.loads(path.read_text()) if path.exists() else {}
    answers[id] = {**answers.get(id, {}), release: answer}
    lines = []
    for name, each in sorted(answers.items()):
        rows = (
            f"  {json.dumps(key)}: {json.dumps(each[key])}" for key in sorted(each) if each[key] is not None
        )
        lines.append(f"{json.dumps(name)}: {{\n" + ",\n".join(rows) + "\n}")
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
    import jax

    from jaxcompat._history.changes import BEHAVIOURS

    warnings.simplefilter("ignore")
    for id, behaviour in BEHAVIOURS.items():
        if id.startswith(tuple(sys.argv[1:]) or ""):
            try:
                keep(id, jax.__version__, evaluate(behaviour.probe, namespace()))
            except Exception as error:
                print(f"{id} does not run on JAX {jax.__version__}: {type(error).__name__}")
                keep(id, jax.__version__, None)


if __name__ == "__main__":
    main()
