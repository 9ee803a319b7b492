"""The class of the modules that the compatibility layer puts back."""

import importlib
from collections.abc import Callable
from types import ModuleType


class RestoredModule(ModuleType):
    """A module that its library no longer has."""

    def __reduce__(self) -> tuple[Callable[[str], ModuleType], tuple[str]]:
        """cloudpickle sends a function's modules by name, but knows only those of the plain class."""
        return importlib.import_module, (self.__name__,)
