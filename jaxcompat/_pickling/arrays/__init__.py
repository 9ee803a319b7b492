"""Turn array records into JAX arrays: decode them, choose their devices, cast them and build them."""
