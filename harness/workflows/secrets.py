"""The user's secrets, by name and source. No value is fetched."""

import os
import shlex
from typing import Literal

from harness.core.files import user_config_dir
from harness.core.model import Model
from harness.core.secrets import mask
from harness.project.config import load_config


class SecretView(Model):
    name: str
    source: Literal["env", "command"]
    env: str | None
    command: list[str] | None
    set: bool | None

    @property
    def origin(self) -> str:
        return shlex.join(self.command) if self.command else f"{self.env}{'' if self.set else ' (not set)'}"


def list_secrets() -> list[SecretView]:
    return [
        SecretView(
            name=name,
            source="env" if source.env else "command",
            env=source.env,
            command=mask(source.command),
            set=bool(os.environ.get(source.env, "").strip()) if source.env else None,
        )
        for name, source in sorted(load_config(None).secrets.items())
    ]


def how_to_add() -> str:
    return f'add NAME = {{ env = "VAR" }} under [secrets] in {user_config_dir() / "config.toml"}'
