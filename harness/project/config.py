"""The configuration in force: the environment, over the team's file, over the user's."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import user_config_dir, write_atomically
from harness.core.model import Mode, Sandbox
from harness.project.repository import Repository
from harness.project.settings import (
    MODES,
    AgentSettings,
    DriverSettings,
    GitHubSettings,
    Settings,
    read_settings,
    validate,
)

TEAM_FILE = ".harness/config.toml"

_VARIABLES = {
    "GZ_IA_DRIVER": ("driver",),
    "GZ_IA_MODE": ("mode",),
    "GZ_IA_SANDBOX": ("sandbox",),
    "GZ_IA_AGENT_BASE_URL": ("agent", "base_url"),
    "GZ_IA_AGENT_MODEL": ("agent", "model"),
    "GITHUB_API_URL": ("github", "api_url"),
}
_STRICTEST_FIRST = {"mode": MODES, "sandbox": ("repo", "auto", "off")}


@dataclass(frozen=True)
class Config:
    """Reading a value that awaits `gz-ia trust` raises, so none can take effect by oversight."""

    _settings: Settings
    risky: dict[str, Any]
    """What the team's file sets that runs a command, picks an outside path or loosens a mode."""
    untrusted: frozenset[str]
    """The keys of `risky` that the human has not accepted with their present value."""

    def _trusted(self, key: str) -> Settings:
        if key in self.untrusted:
            raise HarnessError(
                "untrusted",
                f"{TEAM_FILE} sets {key} = {json.dumps(self.risky[key])}, which you have not trusted",
                "read it and accept it: gz-ia trust",
            )
        return self._settings

    @property
    def driver(self) -> str | None:
        return self._settings.driver

    @property
    def mode(self) -> Mode:
        return self._trusted("mode").mode

    @property
    def sandbox(self) -> Sandbox:
        return self._trusted("sandbox").sandbox

    @property
    def worktrees(self) -> Path:
        """Absolute, or relative to the checkout."""
        return Path(os.path.expanduser(self._trusted("worktrees").worktrees))

    @property
    def branch_prefix(self) -> str:
        return self._settings.branch_prefix

    @property
    def setup(self) -> list[str]:
        return self._trusted("setup").setup

    @property
    def check(self) -> list[str]:
        return self._trusted("check").check

    @property
    def max_file_bytes(self) -> int:
        return int(self._settings.max_file_mb * 2**20)

    @property
    def keep_ignored_bytes(self) -> int:
        return int(self._settings.keep_ignored_mb * 2**20)

    @property
    def keep_removed_seconds(self) -> float:
        return self._settings.keep_removed_days * 86400

    @property
    def driver_names(self) -> list[str]:
        return list(self._settings.drivers)

    def driver_settings(self, name: str) -> DriverSettings:
        return self._trusted(f"drivers.{name}").drivers[name]

    @property
    def agent(self) -> AgentSettings:
        return self._settings.agent

    @property
    def github(self) -> GitHubSettings:
        return self._settings.github


def load_config(repo: Repository | None) -> Config:
    user = read_settings(user_config_dir() / "config.toml", personal=True)
    team = read_settings(repo.checkout / TEAM_FILE, personal=False) if repo else {}
    risky = _risky(repo, team, user) if repo and team else {}
    accepted = _accepted(repo) if repo and risky else {}
    untrusted = {key for key, value in risky.items() if accepted.get(key) != value}

    values = {**user, **team}
    if "drivers" in user and "drivers" in team:
        values["drivers"] = {**user["drivers"], **team["drivers"]}
    for variable, (key, *inner) in _VARIABLES.items():
        if text := os.environ.get(variable):
            values[key] = {**values.get(key, {}), inner[0]: text} if inner else text
            validate({key: values[key]}, f"the variable {variable}")
            untrusted.discard(key)
    settings = Settings.model_validate(values) if values else Settings.model_construct()
    return Config(settings, risky, frozenset(untrusted))


def trust(repo: Repository, shown: dict[str, Any]) -> None:
    """Accept exactly the values that the human was shown."""
    repo.require_human("trust the configuration")
    write_atomically(repo.state / ".trusted.json", json.dumps(shown, indent=1))


def _accepted(repo: Repository) -> dict[str, Any]:
    try:
        return dict(json.loads((repo.state / ".trusted.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _risky(repo: Repository, team: dict[str, Any], user: dict[str, Any]) -> dict[str, Any]:
    risky = {key: team[key] for key in ("setup", "check") if team.get(key)}
    risky |= {f"drivers.{name}": table for name, table in team.get("drivers", {}).items()}
    for key, order in _STRICTEST_FIRST.items():
        if key in team and order.index(team[key]) > order.index(user.get(key, order[1])):
            risky[key] = team[key]
    if "worktrees" in team:
        folder = (repo.checkout / os.path.expanduser(team["worktrees"])).resolve()
        if not folder.is_relative_to(repo.checkout) or folder.is_relative_to(repo.common_dir):
            risky["worktrees"] = team["worktrees"]
    return risky
