"""jax.config."""

from jaxcompat._history.records import Record, Removal, SettledOption

CHANGES: list[Record] = [
    Removal(("jax.config.omnistaging_enabled",), "True", adapter="config"),
    Removal(("jax.config.FLAGS",), "jax.config", adapter="config"),
    Removal(("jax.config.enable_omnistaging",), "the program without it: it is always on", adapter="config"),
    Removal(
        (
            "jax.config.define_bool_state",
            "jax.config.define_enum_state",
            "jax.config.define_int_state",
            "jax.config.define_float_state",
            "jax.config.define_string_state",
            "jax.config.DEFINE_bool",
            "jax.config.DEFINE_enum",
            "jax.config.DEFINE_float",
            "jax.config.DEFINE_integer",
            "jax.config.DEFINE_string",
        ),
        "a setting of your own",
        adapter="config",
    ),
    SettledOption(("jax_omnistaging", "jax_pmap_no_rank_reduction"), True, changes_results=True),
    SettledOption(
        ("jax_dynamic_shapes", "jax_host_callback_ad_transforms", "jax_parallel_functions_output_gda"),
        False,
        changes_results=True,
    ),
    SettledOption(
        (
            "jax_array",
            "jax_coordination_service",
            "jax_eager_pmap",
            "jax_enable_memories",
            "jax_enable_mlir",
            "jax_experimental_name_stack",
            "jax_experimental_subjaxpr_lowering_cache",
            "jax_jit_pjit_api_merge",
            "jax_new_checkpoint",
            "jax_pmap_shmap_merge",
            "jax_remat_opt_barrier",
        ),
        True,
    ),
    SettledOption(
        (
            "jax_data_dependent_tracing_fallback",
            "jax_host_callback_inline",
            "jax_host_callback_legacy",
            "jax_host_callback_outfeed",
        ),
        False,
    ),
    SettledOption(("jax_cpu_backend_variant",), "tfrt"),
    SettledOption(("jax_spmd_mode",), "allow_all"),
]
