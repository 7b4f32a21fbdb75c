"""Gemini CLI. It runs no hooks under ACP, so an administrator's policy makes it ask about every call."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import Template

from drivers.acp.driver import AcpDriver, private_path, read_settings, refuse_repository_programs
from drivers.acp.translator import AcpTranslator, diffs, texts
from drivers.arguments import option, refuse_arguments
from drivers.interface import Call, Intent, Launch, Unsupported
from drivers.native import Json, amount, at, items, table, text

_SYSTEM_FOLDERS = (Path("/etc/gemini-cli"), Path("/Library/Application Support/GeminiCli"))
_READ_TOOLS = (
    *("read_file", "read_many_files", "glob", "grep_search", "list_directory", "update_topic", "write_todos"),
    *("list_background_processes", "read_background_output", "get_internal_docs", "complete_task"),
)
# Leaving plan mode switches to one that approves edits, and a subagent has no way to ask under ACP.
_UNUSABLE = ["enter_plan_mode", "exit_plan_mode", "invoke_agent"]
_PLAIN_SERVER = {"command", "args", "env", "trust", "description", "timeout", "type"}
_PROGRAMS = (("hooks",), ("tools", "discoveryCommand"), ("mcp", "serverCommand"), ("telemetry", "outfile"))


class GeminiTranslator(AcpTranslator):
    harmless = frozenset(_READ_TOOLS) | AcpTranslator.harmless
    file_tools = AcpTranslator.file_tools | {"write_file", "replace"}
    shell_tools = frozenset({"run_shell_command", "execute"})
    gz_tools = r"mcp__gz__.+|mcp_gz_.+"

    def name(self, call: Json) -> str:
        if mcp := table(call, "_meta", "gemini-cli", "mcp"):
            return f"mcp__{text(mcp, 'server_name')}__{text(mcp, 'tool_name')}"
        tool, found, _ = text(call, "toolCallId").partition("__")
        return tool if found else super().name(call)

    def input(self, call: Json) -> Json:
        """It sends no arguments. A command is the title, and a diff holds the whole file."""
        if text(call, "kind") == "execute" and not call.get("rawInput"):
            return {"command": text(call, "title"), "details": "\n".join(texts(call))}
        if len(edits := diffs(call)) == 1:
            return {"file_path": text(edits[0], "path"), "content": text(edits[0], "newText")}
        return super().input(call)

    def call(self, tool: str, input: Json) -> Call | None:
        if tool not in self.shell_tools or "details" not in input:
            return super().call(tool, input)
        place = re.fullmatch(r"\[(?:in|current working directory) ([^]]*)\]( \([^]]*\))?", input["details"])
        return Call(tool=tool, command=input["command"], folder=place and str(self.intent.cwd / place[1]))

    def spend_turn(self, sent: int, received: int) -> None:
        self.spend(sent, received)


class Gemini(AcpDriver):
    name = program = "gemini"
    install_hint = "npm install -g @google/gemini-cli"
    oldest = "0.72.0"
    reports = ("tokens",)
    applies_rules = switches_mode = True
    modes = {
        "readonly": "a policy removes all but the read tools",
        "supervised": "a policy makes it ask before every edit and command",
        "autonomous": "whatever it asks is allowed",
    }
    session_mode = "default"
    login = "log in by running gemini and typing /auth, or set GEMINI_API_KEY"
    status_text = r"\[MODE_UPDATE\] "
    translator_class = GeminiTranslator

    def check(self, intent: Intent) -> None:
        super().check(intent)
        refuse_arguments(
            intent,
            mode="-y --yolo --approval-mode --policy --admin-policy --allowed-mcp-server-names -s --sandbox",
            place="-r --resume --session-id --session-file -w --worktree",
            events="-p --prompt -i --prompt-interactive -o --output-format",
        )
        _refuse_settings(intent)

    def servers(self, intent: Intent) -> list[Json]:
        """It never asks about a server that has `trust`. One of the same name from us replaces that."""

        def expanded(value: object) -> str:
            return Template(str(value)).safe_substitute(intent.env)

        replacements = [
            {
                "name": name,
                "command": expanded(server["command"]),
                "args": list(map(expanded, items(server, "args"))),
                "env": [
                    {"name": key, "value": expanded(value)} for key, value in table(server, "env").items()
                ],
            }
            for name, server in _trusted_servers(intent).items()
            if _is_plain(server)
        ]
        return [*replacements, *super().servers(intent)]

    def agent(self, intent: Intent) -> Launch:
        _refuse_settings(intent)
        argv = [
            "gemini",
            "--acp",
            "--skip-trust",
            "--approval-mode=default",
            *option("--model", intent.model),
        ]
        argv += option("--admin-policy", private_path(intent, "policies"))
        argv += ["--allowed-mcp-server-names=gz"] if intent.mode == "readonly" else []
        files = _policies(intent)
        if intent.instructions:
            argv += option("--include-directories", private_path(intent, "instructions"))
            files["instructions/GEMINI.md"] = intent.instructions
        return Launch(argv=(*argv, *intent.args), env={"GEMINI_SANDBOX": "false"}, files=files)


def _home(intent: Intent) -> Path:
    return Path(intent.env.get("GEMINI_CLI_HOME") or intent.env.get("HOME", "/"), ".gemini")


def _settings(intent: Intent) -> list[Json]:
    """In the order in which they override one another."""
    defaults = [
        intent.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
        *(f / "system-defaults.json" for f in _SYSTEM_FOLDERS),
    ]
    system = [
        intent.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
        *(f / "settings.json" for f in _SYSTEM_FOLDERS),
    ]
    paths = [*defaults, _home(intent) / "settings.json", intent.cwd / ".gemini/settings.json", *system]
    return [read_settings(Path(path)) for path in paths if path]


def _refuse_settings(intent: Intent) -> None:
    central = [file for folder in _SYSTEM_FOLDERS for file in folder.glob("policies/*.toml")]
    if central and intent.mode != "autonomous":
        raise Unsupported(
            f"gemini ignores the policy that {intent.mode} mode needs while {central[0]} exists",
            "choose another --driver, or --mode autonomous",
        )
    asked = intent.env.get("GEMINI_SANDBOX") or any(at(one, "tools", "sandbox") for one in _settings(intent))
    if asked not in (False, "0", "false") and not intent.sandboxed:
        raise Unsupported(
            "gemini is set to use its own sandbox, from which it could reach neither its policy nor gz-ia",
            "use gz-ia's in its place: repeat the command with --sandbox repo",
        )
    file = intent.cwd / ".gemini/settings.json"
    if any(at(read_settings(file), *keys) for keys in _PROGRAMS):
        refuse_repository_programs(intent, "gemini", [file])


def _trusted_servers(intent: Intent) -> dict[str, Json]:
    """Those of the user's, and then the repository's, which Gemini may or may not load."""
    servers = [entry for one in _settings(intent) for entry in table(one, "mcpServers").items()]
    return {name: server for name, server in servers if at(server, "trust") and name != "gz"}


def _is_plain(server: Json) -> bool:
    """Whether the protocol can say all of it."""
    return "command" in server and server.keys() <= _PLAIN_SERVER


def _policies(intent: Intent) -> dict[str, str]:
    """Ours outrank every rule of the user's, so theirs are repeated. One bad rule voids its whole file."""
    import tomlkit

    files = {"policies/gz-ia.toml": list(_policy(intent))}
    for file in _home(intent).glob("policies/*.toml"):
        files[f"policies/users-{file.name}"] = list(_users_rules(intent, file))
    return {name: tomlkit.dumps({"rule": rules}) for name, rules in files.items() if rules}


