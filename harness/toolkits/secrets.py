"""Fetch the secrets that a run's toolkits name. Their values are held in memory only."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.core.errors import HarnessError, InputError, suggest
from harness.core.files import user_config_dir
from harness.core.secrets import SHORTEST, mask, register, register_url_passwords
from harness.core.text import decode, one_line
from harness.project.settings import SecretSource
from harness.toolkits.entries import Entry, secrets_in

COMMAND_SECONDS = 60

_values: dict[str, str] = {}
_handed_over: set[str] = set()


def fetch_secrets(sources: Mapping[str, SecretSource], entries: Iterable[Entry]) -> list[str]:
    """Refuse if one is missing. Returns notices. Call it in the foreground: a store may prompt."""
    wanted, notices = dict[str, Entry](), []
    for entry in entries:
        _check_references(entry, sources)
        for name, required in entry.secrets.items():
            source = sources.get(name)
            if required or name in _handed_over or (source and (source.command or _in_variable(source))):
                wanted.setdefault(name, entry)
            else:
                _values.pop(name, None)
                if not source and os.environ.get(name):
                    notices.append(f"{_user(entry)} is not given your {name}: list it under [secrets]")
    fetched = {name: _fetch(name, sources[name], wanted[name]) for name in wanted if name not in _handed_over}
    _values.update(fetched)
    return notices + [
        f"the secret {name} has under {SHORTEST} characters, which is too short to mask"
        for name, value in fetched.items()
        if len(value.strip()) < SHORTEST
    ]


def held_secrets() -> dict[str, str]:
    """What this process has fetched, or was handed. Pass it on only through a pipe or a socket."""
    return dict(_values)


def adopt_secrets(values: Mapping[str, str]) -> None:
    """In a detached process, which could neither unlock a store nor see the variables."""
    _values.update(values)
    _handed_over.update(values)
    for name, value in values.items():
        _hide(name, value)


def _hide(name: str, value: str) -> None:
    register(name, value)
    register_url_passwords(name, value)


def _in_variable(source: SecretSource) -> str:
    return os.environ.get(source.env or "", "").strip()


def _user(entry: Entry) -> str:
    return f"{entry.name} of the toolkit {entry.toolkit.name}"


def _check_references(entry: Entry, sources: Mapping[str, SecretSource]) -> None:
    """All of these are checked before any store is asked."""
    for name, required in secrets_in([*entry.argv, entry.cwd or ""]).items():
        if name in entry.secrets and (required or name in sources) and not entry.uses_shell:
            raise InputError(
                "toolkit",
                f"{_user(entry)} has the secret {name} on its command line, where any user could read it",
                f'give it in the entry\'s env: "env": {{"{name}": "${{{name}}}"}}',
                "if the program expands ${…} itself, give that variable another name than the secret's",
                "if it is no secret, write its value there, or in the env of toolkit.json",
            )
    for name, required in entry.secrets.items():
        if required and name not in sources and name not in _handed_over:
            raise HarnessError(
                "missing_secret",
                f"{_user(entry)} needs the secret {name}, which your configuration does not have",
                *suggest(name, sources),
                f"say where it is, under [secrets] in {user_config_dir() / 'config.toml'}:",
                f'{name} = {{ env = "{name}" }}, or {name} = {{ command = ["op", "read", "op://…"] }}',
                secret=name,
            )


def _fetch(name: str, source: SecretSource, entry: Entry) -> str:
    try:
        if not (value := _printed_by(source.command) if source.command else _in_variable(source)):
            raise ValueError(f"the variable {source.env} is not set, or is empty")
    except ValueError as error:
        hint = "unlock its store, or try that command yourself" if source.command else f"export {source.env}"
        message = f"{_user(entry)} needs the secret {name}, but {error}"
        raise HarnessError("missing_secret", message, hint, "see: gz-ia secret list", secret=name) from None
    _hide(name, value)
    return value


def _printed_by(command: list[str]) -> str:
    """No error quotes stdout, which may hold the secret. It runs in HOME, away from any project's files."""
    program = command[0]
    try:
        done = subprocess.run(
            [os.path.expanduser(word) for word in command],
            cwd=Path.home(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMMAND_SECONDS,
        )
        value = decode(done.stdout, program).rstrip("\n")
    except OSError as error:
        raise ValueError(f"{program} could not be started: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise ValueError(f"{program} did not answer within {COMMAND_SECONDS} s") from None
    except InputError:
        raise ValueError(f"what {program} printed is not text") from None
    if done.returncode:
        register("secret", value)
        said = one_line(mask(done.stderr.decode(errors="replace")), 200)
        raise ValueError(f"{program} exited with {done.returncode}{said and ': '}{said}")
    if not value.strip():
        raise ValueError(f"{program} printed nothing")
    return value
