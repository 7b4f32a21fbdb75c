"""The configuration in force: the environment, over the team's file, over the user's."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.core.errors import HarnessError
from harness.core.files import user_config_dir
from harness.core.model import Mode, Sandbox
from harness.core.secrets import withhold
from harness.project.repository import Repository
from harness.project.settings import (
    AgentSettings,
    DriverSettings,
    GitHubSettings,
    HostSettings,
    NotifySettings,
    SecretSource,
    Settings,
    StrictSettings,
    read_settings,
    validate,
)
from harness.project.trust import needing_trust, not_accepted

TEAM_FILE = ".harness/config.toml"
_SENT_TO_HOSTS = {"check", "teardown", "approvals", "branch_prefix", "max_file_mb", "keep_ignored_mb"}

_VARIABLES = {
    "GZ_IA_DRIVER": ("driver",),
    "GZ_IA_MODE": ("mode",),
    "GZ_IA_SANDBOX": ("sandbox",),
    "GZ_IA_AGENT_BASE_URL": ("agent", "base_url"),
    "GZ_IA_AGENT_MODEL": ("agent", "model"),
    "GITHUB_API_URL": ("github", "api_url"),
}


@dataclass(frozen=True)
class Config:
    """A value that waits for `gz-ia trust` is left out of `_settings`, so it cannot take effect.

    Read such a key through `_trusted`, which refuses instead of going on with the user's own value.
    """

    _settings: Settings
    risky: dict[str, Any]
    """The keys of the team's file that need trust, with their values."""
    untrusted: frozenset[str]
    """The keys of `risky` that the human has not accepted with their present value."""
    _users: dict[str, Any]
    """The keys of the user's own file."""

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
    def strict(self) -> StrictSettings:
        self._trusted("strict.read")
        return self._trusted("strict.env").strict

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
    def teardown(self) -> list[str]:
        return self._trusted("teardown").teardown

    @property
    def has_teardown(self) -> bool:
        """Also one that waits for trust."""
        return bool(self._settings.teardown) or "teardown" in self.untrusted

    @property
    def toolkits(self) -> list[str]:
        """The user's, then the team's."""
        return list(dict.fromkeys([*self._users.get("toolkits", []), *self._trusted("toolkits").toolkits]))

    @property
    def max_running(self) -> int:
        return self._settings.max_running

    @property
    def spare(self) -> int:
        return self._settings.spare

    @property
    def max_file_bytes(self) -> int:
        return int(self._settings.max_file_mb * 2**20)

    @property
    def keep_ignored_bytes(self) -> int:
        return int(self._settings.keep_ignored_mb * 2**20)

    @property
    def keep_removed_seconds(self) -> float:
        return self._settings.keep_removed_days * 86400

    def rules(self, effect: Literal["allow", "deny"]) -> dict[Literal["user", "team"], list[str]]:
        """The approval rules of each file, less those that wait for trust."""
        users = self._users.get(f"approvals.{effect}", [])
        return {"user": users, "team": getattr(self._settings.approvals, effect)[len(users) :]}

    @property
    def driver_names(self) -> list[str]:
        """Also those that wait for trust, so that naming one tells the human what to do."""
        teams = [key.removeprefix("drivers.") for key in self.risky if key.startswith("drivers.")]
        return list(dict.fromkeys([*self._settings.drivers, *teams]))

    def driver_settings(self, name: str) -> DriverSettings:
        return self._trusted(f"drivers.{name}").drivers[name]

    @property
    def agent(self) -> AgentSettings:
        return self._settings.agent

    @property
    def github(self) -> GitHubSettings:
        return self._settings.github

    @property
    def notify(self) -> NotifySettings:
        return self._settings.notify

    @property
    def secrets(self) -> dict[str, SecretSource]:
        return self._settings.secrets

    @property
    def hosts(self) -> dict[str, HostSettings]:
        return self._settings.hosts

    def for_a_host(self, drivers: Sequence[str]) -> dict[str, Any]:
        """The settings that a run needs. `max_running` is the host's own, and personal tables stay here."""
        return {
            "setup": self.setup,
            "sandbox": self.sandbox,
            "strict": self.strict.model_dump(),
            "drivers": {
                name: self.driver_settings(name).model_dump() for name in drivers if name in self.driver_names
            },
            **self._settings.model_dump(include=_SENT_TO_HOSTS),
        }


_pinned: ContextVar[Config | None] = ContextVar("config", default=None)


@contextmanager
def pinned_config(config: Config) -> Iterator[None]:
    """Have `load_config` answer with this, whatever the checkout's file says by now."""
    token = _pinned.set(config)
    try:
        yield
    finally:
        _pinned.reset(token)


def load_config(repo: Repository | None) -> Config:
    if repo and (pinned := _pinned.get()):
        return pinned
    user = _by_key(read_settings(user_config_dir() / "config.toml", personal=True))
    team = _by_key(read_settings(repo.checkout / TEAM_FILE, personal=False)) if repo else {}
    risky = needing_trust(repo, team, user) if repo else {}
    untrusted = not_accepted(repo, risky) if repo and risky else set()

    values = _merge(user, {key: value for key, value in team.items() if key not in untrusted})
    for variable, (key, *inner) in _VARIABLES.items():
        if text := os.environ.get(variable):
            values[key] = {**values.get(key, {}), inner[0]: text} if inner else text
            validate({key: values[key]}, f"the variable {variable}")
            untrusted.discard(key)
    settings = Settings.model_validate(values) if values else Settings.model_construct()
    for name, source in settings.secrets.items():
        if source.env:
            withhold(name, source.env)
    return Config(settings, risky, frozenset(untrusted), user)


def _by_key(values: dict[str, Any]) -> dict[str, Any]:
    """Give each part of a table a key of its own, `table.part`, so that it is trusted and merged alone."""
    keys: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            keys |= {f"{name}.{part}": inner for part, inner in value.items()}
        else:
            keys[name] = value
    return keys


def _merge(user: dict[str, Any], team: dict[str, Any]) -> dict[str, Any]:
    """Back to tables. The team's value replaces the user's, except that a list in a table adds to it."""
    values: dict[str, Any] = {}
    for key, value in (*user.items(), *team.items()):
        name, dot, part = key.partition(".")
        if dot:
            table = values.setdefault(name, {})
            table[part] = table.get(part, []) + value if isinstance(value, list) else value
        else:
            values[name] = value
    return values
