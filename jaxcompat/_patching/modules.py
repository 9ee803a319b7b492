"""The class of the modules that the compatibility layer puts back."""

from types import ModuleType


class RestoredModule(ModuleType):
    """A module that its library no longer has."""
