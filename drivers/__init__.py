"""Translators between gz-ia and coding agents. Only the names exported here are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from drivers.modes import MODES, Mode

if TYPE_CHECKING:
    from drivers import events
    from drivers.interface import (
        Call,
        Decision,
        Driver,
        Hook,
        Insertion,
        Intent,
        Launch,
        Request,
        Translator,
        Unsupported,
    )
    from drivers.strict import Needs
else:
    # Every command needs the modes, and few need the rest, which takes a while to import.
    def __getattr__(name):
        if name == "events":
            return import_module("drivers.events")
        if name in __all__:
            return getattr(import_module("drivers.interface"), name)
        raise AttributeError(f"module 'drivers' has no attribute {name!r}")


__all__ = [
    "MODES",
    "Call",
    "Decision",
    "Driver",
    "Hook",
    "Insertion",
    "Intent",
    "Launch",
    "Mode",
    "Needs",
    "Request",
    "Translator",
    "Unsupported",
    "events",
]
