"""Which toolkits a run gets. Whatever is wrong with them refuses the run before anything is made."""

from collections.abc import Sequence

from drivers import Driver
from harness.core.errors import HarnessError
from harness.project.config import Config, load_config
from harness.project.repository import Repository
from harness.sessions.records import load
from harness.toolkits.find import NO_TOOLKITS, resolve_toolkits, run_toolkits
from harness.toolkits.folder import Toolkit
from harness.worktrees.folders import MEMORY_FILE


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
    if not driver.takes_instructions:
        if left_out := _left_out(repo, config, named):
            notices.append(f"left out, since the {driver.name} driver takes no instructions: {left_out}")
        return []
    from harness.toolkits.instructions import toolkit_instructions
    from harness.toolkits.memory import notes_for_agents
    from harness.toolkits.skills import find_skills
    from harness.toolkits.trust import require_trusted

    toolkits = resolve_toolkits(repo, combined_names(config.toolkits, named))
    toolkit_instructions(toolkits)  # only to find a broken file now
    require_trusted(repo, toolkits)
    notices += [*find_skills(toolkits)[1], *notes_for_agents(repo)[1]]
    return toolkits


def session_toolkits(repo: Repository, session: str | None) -> list[Toolkit]:
    """Those of its latest run, or else those that a run would get."""
    record = load(repo, session) if session else None
    if record and record.run:
        return run_toolkits(repo, record)
    return resolve_toolkits(
        repo, combined_names(load_config(repo).toolkits, record.toolkits if record else ())
    )


def wanted_by(config: Config) -> list[str]:
    """The configured names, even if they wait for trust. Only for reports."""
    return config.risky["toolkits"] if "toolkits" in config.untrusted else config.toolkits


def combined_names(configured: Sequence[str], named: Sequence[str]) -> list[str]:
    names = [name for name in named if name != NO_TOOLKITS]
    return names if NO_TOOLKITS in named else list(dict.fromkeys([*configured, *names]))


def _left_out(repo: Repository, config: Config, named: Sequence[str]) -> str:
    """This reads none of their files, so that nothing here can stop such a driver."""
    names = combined_names(wanted_by(config), named)
    memory = [f"the memory in {MEMORY_FILE}"] if (repo.checkout / MEMORY_FILE).exists() else []
    return ", ".join([*(f"the toolkit {name}" for name in names), *memory])
