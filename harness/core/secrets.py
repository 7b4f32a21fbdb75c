"""The one masker. It knows the environment's secrets, and any that this process has registered."""

import json
import os
import re
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

WRITE_TOKEN = "GZ_IA_GITHUB_WRITE_TOKEN"
"""The variable that nothing but gz-ia itself may see."""

SHORTEST = 8  # shorter values are flags and counts, and masking them would garble ordinary text

_SECRET_NAME = r"(?i)TOKEN|SECRET|PASSW(OR)?D|CREDENTIAL|API_?KEY|(^|_)(KEY|PAT|PASS|AUTH)$"
_URL_PASSWORDS = (
    r"://[^\s:/@]*(:)([^\s/]+|(?!\d+/)[^\s@]+)(@)",  # people leave @ and / unescaped
    r"(//)([\w-]{16,})(@)",  # a token in place of the user
    r"(?i)[?&;]((?:password|pwd|\w*token|\w*secret|api_?key)=)([^\s&;]+)()",
)
# Usual passwords of local set-ups. They are also ordinary words, so they are not masked everywhere.
_COMMON = (
    "password",
    "postgres",
    "postgresql",
    "rabbitmq",
    "changeme",
    "development",
    "localhost",
    "disabled",
)

T = TypeVar("T")

_registered: dict[str, str] = {}  # each text to hide, and what replaces it
_withheld = {WRITE_TOKEN}
_pending: list[Callable[[], None]] = []
_lock = threading.RLock()


def mask(value: T) -> T:
    """A string or any JSON value, with each secret replaced by its name."""
    with _lock:
        while _pending:
            _pending.pop()()
        replacements = _in_environment(tuple(os.environ.items())) | _registered
    return _replace(value, replacements)


def mask_only(value: T, secrets: Mapping[str, str]) -> T:
    """Mask only the given secrets (name to value), and leave all other text exactly as it is."""
    hidden: dict[str, str] = {}
    for name, secret in secrets.items():
        hidden |= _url_passwords(name, secret) | _spellings(name, secret)
    return _replace(value, hidden)


def register(name: str, secret: str) -> None:
    """Mask this value from now on, in this process."""
    with _lock:
        _registered.update(_spellings(name, secret))


def register_url_passwords(name: str, text: str) -> None:
    with _lock:
        _registered.update(_url_passwords(name, text))


def withhold(name: str, variable: str) -> None:
    """This variable is the source of the secret `name`: mask its value, and hand it to no program."""
    register(name, os.environ.get(variable, ""))
    _withheld.add(variable)


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    """For an agent, for commands that run its code, and for processes whose environment it could read."""
    return {name: value for name, value in env.items() if name not in _withheld}


def before_masking(registration: Callable[[], None]) -> None:
    """Put off a costly registration, so that a command which masks nothing does not pay for it."""
    with _lock:
        _pending.append(registration)


def has_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name))


def without_credentials(text: str) -> str:
    """Drop `user:password@` from each URL, for passwords that were never registered."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


@lru_cache(maxsize=1)
def _in_environment(variables: tuple[tuple[str, str], ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in variables:
        found |= _url_passwords(name, value)
    for name, value in variables:
        if has_secret_name(name):
            found |= _spellings(name, value)
    return found


def _spellings(name: str, secret: str) -> dict[str, str]:
    """The ways in which a program may print a secret."""
    secret, label = secret.strip(), _label(name)
    if not _is_distinctive(secret):
        if not secret or not re.search(r"(?i)PASS|SECRET", name):
            return {}
        starts = (f"{name}={mark}" for mark in ("", '"', "'"))
        return {start + secret: start + label for start in starts}
    lines = [line.strip() for line in secret.split("\n")]  # output is often masked line by line
    in_json = json.dumps(secret, ensure_ascii=False)[1:-1]
    as_go_writes = re.sub("[&<>]", lambda mark: f"\\u{ord(mark[0]):04x}", in_json)
    texts = [secret, json.dumps(secret)[1:-1], in_json, as_go_writes, in_json.replace("/", "\\/")]
    texts += [quote(secret, safe, errors="surrogateescape") for safe in ("", "/")]
    texts += [line for line in lines if _is_distinctive(line) and not line.startswith("-----")]
    return dict.fromkeys(texts, label)


def _url_passwords(name: str, text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pattern in _URL_PASSWORDS if "://" in text else ():
        for before, password, after in re.findall(pattern, text):
            if re.fullmatch(r"\$\{\w+\}|\$[A-Z_]+", password):  # only the name of another variable
                continue
            found[before + password + after] = before + _label(name) + after
            for spelling in filter(_is_distinctive, (password, unquote(password))):
                found |= _spellings(name, spelling)
    return found


def _is_distinctive(secret: str) -> bool:
    """Whether it is safe to mask everywhere. If not, it is masked only in its URL or after `NAME=`."""
    return len(secret) >= SHORTEST and secret.lower() not in _COMMON


def _label(name: str) -> str:
    return f"[masked {name}]"


def _replace(value: T, replacements: dict[str, str]) -> T:
    pairs = sorted(replacements.items(), key=lambda pair: -len(pair[0]))  # one secret may contain another

    def replaced(item: Any) -> Any:
        if isinstance(item, str):
            for secret, label in pairs:
                item = item.replace(secret, label)
        elif isinstance(item, dict):
            return {replaced(key): replaced(inner) for key, inner in item.items()}
        elif isinstance(item, list | tuple):
            return [replaced(inner) for inner in item]
        return item

    return cast(T, replaced(value)) if pairs else value
