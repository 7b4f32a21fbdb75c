"""Whether a live run can really be switched to another mode."""

from dataclasses import replace

from drivers import Driver, Intent, Unsupported
from harness.core.errors import HarnessError
from harness.core.model import Mode


def require_able(driver: Driver, session: str, current: Mode, mode: Mode, *, sandboxed: bool) -> None:
    if "readonly" in (current, mode):
        raise cannot_switch(session, mode, "readonly is set up as the agent starts")
    if not driver.switches_mode or mode not in driver.modes:
        raise cannot_switch(session, mode, f"the driver {driver.name} cannot change the mode of a live run")
    if mode in driver.sandbox_modes and not sandboxed:
        raise cannot_switch(session, mode, f"{driver.name} needs the sandbox for that, and this run has none")


def require_switchable(driver: Driver, intent: Intent, mode: Mode) -> None:
    """Only the supervisor knows the agent's arguments, which may have taken its questions away."""
    require_able(driver, intent.session, intent.mode, mode, sandboxed=intent.sandboxed)
    try:
        if intent.args:
            driver.check(replace(intent, mode=mode))
    except Unsupported as error:
        raise cannot_switch(intent.session, mode, str(error)) from error


def cannot_switch(session: str, mode: Mode, why: str) -> HarnessError:
    return HarnessError(
        "unsupported",
        f"the run of session {session} cannot be made {mode}: {why}; nothing was changed",
        f"end it and go on: gz-ia session stop {session}; gz-ia session resume {session} --mode {mode}",
    )
