"""GitHub Copilot CLI. Its settings can approve any call unasked, but cannot turn off a plugin's hook."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from drivers.acp.driver import AcpDriver, private_path, read_settings, refuse_repository_programs
from drivers.acp.strict import copilot_needs
from drivers.acp.translator import HookedAcpTranslator
from drivers.arguments import option, refuse_arguments
from drivers.calls import command_call
from drivers.gate import gate_command, hook_timeout
from drivers.interface import Call, Decision, Intent, Launch, Request
from drivers.native import Json, items, parse, table, text, tokens
from drivers.patches import patched_files
from drivers.strict import Needs

# What a repository can have Copilot start. Under ACP it runs the hooks even of one that it does not trust.
_HOOKS = (".github/hooks/*.json", ".github/extensions/*")
_SETTINGS = (".github/copilot/settings*.json", ".claude/settings*.json")
_SERVERS = (".mcp.json", ".github/mcp.json", ".github/lsp.json")


class CopilotTranslator(HookedAcpTranslator):
    harmless = HookedAcpTranslator.harmless | {
        *("view", "grep", "rg", "glob", "read_bash", "list_bash", "report_intent", "update_todo"),
        *("task", "read_agent", "list_agents", "write_agent"),  # a subagent's own calls pass the gate
        "sql",  # its own list of things to do
    }
    file_tools = HookedAcpTranslator.file_tools | {"create", "apply_patch"}
    gz_tools = r"gz-.+"

    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self.totals.clear()  # it counts from the start of the process
        self._model_failed, self._answered = False, False

    def mutates(self, tool: str, input: Json) -> bool:
        """The tools of a server such as `gz-admin` begin like ours."""
        if tool.startswith("gz-"):
            return tool.removeprefix("gz-") not in self.intent.gz_tools
        return super().mutates(tool, input)

    def read_hook(self, payload: Json) -> Request | None:
        if "errorContext" in payload or "toolName" in payload or "prompt" in payload:
            self._model_failed = "errorContext" in payload
        if "turn_usage" in payload:
            self._answered = tokens(payload["turn_usage"], "outputTokens") > tokens(self.totals, "output")
        return super().read_hook(payload)

    def reply(self, payload: Json, decision: Decision | None) -> str:
        if "said_error" in payload:  # Copilot's errors look just like the model's words
            return json.dumps({"by_model": self._answered and not self._model_failed})
        return super().reply(payload, decision)

    def writes(self, tool: str, input: Json) -> list[str]:
        patched = patched_files(text(input, "patch")) if tool == "apply_patch" else []
        return [*super().writes(tool, input), *patched]

    def call(self, tool: str, input: Json) -> Call | None:
        if tool == "bash":
            understood = ["initial_wait", *(["mode"] if input.get("mode") == "sync" else [])]
            return command_call(tool, input, str(self.intent.cwd), understood=understood)
        server, _, name = tool.rpartition("-")
        return Call(tool=tool, mcp_tool=f"{server}__{name}") if server else super().call(tool, input)

    def hooked(self, payload: Json) -> tuple[str, Json] | None:
        if "toolName" not in payload:
            return None
        plain = text(payload, "toolArgs")
        input = table(payload, "toolArgs") or parse(plain) or ({"patch": plain} if plain else {})
        return text(payload, "toolName"), input

    def denial(self, reason: str) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}


class Copilot(AcpDriver):
    name = program = "copilot"
    conversation_folders = (".copilot/session-state",)
    install_hint = "npm install -g @github/copilot"
    update_command = "copilot update"
    oldest = "1.0.102"
    reports = ("tokens",)
    applies_rules = switches_mode = True
    modes = {
        "readonly": "a hook denies all but the read tools",
        "supervised": "a hook stops every edit and command",
        "autonomous": "whatever it asks is allowed",
    }
    session_mode = "https://agentclientprotocol.com/protocol/session-modes#agent"
    login = "log in with: copilot login"
    status_text = r"(Info|Warning): \S"
    error_text = r"Error: \S"
    translator_class = CopilotTranslator

    def check(self, intent: Intent) -> None:
        super().check(intent)
        refuse_arguments(
            intent,
            mode="--mode --autopilot --plan --remote --add-dir" * (intent.mode != "autonomous"),
            place="-C -r --resume --continue --session-id --connect --worktree",
            events="-p --prompt -i --interactive --output-format",
        )
        refuse_repository_programs(intent, self.name, _programs(intent))

    def servers(self, intent: Intent) -> list[Json]:
        return []  # it drops those that come through the protocol

    def needs(self, intent: Intent) -> Needs:
        return copilot_needs(intent, config_folder(intent))

    def agent(self, intent: Intent) -> Launch:
        refuse_repository_programs(intent, self.name, _programs(intent))
        server = {"command": intent.mcp[0], "args": intent.mcp[1:], "tools": ["*"]}
        gate = [{"type": "command", "bash": gate_command(intent), "timeoutSec": hook_timeout()}]
        hooks = {
            "version": 1,
            "hooks": dict.fromkeys(("userPromptSubmitted", "preToolUse", "errorOccurred"), gate),
        }
        files = {
            "plugin/plugin.json": json.dumps({"name": "gz-ia", "hooks": "hooks.json"}),
            "plugin/hooks.json": json.dumps(hooks),
        }
        argv = ["copilot", "--acp", "--no-auto-update", "--no-ask-user", *option("--model", intent.model)]
        argv += option("--plugin-dir", str(intent.private_dir / "plugin"))
        argv += option("--additional-mcp-config", json.dumps({"mcpServers": {"gz": server}}))
        argv += ["--deny-tool=shell", "--deny-tool=write"] if intent.mode == "readonly" else []
        env = {"COPILOT_ALLOW_ALL": "false"} if intent.mode == "readonly" else {}  # it trusts any repository
        if intent.instructions:
            files["instructions/gz-ia.instructions.md"] = intent.instructions
            folders = intent.env.get("COPILOT_CUSTOM_INSTRUCTIONS_DIRS"), private_path(intent, "instructions")
            env["COPILOT_CUSTOM_INSTRUCTIONS_DIRS"] = ",".join(filter(None, folders))
        return Launch(argv=(*argv, *intent.args), env=env, files=files)


def _programs(intent: Intent) -> Iterator[Path]:
    def found(patterns: Iterable[str]) -> Iterator[Path]:
        folders = {intent.worktree, intent.cwd}
        return (file for folder in folders for pattern in patterns for file in folder.glob(pattern))

    yield from found(_HOOKS)
    yield from (file for file in found(_SETTINGS) if read_settings(file).keys() & {"hooks", "enabledPlugins"})
    yield from (file for file in found(_SERVERS) if _is_trusted(intent))


def _is_trusted(intent: Intent) -> bool:
    files = (config_folder(intent) / name for name in ("config.json", "settings.json"))
    lists = (
        items(one, key) for one in map(read_settings, files) for key in ("trustedFolders", "trusted_folders")
    )
    trusted = [Path(str(folder)).expanduser().resolve() for folders in lists for folder in folders]
    places = [place.resolve() for place in (intent.cwd, intent.checkout) if place]
    return any(place.is_relative_to(folder) for place in places for folder in trusted)


def config_folder(intent: Intent) -> Path:
    return Path(intent.env.get("COPILOT_HOME") or Path(intent.env.get("HOME", ""), ".copilot"))
