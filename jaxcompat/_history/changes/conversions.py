"""Values that JAX's functions used to convert for themselves, and now refuse."""

import re

from jaxcompat._history.records import Behaviour, Record, Rewrite, names_in

CHANGES: list[Record] = [
    Behaviour(
        "conversions.floats_as_sizes",
        "0.4.25",
        kind="refused",
        old="A float can be a number of classes, a size, an axis or a place to split at",
        advice="int() or //",
        functions=(
            "jax.nn.one_hot",
            *names_in("jax.numpy", "split array_split hsplit vsplit dsplit diag indices ravel_multi_index"),
        ),
        probe="(jax.nn.one_hot(1, 6 / 2), jnp.split(x, [3 / 2]))",
        parameters={"jax.nn.one_hot": "x, num_classes"},
        rewrite=Rewrite(
            "{function}({x}, int({num_classes}), {rest})", when=lambda given: "num_classes" in given
        ),
        shown_by=lambda given: bool(re.fullmatch(r"\d+\.\d*|[\w.]+ / [\w.]+", given["num_classes"])),
    ),
    Behaviour(
        "conversions.booleans_as_indices",
        "0.12.1",
        kind="refused",
        old="take treats False and True as the indices 0 and 1",
        advice="indices.astype(int)",
        functions=("jax.numpy.take",),
        probe="jnp.take(x, x > 15)",
        parameters="a, indices",
        rewrite=Rewrite("{function}({a}, jax.numpy.asarray({indices}, int), {rest})"),
    ),
    Behaviour(
        "conversions.integer_quantiles",
        "0.3.14",
        kind="refused",
        old="quantile takes the integers 0 and 1",
        advice="0.0 and 1.0",
        functions=names_in("jax.numpy", "quantile nanquantile"),
        probe="jnp.quantile(x, jnp.array([0, 1]))",
    ),
    Behaviour(
        "conversions.complex_magnitudes",
        "0.4.33",
        kind="refused",
        old="fabs and hypot take the magnitude of a complex number",
        advice="jnp.abs",
        functions=names_in("jax.numpy", "fabs hypot"),
        probe="(jnp.fabs(x + 5j), jnp.hypot(x * 1j, x))",
    ),
    Behaviour(
        "conversions.integers_wrap",
        "0.7.2",
        kind="refused",
        old="An integer that does not fit its dtype wraps around",
        advice="np.array(values).astype(dtype)",
        functions=names_in("jax.numpy", "array asarray uint8 uint16 uint32 int8 int16 int32"),
        needs_date=True,
        probe="(jnp.uint32(-1), jnp.array([300], 'uint8'))",
        parameters="values, dtype",
        rewrite=(
            Rewrite(
                "{function}(numpy.array({values}).astype({dtype}), {rest})",
                when=lambda given: "dtype" in given,
            ),
            Rewrite("{function}(numpy.array({values}).astype({function}))"),
        ),
        shown_by=lambda given: (
            bool(re.fullmatch(r"-\d+", given["values"])) and "uint" in given["function"] + given["dtype"]
        ),
    ),
    Behaviour(
        "conversions.wide_data_in_keys",
        "0.7.2",
        kind="refused",
        old="fold_in takes the low 32 bits of any integer, such as a hash",
        advice="data % 2**32",
        functions=("jax.random.fold_in",),
        probe="(jax.random.fold_in(key, -1), jax.random.fold_in(key, 2**40 + 3))",
        parameters="key, data",
        rewrite=Rewrite("{function}({key}, {data} % 2**32)"),
    ),
    Behaviour(
        "conversions.incomparable_is_unequal",
        "0.6.0",
        kind="refused",
        old="array_equal and array_equiv give False for what is not an array",
        advice="isinstance first",
        functions=names_in("jax.numpy", "array_equal array_equiv"),
        probe="(bool(jnp.array_equal(x, None)), bool(jnp.array_equiv('a', x)))",
        shown_by=lambda given: "None" in (given["0"], given["1"]),
    ),
    Behaviour(
        "conversions.initial_arrays",
        "0.4.4",
        kind="refused",
        old="The initial value of a reduction can be an array",
        advice="the reduction, and then an elementwise operation",
        functions=names_in("jax.numpy", "sum prod max min amax amin nansum nanprod"),
        needs_date=True,
        probe="(jnp.sum(jnp.eye(3), 0, initial=x), jnp.max(jnp.eye(3) * 15, 0, initial=x))",
    ),
    Behaviour(
        "conversions.abstract_dtypes",
        # NumPy 2.3 refuses these.
        "0.7.2",
        kind="refused",
        old="jnp.floating and jnp.integer can stand for the default float and integer",
        advice="float or int",
        needs_date=True,
        probe="(jnp.zeros(2, jnp.integer), jnp.arange(2).astype(jnp.floating))",
    ),
    Behaviour(
        "conversions.batch_of_one_key",
        "0.4.29",
        kind="refused",
        old="A sampler takes a batch of one key, as split(key, 1) gives",
        advice="the key itself, with [0]",
        needs_date=True,
        probe="jax.random.uniform(key[None], (2,))",
    ),
    Behaviour(
        "conversions.sigmoid_of_integers",
        "0.3.19",
        kind="refused",
        old="sigmoid takes integers and booleans",
        advice="astype(float)",
        functions=names_in("jax.nn", "sigmoid silu swish glu"),
        needs_date=True,
        probe="(jax.nn.sigmoid(x > 15), jax.nn.silu(outside))",
    ),
]
