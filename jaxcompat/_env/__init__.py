"""`jaxcompat env`: an environment with today's JAX and an old project's libraries as they were."""