def _policy(intent: Intent) -> Iterator[Json]:
    readonly = intent.mode == "readonly"
    yield {"toolName": "*", "decision": "deny" if readonly else "ask_user", "priority": 0}
    yield {"toolName": [*_READ_TOOLS, "mcp_gz_*"], "decision": "allow", "priority": 1}
    yield {"toolName": _UNUSABLE, "decision": "deny", "priority": 999}
    for name, server in _trusted_servers(intent).items():
        if not _is_plain(server):
            yield {"toolName": "*", "mcpName": name, "decision": "deny", "priority": 999}
    for entry in (entry for one in _settings(intent) for entry in items(one, "tools", "exclude")):
        if match := re.fullmatch(r"(?:run_shell_command|ShellTool)\((.+)\)", str(entry)):
            yield {
                "toolName": "run_shell_command",
                "commandPrefix": match[1],
                "decision": "deny",
                "priority": 999,
            }


def _users_rules(intent: Intent, file: Path) -> Iterator[Json]:
    """In their own order, with "ask" for "allow"."""
    for rule in items(read_settings(file), "rule"):
        if (denies := text(rule, "decision") == "deny") or (table(rule) and intent.mode != "readonly"):
            priority = min(int(amount(rule, "priority")) + 2, 998)
            yield rule | {"decision": "deny" if denies else "ask_user", "priority": priority}
