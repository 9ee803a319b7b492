"""jax.config."""

from jaxcompat._history.records import Record, Removal, Rewrite, SettledOption

CHANGES: list[Record] = [
    Removal(
        ("jax.config.omnistaging_enabled",), "True", adapter="config", rewrite=Rewrite("True", form="name")
    ),
    Removal(
        ("jax.config.FLAGS",),
        "jax.config",
        adapter="config",
        rewrite=Rewrite("jax.config", form="name", is_exact=False),
    ),
    Removal(
        ("jax.config.enable_omnistaging",),
        "the program without it: it is always on",
        adapter="config",
        rewrite=Rewrite("None"),
    ),
    Removal(
        ("jax.config.DEFINE_string",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.string_flag", form="name"),
    ),
    Removal(
        ("jax.config.DEFINE_integer",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.int_flag", form="name"),
    ),
    Removal(
        ("jax.config.DEFINE_float",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.float_flag", form="name"),
    ),
    Removal(
        ("jax.config.DEFINE_enum",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.enum_flag", form="name"),
    ),
    Removal(
        ("jax.config.DEFINE_bool",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.bool_flag", form="name"),
    ),
    Removal(
        ("jax.config.define_string_state",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.optional_string_state", form="name"),
    ),
    Removal(
        ("jax.config.define_enum_state",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.optional_enum_state", form="name"),
    ),
    Removal(
        ("jax.config.define_float_state",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.float_state", form="name"),
    ),
    Removal(
        ("jax.config.define_int_state",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.int_state", form="name"),
    ),
    Removal(
        ("jax.config.define_bool_state",),
        "a setting of your own",
        adapter="config",
        rewrite=Rewrite("jax._src.config.bool_state", form="name"),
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
