"""An abstract interpreter: it runs a module on kinds of values, and notes how each copy is used."""
