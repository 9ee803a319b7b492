"""`import jaxcompat.auto` turns the compatibility layer on: it is `install()` plus `legacy.install()`."""

from jaxcompat import install, legacy

legacy.install()
install()
