"""A toolkit's MCP servers, from `.mcp.json` and `toolkit.json`, in the spellings of the usual agents."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, Self

from pydantic import AliasChoices, Field, field_validator, model_validator

from harness.toolkits.entries import (
    CALL_SECONDS,
    Entry,
    Fields,
    Seconds,
    Text,
    checked,
    distinct,
    filled,
    in_toolkit,
    is_dotted,
    program_env,
    secrets_in,
    shared_env,
    tool_name,
    toolkit_file,
)
from harness.toolkits.folder import MANIFEST, Toolkit

SERVERS_FILE = ".mcp.json"
START_SECONDS = 30.0

_TABLES = ("mcpServers", "mcp_servers", "servers")
_PACKAGE_MARKS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("npx", "npm", "pnpm", "yarn", "bun", "bunx"), ("package.json", "node_modules")),
    **dict.fromkeys(("uv", "poetry"), ("pyproject.toml",)),
}


def _spelled(default: Any, *names: str) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


class _ServerFields(Fields):
    type: Literal["stdio", "local", "http", "streamable-http", "streamableHttp", "remote", "sse"] = "stdio"
    command: Text = ""
    args: list[Text] = []
    cwd: Text = ""
    url: Text | None = _spelled(None, "url", "httpUrl", "serverUrl")
    headers: dict[str, Text] = _spelled({}, "headers", "http_headers")
    bearer_token_env_var: Text = ""
    enabled: bool = True
    disabled: bool = False
    tools: list[str] = _spelled(["*"], "tools", "enabled_tools", "includeTools")
    disabled_tools: list[str] = _spelled([], "disabled_tools", "disabledTools", "excludeTools")
    read_only: dict[str, bool] = _spelled({}, "read_only", "readOnly")
    startup_timeout_sec: Seconds = START_SECONDS
    tool_timeout_sec: Seconds = CALL_SECONDS

    @field_validator("read_only", mode="before")
    @classmethod
    def _as_patterns(cls, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            return {"*": False} | dict.fromkeys(value, True)
        return {"*": value} if isinstance(value, bool) else value

    @field_validator("url")
    @classmethod
    def _http(cls, url: str) -> str:
        if not re.fullmatch(r"|(https?://[^\s/]|\$\{)\S*", url := url.strip()):
            raise ValueError("it should start with https:// or http://")
        return url

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        self.command, self.enabled = self.command.strip(), self.enabled and not self.disabled
        if self.enabled and (bool(self.url) if self.command else self.url is None):
            raise ValueError("it should have either a command or a url")
        return self


@dataclass(frozen=True, kw_only=True)
class Server(Entry):
    """With neither `argv` nor `url` it is a placeholder, which its author left for the user to fill in."""

    url: str = ""
    sse: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    tools: Sequence[str] = ("*",)
    disabled_tools: Sequence[str] = ()
    read_only: Mapping[str, bool] = field(default_factory=dict)
    start_timeout: float = START_SECONDS

    @property
    def secrets(self) -> dict[str, bool]:
        # In an argument, one of its own variables is for the program to expand, as mcp-remote does.
        in_arguments = {
            name: needed for name, needed in secrets_in(self.argv).items() if name not in self.env
        }
        return in_arguments | secrets_in(
            [self.cwd or "", *self.env.values(), self.url, *self.headers.values()]
        )

    @property
    def target(self) -> str:
        """What it runs or connects to, for a human."""
        return shlex.join(self.argv) or self.url

    def offers(self, tool: str) -> bool:
        return _matches(tool, self.tools) and not _matches(tool, self.disabled_tools)

    def unmatched(self, tools: Sequence[str]) -> list[str]:
        """The entry's patterns that fit none of these tools. A typo there could leave a write unasked."""
        patterns = (*self.tools, *self.disabled_tools, *self.read_only)
        return [pattern for pattern in patterns if not any(fnmatchcase(tool, pattern) for tool in tools)]

    def only_reads(self, tool: str, *, marked: bool) -> bool:
        """The toolkit's longest pattern that fits decides, or else the server's own mark."""
        fitting = [pattern for pattern in self.read_only if fnmatchcase(tool, pattern)]
        return self.read_only[max(fitting, key=lambda p: (p == tool, len(p)))] if fitting else marked


