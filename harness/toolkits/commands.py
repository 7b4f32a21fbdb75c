"""A toolkit's commands: those of `tools.json`, and each script in `tools/`."""

import codecs
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, Field, model_validator

from harness.rules.shell import replace_words
from harness.toolkits.entries import (
    CALL_SECONDS,
    LONGEST_NAME,
    Entry,
    Fields,
    Seconds,
    Text,
    checked,
    distinct,
    filled,
    in_toolkit,
    program_env,
    tool_name,
    toolkit_file,
)
from harness.toolkits.folder import Toolkit
from harness.toolkits.servers import read_servers

COMMANDS_FILE = "tools.json"

_INTERPRETERS = {".sh": "sh", ".bash": "bash", ".py": "python3", ".js": "node", ".mjs": "node"}


class _CommandFields(Fields):
    name: Text = Field(min_length=1, max_length=LONGEST_NAME)
    description: str = ""
    command: Text = ""
    script_path: Text = ""
    input_schema: dict[str, Any] = Field(default={}, validation_alias=AliasChoices("schema", "inputSchema"))
    read_only: bool = Field(default=False, validation_alias=AliasChoices("read_only", "readOnly"))
    tool_timeout_sec: Seconds = CALL_SECONDS

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.name.strip() and (self.command.strip() or self.script_path.strip())):
            raise ValueError("it should have a name, and a command or a script_path")
        if self.input_schema.get("type", "object") != "object":
            raise ValueError('the type of its schema should be "object"')
        return self


@dataclass(frozen=True, kw_only=True)
class Command(Entry):
    description: str
    schema: Mapping[str, Any]
    read_only: bool

    @property
    def target(self) -> str:
        """What it runs, for a human."""
        return self.argv[2] if self.uses_shell else shlex.join(self.argv)


def read_commands(toolkits: Sequence[Toolkit]) -> list[Command]:
    """The commands of these toolkits, whose manifests have been read."""
    return distinct((command for toolkit in toolkits for command in _commands(toolkit)), "command")


def _commands(toolkit: Toolkit) -> Iterator[Command]:
    entries = toolkit.read_json(COMMANDS_FILE) or []
    if isinstance(entries, dict):
        entries = entries.get("tools")
    if not isinstance(entries, list):
        example = 'such as: [{"name": "lint", "description": "…", "command": "ruff check ."}]'
        raise toolkit.error(COMMANDS_FILE, "", "it should be a list", example)
    declared = []
    for number, entry in enumerate(entries, 1):
        name = str((isinstance(entry, dict) and entry.get("name")) or f"entry {number}")
        declared.append(_command(toolkit, checked(_CommandFields, entry, toolkit, COMMANDS_FILE, name)))
    yield from declared
    names = {command.name for command in declared}
    used = " ".join(word for each in (*declared, *read_servers([toolkit])) for word in each.argv)
    for path in sorted(toolkit.folder.glob("tools/[!._]*")):
        name = tool_name(path.stem)[:LONGEST_NAME]
        runs = path.is_file() and (_interpreter(path) or os.access(path, os.X_OK))
        is_used = re.search(rf"/tools/{re.escape(path.name)}(?![\w.-])", used)
        if runs and name not in names and not is_used and not path.name.endswith("~"):
            yield _command(toolkit, _CommandFields(name=name, script_path=str(path)))


def _command(toolkit: Toolkit, fields: _CommandFields) -> Command:
    if script := filled(fields.script_path.strip(), toolkit):
        path = toolkit_file(script, toolkit) or Path(in_toolkit(script, toolkit))
        argv, shown = (*_interpreter(path), str(path)), path.name
    else:
        argv = ("/bin/sh", "-c", replace_words(shown := fields.command, lambda word: _file(word, toolkit)))
    return Command(
        name=tool_name(fields.name),
        toolkit=toolkit,
        argv=argv,
        uses_shell=not script,
        env=program_env(toolkit, fields.env),
        timeout=fields.tool_timeout_sec,
        description=fields.description.strip() or f"Runs {shown}",
        # The Go gz-ia writes `kind` where JSON Schema has `type`.
        schema={key: value for key, value in fields.input_schema.items() if key != "kind"},
        read_only=fields.read_only,
    )


def _file(word: str, toolkit: Toolkit) -> str | None:
    """A word that names a file of the toolkit means that file. A plain `README.md` is the project's."""
    path = None if word.endswith(".md") and "/" not in word else toolkit_file(word, toolkit)
    return shlex.quote(str(path)) if path else None


def _interpreter(script: Path) -> list[str]:
    """Read here, since the system takes no `#!` after a BOM, before a CR, or in a file that lost its mode."""
    with suppress(OSError), script.open("rb") as file:
        if (line := file.readline(200).removeprefix(codecs.BOM_UTF8)).startswith(b"#!"):
            return os.fsdecode(line[2:]).strip().split(maxsplit=1)
    return _INTERPRETERS.get(script.suffix, "").split()
