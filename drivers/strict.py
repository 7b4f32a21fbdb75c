"""How a driver says what its agent needs in the strict sandbox, which starts out with nothing."""

import re
import subprocess
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from json import loads
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

GATEWAY = "http://127.0.0.1:3129"
PLACEHOLDER = "gz-ia-keeps-the-real-key-outside"
"""What the agent gets in place of its key. The gateway swaps it back, in the headers that carry a key."""

_STRING = r'("(?:[^"\\]|\\.)*")'


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What `Driver.needs` returns. The program itself is found on PATH, and needs no mention.

    Paths given as text are relative to the fresh home. It has no XDG_* variable, nor any that moves a folder.

        Needs(
            upstream=(url := env.get("ACME_BASE_URL", "https://api.acme.example/v1")),
            key=env.get("ACME_API_KEY"),
            env={"ACME_BASE_URL": through_gateway(url), "ACME_API_KEY": PLACEHOLDER},
            settings=files_in(home / ".acme", ".acme", "settings.json", "skills"),
            variables=("ACME_MODEL",),
        )
    """

    upstream: str | None = None
    """The base URL that the agent would use by itself. Never take it, or the key, from the worktree."""
    key: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """More headers for the gateway to add, since the user's own may hold keys too."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables to set. They are in `Intent.env` when `plan` is called."""
    variables: tuple[str, ...] = ()
    """Patterns for the user's variables to pass on. Those named like a secret never are."""
    settings: Mapping[str, Path | dict[str, Any]] = field(default_factory=dict)
    """A file or a table is copied in without its keys. A folder is shown read-only."""
    unneeded_hosts: tuple[str, ...] = ()
    """Patterns for hosts that the agent tries by itself and can do without. Nobody is asked or told."""
    unneeded_once: tuple[str, ...] = ()
    """The same, for hosts that it tries once as it starts, and that its commands may really need."""


def through_gateway(upstream: str) -> str:
    """The base URL to give the agent in place of this one."""
    return GATEWAY + urlsplit(upstream).path.rstrip("/")


def files_in(source: Path, inside: str, *names: str) -> dict[str, Path | dict[str, Any]]:
    """For `Needs.settings`: these entries of the user's folder, which the agent will look for at `inside`."""
    return {f"{inside}/{name}": source / name for name in names}


def read_table(path: Path) -> dict[str, Any]:
    """A TOML or JSON file, comments allowed. It is empty if missing, and a ValueError if malformed."""
    data = path.read_bytes() if path.is_file() else b""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        if path.suffix == ".toml":
            return tomllib.loads(text)
        for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[]}])"):
            text = re.sub(f"{_STRING}|{extra}", lambda found: found[1] or "", text, flags=re.DOTALL)
        return dict(loads(text.strip() or "{}"))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from None


def key_from_command(command: str) -> str:
    """Run a command of the user's own settings that prints a key. It runs outside the sandbox."""
    try:
        return subprocess.check_output(
            command, shell=True, cwd="/", stdin=subprocess.DEVNULL, timeout=60, text=True
        ).strip()
    except subprocess.SubprocessError:
        raise ValueError("the command that prints the model's key failed") from None