def read_servers(toolkits: Sequence[Toolkit]) -> list[Server]:
    """The enabled servers of these toolkits, whose manifests have been read."""
    variables = (
        Entry(name=name, toolkit=toolkit, env={name: toolkit.manifest["env"][name]})
        for toolkit in toolkits
        for name in shared_env(toolkit)
    )
    distinct(variables, "variable")
    return distinct((server for toolkit in toolkits for server in _servers(toolkit)), "server")


def _matches(tool: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)


def _servers(toolkit: Toolkit) -> Iterator[Server]:
    for file, content in ((SERVERS_FILE, toolkit.read_json(SERVERS_FILE)), (MANIFEST, toolkit.manifest)):
        for name, entry in _entries(toolkit, file, {} if content is None else content):
            if (fields := checked(_ServerFields, entry, toolkit, file, name)).enabled:
                yield _server(toolkit, tool_name(name) or "server", fields)


def _entries(toolkit: Toolkit, file: str, content: Any) -> Iterator[tuple[str, Any]]:
    example = 'such as: {"mcpServers": {"docs": {"url": "https://…"}}}'
    if not isinstance(content, dict):
        raise toolkit.error(file, "", "it should be an object", example)
    tables = {key: content[key] or {} for key in _TABLES if key in content}
    if not tables and file == SERVERS_FILE:  # the table by itself
        tables[""] = {key: value for key, value in content.items() if key not in ("$schema", "inputs")}
    for key, table in tables.items():
        if not isinstance(table, dict):
            raise toolkit.error(file, key, f"{key} should be an object, with a key for each server", example)
        yield from ((name, entry) for name, entry in table.items() if not name.startswith(("//", "_comment")))


def _server(toolkit: Toolkit, name: str, fields: _ServerFields) -> Server:
    headers = {key.strip(): filled(text, toolkit) for key, text in fields.headers.items()}
    if fields.bearer_token_env_var:
        headers["Authorization"] = f"Bearer ${{{fields.bearer_token_env_var}}}"
    argv, cwd = _argv(toolkit, fields), filled(fields.cwd, toolkit)
    cwd = cwd or ("." if argv and _runs_own_package(toolkit, argv) else "")
    return Server(
        name=name,
        toolkit=toolkit,
        argv=argv,
        env=program_env(toolkit, fields.env) if argv else {},
        cwd=in_toolkit(cwd, toolkit) if cwd and argv else None,
        url=filled(fields.url or "", toolkit),
        sse=fields.type == "sse",
        headers=headers if fields.url else {},
        tools=fields.tools,
        disabled_tools=fields.disabled_tools,
        read_only=fields.read_only,
        timeout=fields.tool_timeout_sec,
        start_timeout=fields.startup_timeout_sec,
    )


def _runs_own_package(toolkit: Toolkit, argv: Sequence[str]) -> bool:
    """A package, unlike a script, is found only from the folder that the program starts in."""
    marks = _PACKAGE_MARKS.get(os.path.basename(argv[0]), ())
    if "-m" in argv[1:-1]:
        top = argv[argv.index("-m") + 1].partition(".")[0]
        marks += (top, f"{top}.py")
    return any(os.path.exists(toolkit.folder / mark) for mark in marks)


def _argv(toolkit: Toolkit, fields: _ServerFields) -> tuple[str, ...]:
    if not fields.command:
        return ()
    words = [fields.command, *fields.args]
    if not fields.args and re.fullmatch(r"[\w.-]+ [^'\"\\]+", fields.command):  # typed as in a shell
        words = fields.command.split()
    if [word.lower().removesuffix(".exe") for word in words[:2]] == ["cmd", "/c"] and words[2:]:
        words = words[2:]  # how Windows starts npx
    program, *arguments = (filled(word, toolkit) for word in words)
    own = toolkit_file(program, toolkit) or toolkit_file(f"node_modules/.bin/{program}", toolkit)
    program = str(own or (in_toolkit(program, toolkit) if "/" in program else program))
    return (program, *(_argument(word, toolkit) for word in arguments))


def _argument(word: str, toolkit: Toolkit) -> str:
    option = re.match(r"(--?[\w-]+=)?", word)
    assert option
    path = word[option.end() :]
    is_path = is_dotted(path) or ("/" in path.strip("/") and os.path.isdir(toolkit.folder / path))
    return option[0] + str(toolkit_file(path, toolkit) or (in_toolkit(path, toolkit) if is_path else path))
