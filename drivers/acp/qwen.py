"""Qwen Code. Its requests are the gate, and a hook stops whatever it would do without one.

The hook cannot be the gate: after 60 seconds Qwen goes ahead without its answer, whatever its timeout says.
"""

import json
from pathlib import Path

from drivers.acp.driver import AcpDriver, private_path, read_settings
from drivers.acp.strict import qwen_needs
from drivers.acp.translator import AcpTranslator, HookedAcpTranslator
from drivers.arguments import option, refuse_arguments
from drivers.calls import command_call
from drivers.gate import gate_command
from drivers.interface import Call, Decision, Intent, Launch
from drivers.modes import Mode
from drivers.native import Json, items, table, text
from drivers.strict import Needs

_SYSTEM_SETTINGS = ("/etc/qwen-code/settings.json", "/Library/Application Support/QwenCode/settings.json")
_HOOK_SECONDS = 45
_ASKED = [
    *(
        "Bash",
        "Edit",
        "Write",
        "mcp__*",
        "monitor",
        "web_fetch",
        "web_search",
        "skill",
        "agent",
        "update_goal",
    ),
    *(
        "cron_create",
        "cron_delete",
        "cron_list",
        "loop_wakeup",
        "record_artifact",
        "send_message",
        "task_stop",
    ),
]
# These need a dialog of Qwen's own, or would take it out of its session.
_UNUSABLE = ["ask_user_question", "enter_plan_mode", "exit_plan_mode", "enter_worktree", "exit_worktree"]


class QwenTranslator(HookedAcpTranslator):
    harmless = frozenset(
        {"read_file", "grep_search", "glob", "list_directory", "zoom_image", "read_mcp_resource"}
        | {"tool_search", "tool_call", "todo_write", "get_goal", "list_agents", "report_findings"}
    )
    file_tools = frozenset({"write_file", "edit", "notebook_edit"})
    shell_tools = frozenset({"run_shell_command", "monitor"})
    gz_tools = r"mcp__gz__.+"

    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self._allowed: dict[str, str] = {}
        """By id, the tool of each open call that was allowed as a request. The hook lets those pass."""

    def gated(self, payload: Json) -> tuple[str, Json] | None:
        if self._hands_back(payload):
            return None
        return AcpTranslator.gated(self, payload) or self.hooked(payload)

    def reply(self, payload: Json, decision: Decision | None) -> str:
        if self._hands_back(payload):
            return json.dumps(_hook_output("ask", "gz-ia asks about this."))
        if not (call := table(payload, "request")):
            return super().reply(payload, decision)
        reply = AcpTranslator.reply(self, payload, decision)
        if json.loads(reply)["allowed"]:
            self._allowed[text(call, "toolCallId")] = self.name(call)
        return reply

    def finish_call(self, id: str, *, ok: bool, output: str = "") -> None:
        self._allowed.pop(id, None)
        super().finish_call(id, ok=ok, output=output)

    def _hands_back(self, payload: Json) -> bool:
        """A subagent edits unasked, but only there can the hook have Qwen make a request after all."""
        hooked = self.hooked(payload)
        return bool(hooked and "agent_id" in payload and self.verdict(*hooked) == "ask")

    def name(self, call: Json) -> str:
        return text(call, "_meta", "toolName") or super().name(call)

    def mutates(self, tool: str, input: Json) -> bool:
        if tool == "agent":  # a subagent's own calls pass the gate, but these make or enter a worktree
            return bool(input.get("isolation") or input.get("working_dir"))
        return super().mutates(tool, input)

    def call(self, tool: str, input: Json) -> Call | None:
        if tool == "run_shell_command":
            folder = text(input, "directory") or str(self.intent.cwd)
            return command_call(tool, input, folder, understood=["directory"])
        return super().call(tool, input)

    def hooked(self, payload: Json) -> tuple[str, Json] | None:
        tool, allowed = text(payload, "tool_name"), self._allowed.get(text(payload, "tool_call_id"))
        waits = text(payload, "hook_event_name") == "PreToolUse" and tool != allowed
        return (tool, table(payload, "tool_input")) if waits else None

    def denial(self, reason: str) -> Json:
        return _hook_output("deny", reason)


def _hook_output(decision: str, reason: str) -> Json:
    fields = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}


class Qwen(AcpDriver):
    name = program = "qwen"
    conversation_folders = (".qwen/projects",)
    install_hint = "npm install -g @qwen-code/qwen-code"
    oldest = "0.24.4"
    reports = ("tokens",)
    applies_rules = switches_mode = True
    modes = {
        "readonly": "a hook denies all but the read tools, in the sandbox",
        "supervised": "ask rules, and a hook that stops whatever they miss",
        "autonomous": "whatever it asks is allowed",
    }
    sandbox_modes = frozenset[Mode]({"readonly"})  # it always loads the repository's hooks and servers
    session_mode = "default"
    login = "log in by running qwen and typing /auth, or set OPENAI_API_KEY"
    status_text = r"✗ \*\*PreToolUse blocked"
    rewrites = (".qwen/settings.json",)
    translator_class = QwenTranslator

    def check(self, intent: Intent) -> None:
        super().check(intent)
        refuse_arguments(
            intent,
            mode="-y --yolo --approval-mode --bare --safe-mode -s --sandbox",
            place="-c --continue -r --resume --session-id --fork-session --worktree",
            events="-p --prompt -i --prompt-interactive -o --output-format --input-format",
        )

    def needs(self, intent: Intent) -> Needs:
        return qwen_needs(intent)

    def agent(self, intent: Intent) -> Launch:
        argv = ["qwen", "--acp", *option("--model", intent.model), *intent.args]
        files = {"qwen/settings.json": json.dumps(_system_settings(intent))}
        if intent.instructions:  # --append-system-prompt would not reach its subagents
            argv += option("--include-directories", private_path(intent, "instructions"))
            files["instructions/QWEN.md"] = intent.instructions
        env = {
            "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(intent.private_dir / "qwen/settings.json"),
            "QWEN_CODE_SAFE_MODE": "0",  # each turns hooks off, and a .env file could set it
            "QWEN_CODE_SIMPLE": "0",
        }
        return Launch(argv=tuple(argv), env=env, files=files)


def _system_settings(intent: Intent) -> Json:
    """Ours take the place of an administrator's, so they include those."""
    named = intent.env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH")
    theirs = next(filter(None, map(read_settings, map(Path, [named] if named else _SYSTEM_SETTINGS))), {})
    hook = {"type": "command", "command": gate_command(intent, _HOOK_SECONDS), "timeout": 60}
    gate = [{"hooks": [hook]}]
    ours: Json = {
        "hooks": {"UserPromptSubmit": gate, "PreToolUse": gate},
        # An ask rule wins over every allow rule.
        "permissions": {"ask": _ASKED, "deny": _UNUSABLE},
        # Each of these calls the model in the background, and the last three write files.
        "ui": {"enableFollowupSuggestions": False},
        "memory": dict.fromkeys(
            ("enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill"), False
        ),
        "context": {"loadFromIncludeDirectories": True} if intent.instructions else {},
    }
    for name, section in ours.items():
        lists = {key: items(theirs, name, key) + new for key, new in section.items() if isinstance(new, list)}
        theirs[name] = table(theirs, name) | section | lists
    return theirs | {"disableAllHooks": False}
