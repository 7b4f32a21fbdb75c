"""Fetch the secrets that a run's toolkits name. Their values are held in memory only."""

from collections.abc import Mapping

from harness.core.secrets import register, register_url_passwords

_values: dict[str, str] = {}
_handed_over: set[str] = set()


def held_secrets() -> dict[str, str]:
    """What this process has fetched, or was handed. Pass it on only through a pipe or a socket."""
    return dict(_values)


def adopt_secrets(values: Mapping[str, str]) -> None:
    """In a detached process, which could neither unlock a store nor see the variables."""
    _values.update(values)
    _handed_over.update(values)
    for name, value in values.items():
        _hide(name, value)


def _hide(name: str, value: str) -> None:
    register(name, value)
    register_url_passwords(name, value)
