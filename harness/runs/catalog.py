"""The drivers that can be named: those in the configuration, then those that are installed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from drivers import Driver, Unsupported, registry
from harness.core.errors import HarnessError, InputError, suggest
from harness.project.config import Config


def all_driver_names(config: Config) -> list[str]:
    return list(dict.fromkeys([*registry.driver_names(), *config.driver_names]))


def find_driver(config: Config, name: str) -> Driver:
    if name in config.driver_names:
        from drivers.acp.driver import ConfiguredAcpDriver
        from drivers.command import CommandDriver

        table = config.driver_settings(name)
        if table.acp:
            return ConfiguredAcpDriver(name, table.command, table.model, table.modes)
        return CommandDriver(name, table.command, table.prompt, table.model, table.modes)
    with driver_refusals():
        try:
            return registry.load_driver(name)
        except registry.UnknownDriver:
            names = all_driver_names(config)
            raise InputError(
                "unknown_driver",
                f"there is no driver {name!r}. These exist: {', '.join(names)}",
                *suggest(name, names),
                "see which are installed: gz-ia driver list",
            ) from None


def first_installed(config: Config) -> Driver:
    """The first agent that is on PATH, or else the shell."""
    for name in registry.BUILT_IN:
        if shutil.which(name) and (driver := find_driver(config, name)).program and is_installed(driver):
            return driver
    return find_driver(config, "shell")


def installed_on_request() -> list[str]:
    """The agents on PATH that `first_installed` passes over."""
    return [name for name in registry.ON_REQUEST if shutil.which(name)]


def is_installed(driver: Driver) -> bool:
    program = driver.program
    # A relative path names a file in the worktree, which may not be there yet.
    return not program or ("/" in program and not program.startswith("/")) or bool(shutil.which(program))


def require_installed(driver: Driver) -> None:
    if not is_installed(driver):
        raise HarnessError(
            "not_installed",
            f"{driver.name} is not installed: there is no {driver.program} on your PATH",
            *filter(None, [driver.install_hint]),
            "or choose another: gz-ia driver list",
        )


@contextmanager
def driver_refusals() -> Iterator[None]:
    """Turn a driver's refusal into an error of ours."""
    try:
        yield
    except Unsupported as refusal:
        from harness.isolation.bubblewrap import only_wall

        hints = list(refusal.hints)
        if only_wall():  # a driver does not know that it is in a container, where these two cannot help
            hints = [hint for hint in hints if "--sandbox repo" not in hint and "gz-ia doctor" not in hint]
            hints = hints or ["choose another --driver or --mode"]
        raise HarnessError("unsupported", str(refusal), *hints) from refusal
