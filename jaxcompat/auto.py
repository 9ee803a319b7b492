"""`import jaxcompat.auto` is the whole drop-in: `install()` plus `legacy.install()`."""

from jaxcompat import install, legacy

install()
legacy.install()
