"""The drivers, and what this machine has of each. For `driver list`, `doctor` and the dashboard."""

import os
from concurrent.futures import ThreadPoolExecutor

from drivers import MODES, Unsupported
from drivers.versions import is_older
from harness.core.errors import HarnessError
from harness.core.model import Mode, Model
from harness.core.secrets import without_secrets
from harness.project.config import Config, load_config
from harness.project.repository import Repository
from harness.runs.catalog import all_driver_names, find_driver, first_installed, is_installed


class DriverReport(Model):
    name: str
    default: bool = False
    configured: bool = False
    """It comes from a `[drivers.NAME]` table."""
    program: str | None = None
    installed: bool = False
    version: str | None = None
    verified: bool = False
    """Whether it has been tested against the real agent."""
    modes: dict[Mode, str | None] = dict.fromkeys(MODES)
    """How each mode is enforced. None where it is refused."""
    refusals: dict[Mode, str] = {}
    """Why a mode is refused, if the driver says."""
    problem: str | None = None
    """Why it cannot be used, if for any reason but not being installed."""
    hints: list[str] = []


def list_drivers(repo: Repository | None, *, versions: bool = True) -> list[DriverReport]:
    """`versions` starts each agent with `--version`, which can take seconds."""
    config = load_config(repo)
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda name: _report(config, name, versions), all_driver_names(config)))
    try:
        default = find_driver(config, config.driver) if config.driver else first_installed(config)
    except HarnessError:
        return reports
    return [report.model_copy(update={"default": report.name == default.name}) for report in reports]


def _report(config: Config, name: str, versions: bool) -> DriverReport:
    report = DriverReport(name=name, configured=name in config.driver_names)
    try:
        driver = find_driver(config, name)
    except HarnessError as error:
        report.problem, report.hints = error.message, error.hints
        return report
    report.program, report.installed, report.verified = driver.program, is_installed(driver), driver.verified
    report.modes = {mode: driver.modes.get(mode) for mode in MODES}
    report.refusals = dict(driver.refusals)
    if not report.installed:
        report.hints = list(filter(None, [driver.install_hint]))
    elif versions:
        try:
            report.version = driver.version(without_secrets(os.environ))
            driver.check_machine(without_secrets(os.environ))
        except Unsupported as error:
            report.problem, report.hints = str(error), list(error.hints)
        except Exception as error:  # one outside driver must not hide the others
            report.problem = f"its version could not be read: {error!r}"
        if report.version and driver.oldest and is_older(report.version, driver.oldest):
            report.problem = (
                f"{report.version} is too old: its modes are known to hold from {driver.oldest} on"
            )
            report.hints = [driver.upgrade_hint(os.environ)]
    return report
