"""Which toolkits a run gets. Whatever is wrong with them refuses the run before anything is made."""

from collections.abc import Sequence

from drivers import Driver
from harness.core.errors import HarnessError
from harness.project.config import Config
from harness.project.repository import Repository
from harness.toolkits.find import resolve_toolkits
from harness.toolkits.folder import Toolkit

NO_TOOLKITS = "none"
"""As a name after `-T`, it leaves out the configured ones."""


def require_takes_toolkits(driver: Driver, named: Sequence[str]) -> None:
    if set(named) - {NO_TOOLKITS} and not driver.takes_instructions:
        raise HarnessError(
            "unsupported",
            f"the driver {driver.name} cannot take toolkits, so nothing was started",
            "leave out -T, or choose another driver: gz-ia driver list",
        )


def choose_toolkits(
    repo: Repository, config: Config, driver: Driver, named: Sequence[str], notices: list[str]
) -> list[Toolkit]:
    """`named` is from `-T`, of this run or an earlier one."""
    names = [name for name in named if name != NO_TOOLKITS]
    names = names if NO_TOOLKITS in named else [*config.toolkits, *names]
    if not driver.takes_instructions:
        if names:
            notices.append(f"left out, since the {driver.name} driver cannot take them: {', '.join(names)}")
        return []
    return resolve_toolkits(repo, names)
