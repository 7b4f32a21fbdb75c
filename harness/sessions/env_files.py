"""Register the secrets in a session's `.env` files with the masker."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from harness.core import secrets
from harness.core.files import is_cache

_USUAL = (".env", ".env.local")  # `setup` or the agent may copy these without our knowing
ENV_FILE_NAME = r"(?!.*\.(example|sample|template|dist)$)(\.env([._-].*)?|.*\.env|\.envrc|\.dev\.vars)"
_LARGEST = 2**20
_SETTING_NAME = (
    r"(?i)(^|_)(NAME|TITLE|ENV|ENVIRONMENT|MODE|LEVEL|HOSTS?|HOSTNAME|DOMAIN|ORIGINS?|REGION|TZ|TIMEZONE|LANG|"
    r"LOCALE|USER|USERNAME|DB|DATABASE|BUCKET|MODEL|MODULE|APP|VERSION|DIR|PATH|FILE|DRIVER|OPTIONS|FROM)$"
)
_WORD = r"[A-Z]?[a-z]{1,15}\d?|[A-Z]{1,15}|\d{1,5}|[A-Za-z\d]{0,4}"


def register_env_files(folder: Path, copied: Sequence[str]) -> None:
    """`copied` are the files and folders that `.worktreeinclude` names."""
    for path in _env_files(folder, copied):
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= _LARGEST:  # reading a named pipe could block
                _register(path.read_text("utf-8", "replace"))


@cache
def register_when_needed(folder: Path, copied: tuple[str, ...], revision: object) -> None:
    """Once for each `revision`: an agent must not be able to hide a request by writing it to `.env` first."""
    secrets.before_masking(partial(register_env_files, folder, copied))


def _env_files(folder: Path, copied: Sequence[str]) -> Iterator[Path]:
    for entry in {*_USUAL, *copied}:
        path = folder / entry
        if re.fullmatch(ENV_FILE_NAME, path.name):
            yield path
        for parent, folders, names in os.walk(path):
            if is_cache(Path(parent)):
                folders.clear()
            else:
                yield from (Path(parent, name) for name in names if re.fullmatch(ENV_FILE_NAME, name))


def _register(text: str) -> None:
    from dotenv.parser import parse_stream  # unlike `dotenv_values`, it is silent and keeps repeated names

    commented_out = re.findall(r"(?m)^[ \t]*#+[ \t]*((?:export )?\w+=.*)", text)
    for part in (text, *commented_out):
        for name, value, *_ in parse_stream(io.StringIO(part)):
            if name and value:
                secrets.register_url_passwords(name, value)
                if secrets.has_secret_name(name) or not _is_setting(name, value):
                    secrets.register(name, value)


def _is_setting(name: str, value: str) -> bool:
    """Such as `development`, `us-east-1` or `http://localhost:3000`, which ordinary text has too."""
    words = re.split(r"[-_./:,~ ]", value)
    if not all(re.fullmatch(_WORD, word) for word in words):
        return False
    address = re.match(r"[\w+]+://|[.~]{0,2}/|([\w.-]+:\d+|[\d.]+)$", value)
    return len(words) == 1 or bool(address or re.search(_SETTING_NAME, name))
