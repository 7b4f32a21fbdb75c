"""What the entries of servers and commands have in common: `${NAME}`, paths, and one name each."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from harness.core.errors import InputError, listing
from harness.core.model import Model
from harness.project.settings import no_nul
from harness.toolkits.folder import MANIFEST, Toolkit

CALL_SECONDS = 300.0
LONGEST_NAME = 64 - len("mcp__gz__")  # what models allow a tool, less what agents put before it

WORKTREE_NAMES = ("GZ_IA_WORKTREE", "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR", "PWD")
TOOLKIT_NAMES = ("GZ_IA_TOOLKIT", "CLAUDE_PLUGIN_ROOT")
_NO_SECRETS = (*WORKTREE_NAMES, "GZ_IA_SESSION", "GZ_IA_PORT", "HOME", "userHome", "USER", "PATH", "TMPDIR")
_REFERENCE = re.compile(r"\$\{(?:env:|input:)?([A-Za-z_][\w.-]*)(?::-([^}]*))?\}")


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text), AfterValidator(no_nul)]
Variables = dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Text]
Seconds = Annotated[float, Field(gt=0, lt=10**7)]


class Fields(Model):
    """An entry as it is written. Other programs read these files too, so unknown keys are no error."""

    model_config = ConfigDict(extra="ignore")

    env: Variables = {}

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            raise ValueError("it should be an object")
        return {key: value for key, value in entry.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """Its texts still hold the `${NAME}` of each secret, and of what only a run knows."""

    name: str
    toolkit: Toolkit = field(compare=False)
    argv: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    timeout: float = CALL_SECONDS
    uses_shell: bool = False
    """Whether `argv` holds a script, where `${NAME}` is for the shell to expand."""

    @property
    def secrets(self) -> dict[str, bool]:
        """Each secret that it names, and whether it is required, which it is unless it has a default."""
        return secrets_in(self.env.values())


F = TypeVar("F", bound=Fields)
E = TypeVar("E", bound=Entry)


def checked(model: type[F], entry: Any, toolkit: Toolkit, file: str, name: str) -> F:
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        key = [part for part in problem["loc"][:2] if isinstance(part, str)]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise toolkit.error(file, [name, *key], ": ".join(filter(None, [name, *key, reason]))) from error


def secrets_in(texts: Iterable[str]) -> dict[str, bool]:
    found: dict[str, bool] = {}
    for match in (match for text in texts for match in _REFERENCE.finditer(text)):
        if match[1] not in _NO_SECRETS:
            found[match[1]] = found.get(match[1]) or match[2] is None
    return found


def expand(text: str, values: Mapping[str, str], *, defaults: bool = True) -> str:
    """In one pass, so that nothing in a value is expanded. An unknown name stays as it is written."""

    def value(match: re.Match[str]) -> str:
        return values.get(match[1], match[2] if defaults and match[2] is not None else match[0])

    return _REFERENCE.sub(value, text)


def shared_env(toolkit: Toolkit) -> dict[str, str]:
    """The manifest's `env`, which all of the toolkit's programs get. An empty value asks for a secret."""
    env = checked(Fields, toolkit.manifest, toolkit, MANIFEST, "").env
    folder = dict.fromkeys(TOOLKIT_NAMES, str(toolkit.folder))
    return {name: expand(text, folder, defaults=False) or f"${{{name}:-}}" for name, text in env.items()}


def filled(text: str, toolkit: Toolkit) -> str:
    """With the names that the toolkit itself defines filled in."""
    known = {
        name: value for name, value in shared_env(toolkit).items() if toolkit.manifest["env"][name] != ""
    }
    return expand(text, known | dict.fromkeys(TOOLKIT_NAMES, str(toolkit.folder)), defaults=False)


def program_env(toolkit: Toolkit, own: Mapping[str, str]) -> dict[str, str]:
    env = shared_env(toolkit) | {name: filled(text, toolkit) for name, text in own.items()}
    return {name: in_toolkit(text, toolkit) if is_dotted(text) else text for name, text in env.items()}


def is_dotted(word: str) -> bool:
    return word.partition("/")[0] in (".", "..")


def in_toolkit(path: str, toolkit: Toolkit) -> str:
    if path.startswith("${"):  # such as the worktree, which only a run knows
        return path
    return os.path.normpath(toolkit.folder / os.path.expanduser(path))


def toolkit_file(word: str, toolkit: Toolkit) -> Path | None:
    """The toolkit's file that a relative path names, from the toolkit or from the root of its repository."""
    inside = word.partition(f"toolkits/{toolkit.name}/")[2] or word
    found = not os.path.isabs(word) and os.path.isfile(path := in_toolkit(inside, toolkit))
    return Path(path) if found else None


def tool_name(text: str) -> str:
    """In the characters that every model accepts."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text.strip())


def distinct(entries: Iterable[E], kind: str) -> list[E]:
    """Each name once. Two that differ under one name are an error."""
    found: dict[str, E] = {}
    for entry in entries:
        if (first := found.setdefault(entry.name, entry)) != entry:
            folders = dict.fromkeys(f"{each.toolkit.name}: {each.toolkit.folder}" for each in (first, entry))
            message = listing(f"the {kind} {entry.name} is defined twice, in different ways:", folders)
            raise InputError("toolkit_clash", message, "rename one, or leave one of the toolkits out")
    return list(found.values())
