"""Modules that every Python once had, and the maintained package that provides each one today."""

from __future__ import annotations

from typing import NamedTuple


class Module(NamedTuple):
    removed_by: str
    distribution: str
    specifier: str = ""

    @property
    def requirement(self) -> str:
        return f"'{self.distribution}{self.specifier}'" if self.specifier else self.distribution


REMOVED = {
    "imp": Module("Python 3.12", "zombie-imp"),
    "distutils": Module("Python 3.12", "setuptools"),
    "pkg_resources": Module("Python 3.12, whose environments have no setuptools", "setuptools", "<81"),
    "asynchat": Module("Python 3.12", "pyasynchat"),
    "asyncore": Module("Python 3.12", "pyasyncore"),
    "audioop": Module("Python 3.13", "audioop-lts"),
    "cgi": Module("Python 3.13", "legacy-cgi"),
    **{
        name: Module("Python 3.13", f"standard-{name}")
        for name in ("aifc", "chunk", "imghdr", "pipes", "sndhdr", "sunau", "telnetlib", "uu", "xdrlib")
    },
}
