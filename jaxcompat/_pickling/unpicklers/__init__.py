"""Run a pickle's opcodes. `running` picks an unpickler in C where one will do, and else the one in Python."""
