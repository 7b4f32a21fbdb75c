"""Find drivers by name. Ours register under the same entry point as anyone else's."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from drivers.interface import Driver, Unsupported
from drivers.modes import MODES

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "gz_ia.drivers"
BUILT_IN = ("claude", "opencode", "pi", "codex", "agy", "builtin", "shell")
"""In order of preference, for when none is configured."""
ON_REQUEST = ("gemini", "copilot", "qwen")
"""Ours too, but never picked unasked. A package's driver of the same name wins."""
ALIASES = {"pi-agent": "pi"}
# No package can replace these, so they need no search of the entry points: a tenth of a command's time.
_IN_THIS_PACKAGE = set(BUILT_IN) - {"builtin"}


class UnknownDriver(Unsupported):
    """No driver has that name."""


def driver_names() -> list[str]:
    """Every installed driver: ours in order of preference, then the others. Imports none of them."""
    found = _entry_points()
    ours = [name for name in (*BUILT_IN, *ON_REQUEST) if name in found]
    return ours + sorted(found.keys() - set(ours))


def load_driver(name: str) -> Driver:
    """Raise `UnknownDriver` if there is none, and `Unsupported` if its package is broken."""
    name = ALIASES.get(name, name)
    if name in _IN_THIS_PACKAGE:
        own: Driver = getattr(import_module(f"drivers.{name}"), name.capitalize())()
        own.name = name
        return own
    entry = _entry_points().get(name)
    if entry is None:
        raise UnknownDriver(f"unknown driver {name!r}", f"drivers: {', '.join(driver_names())}")
    try:
        driver = entry.load()()
    except (Exception, SystemExit) as error:
        hint = _upgrade_hint(entry)
        if isinstance(error, ModuleNotFoundError) and error.name == entry.module:
            # An editable install follows the source, but its entry points stay as they were.
            hint = f"reinstall the package {_package(entry)}; in a clone of it, run: pip install -e ."
        cause = f"{type(error).__name__}: {error}"
        raise Unsupported(f"the driver {name} failed to load: {cause}", hint) from error
    if not isinstance(driver, Driver):
        raise Unsupported(f"the driver {name} is not a subclass of drivers.Driver", _upgrade_hint(entry))
    if not any(mode in getattr(driver, "modes", ()) for mode in MODES):
        raise Unsupported(f"the driver {name} declares no mode", _upgrade_hint(entry))
    driver.name = name  # records store this name, so it must be the one that finds the driver again
    return driver


@cache
def _entry_points() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points  # slow to import, and most commands need no driver

    def wins(entry: "EntryPoint") -> bool:
        """A package cannot replace what `claude` means by being installed."""
        return (_package(entry) == "gz-ia") != (entry.name in ON_REQUEST)

    entries = entry_points(group=GROUP)
    clash = len(entries.names) < len(entries)  # otherwise do not read each package's name, which is slow
    return {entry.name: entry for entry in (sorted(entries, key=wins) if clash else entries)}


def _upgrade_hint(entry: "EntryPoint") -> str:
    return f"upgrade or uninstall the package {_package(entry)}"


def _package(entry: "EntryPoint") -> str:
    return entry.dist.name if entry.dist else entry.module
