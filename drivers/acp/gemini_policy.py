"""Gemini CLI's settings, and the administrator's policy that makes a mode hold whatever they allow."""

import re
from collections.abc import Iterator
from pathlib import Path

from drivers.acp.driver import read_settings, refuse_repository_programs
from drivers.interface import Intent, Unsupported
from drivers.native import Json, amount, at, items, table, text

_SYSTEM_FOLDERS = (Path("/etc/gemini-cli"), Path("/Library/Application Support/GeminiCli"))
READ_TOOLS = (
    *("read_file", "read_many_files", "glob", "grep_search", "list_directory", "update_topic", "write_todos"),
    *("list_background_processes", "read_background_output", "get_internal_docs", "complete_task"),
)
# Leaving plan mode switches to one that approves edits, and a subagent has no way to ask under ACP.
_UNUSABLE = ["enter_plan_mode", "exit_plan_mode", "invoke_agent"]
_PROJECT_SETTINGS = ".gemini/settings.json"
_PLAIN_SERVER = {"command", "args", "env", "trust", "description", "timeout", "type"}
# What a repository can have Gemini start or write. In readonly mode it starts only servers named like ours.
_PROGRAMS = ("hooks", "tools.discoveryCommand", "mcp.serverCommand", "mcpServers.gz", "telemetry.outfile")
_VARIABLES = re.compile(rb"\bGEMINI_(CLI|DEBUG|TELEMETRY|WRITE)_")


def config_folder(intent: Intent) -> Path:
    return Path(intent.env.get("GEMINI_CLI_HOME") or intent.env.get("HOME", "/"), ".gemini")


def _settings(intent: Intent, *, users: bool = True) -> list[Json]:
    """In the order in which they override one another."""
    defaults = [
        intent.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
        *(f / "system-defaults.json" for f in _SYSTEM_FOLDERS),
    ]
    system = [
        intent.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
        *(f / "settings.json" for f in _SYSTEM_FOLDERS),
    ]
    own = config_folder(intent) / "settings.json" if users else None
    projects = intent.cwd / _PROJECT_SETTINGS
    paths = [*defaults, own, None if intent.leads_out(projects) else projects, *system]
    return [read_settings(Path(path)) for path in paths if path]


def central_policies() -> list[Path]:
    return [file for folder in _SYSTEM_FOLDERS for file in folder.glob("policies/*.toml")]


def refuse_settings(intent: Intent) -> None:
    if (central := central_policies()) and intent.mode != "autonomous":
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
    refuse_repository_programs(intent, "gemini", _programs(intent))


def _programs(intent: Intent) -> Iterator[Path]:
    file = intent.cwd / _PROJECT_SETTINGS
    if any(at(read_settings(file), *key.split(".")) for key in _PROGRAMS):
        yield file
    folders = (one for one in (intent.cwd, *intent.cwd.parents) if one.is_relative_to(intent.worktree))
    files = (folder / name for folder in folders for name in (".gemini/.env", ".env"))
    yield from (file for file in files if file.is_file() and _VARIABLES.search(file.read_bytes()))


def trusted_servers(intent: Intent) -> dict[str, Json]:
    """Those of the user's, and then the repository's, which Gemini may or may not load."""
    # The strict sandbox has a copy of the user's settings, without `trust` or keys.
    servers = [
        entry
        for one in _settings(intent, users=not intent.strict)
        for entry in table(one, "mcpServers").items()
    ]
    return {name: server for name, server in servers if at(server, "trust") and name != "gz"}


def is_plain(server: Json) -> bool:
    """Whether the protocol can say all of it."""
    return "command" in server and server.keys() <= _PLAIN_SERVER


def policies(intent: Intent) -> dict[str, str]:
    """Ours outrank every rule of the user's, so theirs are repeated. One bad rule voids its whole file."""
    import tomlkit

    intent.refuse_links_out(intent.cwd / _PROJECT_SETTINGS)
    files = {"policies/gz-ia.toml": list(_policy(intent))}
    for file in config_folder(intent).glob("policies/*.toml"):
        files[f"policies/users-{file.name}"] = list(_users_rules(intent, file))
    return {name: tomlkit.dumps({"rule": rules}) for name, rules in files.items() if rules}


def _policy(intent: Intent) -> Iterator[Json]:
    readonly = intent.mode == "readonly"
    yield {"toolName": "*", "decision": "deny" if readonly else "ask_user", "priority": 0}
    yield {"toolName": list(READ_TOOLS), "decision": "allow", "priority": 1}
    # No pattern for one server holds when its tool is called, so the translator tells ours from the rest.
    yield {"toolName": "mcp_*", "decision": "ask_user", "priority": 1}
    yield {"toolName": _UNUSABLE, "decision": "deny", "priority": 999}
    for name, server in trusted_servers(intent).items():
        if not is_plain(server):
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
