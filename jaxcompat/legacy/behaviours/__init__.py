"""The adapters of old behaviours. The record "module.function" in `_history/changes` names each one."""
