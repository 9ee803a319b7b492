"""Make the objects that a pickle asks for: `trusted` calls what the file names, and `safe` never does."""
