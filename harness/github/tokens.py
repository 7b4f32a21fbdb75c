"""Which token a request to GitHub carries."""

import os
import subprocess
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from harness.core import secrets

GH_LOGIN = "gh's login"
_READ_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_SECONDS = 10


@dataclass(frozen=True)
class Token:
    source: str
    """For messages: the variable, or `GH_LOGIN`."""
    value: str = field(repr=False)


def write_token() -> Token | None:
    return _first_set(secrets.WRITE_TOKEN)


def read_token(api_url: str, *, human: bool) -> Token | None:
    """Only the `human`'s own command may use gh's login, which reaches all that their account does."""
    host = urlsplit(api_url).hostname or ""
    hosted = host == "api.github.com" or host.endswith(".ghe.com")
    token = _first_set(*(() if hosted else _ENTERPRISE_TOKENS), *_READ_TOKENS)
    if token or not human or "GZ_IA_SESSION" in os.environ:  # an agent can type our commands too
        return token
    return _gh_login(host.removeprefix("api.") if hosted else host)


def _first_set(*variables: str) -> Token | None:
    tokens = (Token(name, os.environ.get(name, "").strip()) for name in variables)
    return next((token for token in tokens if token.value), None)


def _gh_login(host: str) -> Token | None:
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        said = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GH_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):  # not installed, or not logged in there
        return None
    value = os.fsdecode(said.stdout).strip()
    secrets.register(GH_LOGIN, value)
    return Token(GH_LOGIN, value) if value else None
