"""Turn objects into pickle opcodes and payloads."""
