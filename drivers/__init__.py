"""Translators between gz-ia and coding agents. Only the names exported here are public."""

from drivers import events
from drivers.interface import (
    MODES,
    Call,
    Decision,
    Driver,
    Hook,
    Insertion,
    Intent,
    Launch,
    Mode,
    Request,
    Translator,
    Unsupported,
)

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
    "Request",
    "Translator",
    "Unsupported",
    "events",
]
