"""The keys of a configuration file, and errors that name the file, the line and the key."""

import json
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, ConfigDict, Field, ValidationError, model_validator

from harness.core.errors import InputError, suggest
from harness.core.model import Mode, Model, Sandbox
from harness.core.text import decode

MODES = get_args(Mode)
LOCAL = "local"


def _http_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise ValueError("it should be a URL that starts with https:// or http://")
    return url.rstrip("/")


def no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it should hold no NUL character")
    return text


def _no_flag(text: str) -> str:
    if text.startswith("-"):
        raise ValueError("it should not start with a dash, which would make it a flag")
    return text


def _host_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", name, re.ASCII):
        raise ValueError("a host's name should be up to 40 letters, digits, dots, dashes and underscores")
    if name == LOCAL:
        raise ValueError(f"{LOCAL} means this machine, so a host needs another name")
    return name


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*\*?", name):
        raise ValueError("it should list names of variables, such as JAVA_HOME or AWS_*")
    return name


def _request_fields(options: dict[str, Any]) -> dict[str, Any]:
    for name in ("messages", "tools", "model", "stream"):
        if name in options:
            raise ValueError(f"it should not set {name}, which gz-ia decides")
    if not isinstance(options.get("provider", {}), dict):
        raise ValueError('its provider should be a table, such as { order = ["name"] }')
    try:
        json.dumps(options, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("it should hold only what JSON can: put a date, inf or nan in quotes") from None
    return options


def _rule(text: str, effect: str) -> str:
    from harness.rules.syntax import parse_deny_rule, parse_rule

    try:
        (parse_deny_rule if effect == "deny" else parse_rule)(text)
    except InputError as error:
        raise ValueError(f"{error.message} ({error.hints[0]})") from None
    return text


Url = Annotated[str, AfterValidator(_http_url)]
Text = Annotated[str, Field(min_length=1), AfterValidator(no_nul)]
Word = Annotated[Text, AfterValidator(_no_flag)]


class Table(Model):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class DriverSettings(Table):
    command: Annotated[list[str], Field(min_length=1)]
    prompt: list[str] = []
    model: list[str] = []
    modes: dict[Mode, list[str]] = {}
    acp: bool = False

    @model_validator(mode="after")
    def _one_way_to_prompt(self) -> "DriverSettings":
        if self.acp and self.prompt:
            raise ValueError("it should have no `prompt`, since acp = true sends that through the protocol")
        return self


class ApprovalSettings(Table):
    allow: list[Annotated[str, AfterValidator(lambda text: _rule(text, "allow"))]] = []
    deny: list[Annotated[str, AfterValidator(lambda text: _rule(text, "deny"))]] = []


class AgentSettings(Table):
    base_url: Url = "https://openrouter.ai/api/v1"
    model: Text | None = None
    options: Annotated[dict[str, Any], AfterValidator(_request_fields)] = {}


class GitHubSettings(Table):
    api_url: Url = "https://api.github.com"
    allow_writes: bool = False


class StrictSettings(Table):
    read: list[Text] = []
    env: list[Annotated[str, AfterValidator(_variable_name)]] = []


class NotifySettings(Table):
    desktop: bool = False
    command: Text | None = None


class SecretSource(Table):
    env: Text | None = None
    command: Annotated[list[Text], Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_reference(cls, source: Any) -> Any:
        if not isinstance(source, dict):
            raise ValueError('gz-ia stores no value: write { env = "VAR" } or { command = ["…"] }')
        if len(source) != 1:
            raise ValueError("it should have either env or command")
        return source


class KubernetesSettings(Table):
    image: Word
    context: Word | None = None
    namespace: Word | None = None
    cpu: Word = "1"
    memory: Word = "2Gi"
    secret: Word | None = None


class HostSettings(Table):
    ssh: Word | None = None
    image: Word | None = None
    kubernetes: KubernetesSettings | None = None
    engine: Literal["podman", "docker"] | None = None
    args: list[Text] = []
    program: Word = "gz-ia"
    env: list[Annotated[str, AfterValidator(_variable_name)]] = []
    include: list[Text] = []

    @model_validator(mode="after")
    def _one_kind(self) -> "HostSettings":
        if sum(kind is not None for kind in (self.ssh, self.image, self.kubernetes)) != 1:
            raise ValueError("it should have exactly one of ssh, image and kubernetes")
        if not self.image and (self.engine or self.args):
            raise ValueError("it should have engine and args only beside image")
        return self


class Settings(Table):
    driver: Text | None = None
    mode: Mode = "supervised"
    sandbox: Sandbox = "auto"
    worktrees: Text = ".harness/worktrees"
    branch_prefix: Annotated[str, AfterValidator(no_nul)] = "harness/"
    setup: list[Text] = []
    check: list[Text] = []
    teardown: list[Text] = []
    toolkits: list[Text] = []
    max_running: Annotated[int, Field(ge=1)] = 4
    spare: Annotated[int, Field(ge=0, le=32)] = 0
    max_file_mb: Annotated[float, Field(gt=0)] = 100
    keep_ignored_mb: Annotated[float, Field(ge=0)] = 25
    keep_removed_days: Annotated[float, Field(ge=0)] = 30
    approvals: ApprovalSettings = ApprovalSettings.model_construct()
    strict: StrictSettings = StrictSettings.model_construct()
    drivers: dict[str, DriverSettings] = {}
    agent: AgentSettings = AgentSettings.model_construct()
    github: GitHubSettings = GitHubSettings.model_construct()
    notify: NotifySettings = NotifySettings.model_construct()
    secrets: dict[str, SecretSource] = {}
    hosts: dict[Annotated[str, AfterValidator(_host_name)], HostSettings] = {}


# The tables that only the user's own file may have, and what they say.
_PERSONAL = {
    "agent": "where your keys are sent",
    "github": "where your keys are sent",
    "notify": "how you are notified",
    "secrets": "where your secrets come from",
    "hosts": "where your code and keys are sent",
}


def read_settings(path: Path, *, personal: bool) -> dict[str, Any]:
    """The valid keys that a file sets. Only a `personal` file may have the tables of `_PERSONAL`."""
    try:
        text = decode(path.read_bytes(), str(path))
        values = tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError("config", f"cannot read {path}: {error.strerror}", "fix or remove it") from error
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, error) from error
    for table in () if personal else _PERSONAL:
        if table in values:
            raise InputError(
                "config",
                f"{_place(path, text, (table,))}: a repository may not say {_PERSONAL[table]}",
                f"move [{table}] to ~/.config/gz-ia/config.toml",
            )
    if values:
        validate(values, path, text)
    return values


def validate(values: dict[str, Any], source: Path | str, text: str = "") -> None:
    try:
        Settings.model_validate(values)
    except ValidationError as error:
        # A mistyped key also makes the right one missing, and the typo is the more useful of the two.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = tuple(part for part in problem["loc"] if isinstance(part, str) and part != "[key]")
        place = _place(source, text, key)
        if problem["type"] == "extra_forbidden":
            known = _keys_beside(key)
            raise InputError(
                "config", f"{place}: unknown key", *suggest(key[-1], known), f"keys here: {', '.join(known)}"
            ) from error
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        hints = suggest(str(problem["input"]), MODES) if problem["type"] == "literal_error" else []
        if problem["type"] == "list_type":
            hints.append(f'write a list, such as: {key[-1]} = ["…"]')
        raise InputError("config", f"{place}: {reason}", *hints, f"correct it in {source}") from error


def _keys_beside(key: tuple[str, ...]) -> list[str]:
    tables: dict[str, type[Table]] = {
        "agent": AgentSettings,
        "approvals": ApprovalSettings,
        "github": GitHubSettings,
        "notify": NotifySettings,
        "strict": StrictSettings,
        "drivers": DriverSettings,
        "secrets": SecretSource,
        "hosts": KubernetesSettings if key[2:-1] == ("kubernetes",) else HostSettings,
    }
    return list((tables[key[0]] if len(key) > 1 else Settings).model_fields)


def _place(source: Path | str, text: str, key: tuple[str, ...]) -> str:
    """tomllib keeps no positions, so look for the line that spells the most of the key."""
    table: tuple[str, ...] = ()
    best, where = 0, ""
    for number, line in enumerate(text.split("\n"), 1):
        if match := re.match(r"\s*(\[+)?([\w.\"' -]+?)\s*[]=]", line):
            parts = tuple(part.strip(" \"'") for part in match[2].split("."))
            table, spelled = (parts, parts) if match[1] else (table, table + parts)
            depth = min(len(key), len(spelled))
            if depth > best and spelled[:depth] == key[:depth]:
                best, where = depth, f", line {number}"
    return f"{source}{where}: {'.'.join(key)}"


def _syntax_error(path: Path, text: str, error: tomllib.TOMLDecodeError) -> InputError:
    lines = text.rstrip("\n").split("\n")
    reason, _, position = str(error).rpartition(" (at ")
    match = re.search(r"line (\d+)", position)
    number = min(int(match[1]), len(lines)) if match else len(lines)
    line = lines[number - 1].strip()
    hint = 'the file is TOML, where text needs quotes: key = "value"'
    if any(quote in line for quote in "“”‘’"):
        hint = 'use straight quotes: "…"'
    elif unseen := next((c for c in lines[number - 1] if not c.isprintable() and c != "\t"), None):
        hint = f"the line holds an invisible character, U+{ord(unseen):04X}: type it again"
    return InputError("config", f"{path}, line {number}: {reason}\n  {line}", hint)
