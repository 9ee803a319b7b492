"""What JAX has removed, a file for each of its modules. `_history/replacements.py` names them."""
