"""The hook protocol that Claude Code defined and Codex adopted."""

import json
from abc import abstractmethod
from collections.abc import Iterable

from drivers.calls import command_call, mcp_call
from drivers.gate import gate_command, hook_timeout, report_command
from drivers.interface import Call, Decision, Intent, Request
from drivers.native import Json, TranscriptReader, table, text
from drivers.translator import BaseTranslator, UsageTotals

_GATES = ("UserPromptSubmit", "PreToolUse", "PermissionRequest")


def hook_settings(intent: Intent, reports: Iterable[str], **for_gates: str) -> dict[str, list[Json]]:
    """The `hooks` table. A prompt passes the gate too, so no model is called while that is broken."""
    gate = {"type": "command", "command": gate_command(intent), "timeout": hook_timeout(), **for_gates}
    report = {"type": "command", "command": report_command(intent)}
    handlers = {**dict.fromkeys(_GATES, gate), **dict.fromkeys(("SessionStart", "Stop", *reports), report)}
    return {event: [{"hooks": [handler]}] for event, handler in handlers.items()}


class HookTranslator(BaseTranslator):
    def __init__(self, intent: Intent, *, own_dialog: bool) -> None:
        super().__init__(intent)
        self.own_dialog = own_dialog
        """Whether questions are left to the agent's own dialog, rather than sent to the inbox."""
        self.totals = UsageTotals(self)
        self.transcript = TranscriptReader()
        self.session = ""
        self._approved: set[str] = set()
        self._last_said = self._said_early = ""

    @abstractmethod
    def read_entry(self, entry: Json) -> None:
        """Read one line of the transcript."""

    def read_transcript(self) -> None:
        for entry in self.transcript:
            self.read_entry(entry)

    def read_hook(self, payload: Json) -> Request | None:
        id, tool, input = _call(payload)
        match text(payload, "hook_event_name"):
            case "SessionStart" if not payload.get("agent_id"):
                self.loaded()
                self.session = text(payload, "session_id")
                path = self.intent.host_path(text(payload, "transcript_path"))
                if path != self.transcript.path:
                    self.transcript = TranscriptReader(path)
            case "UserPromptSubmit" if not payload.get("agent_id"):
                self.identify(self.session)  # no sooner: a conversation without a prompt cannot be resumed
                self.start_turn()
                self.say(text(payload, "prompt"), "user")
            case "PreToolUse":
                if not payload.get("agent_id"):  # a subagent may work on after the turn
                    self.start_turn()
                self.start_call(id, tool, input, at_gate=True)
                if self.verdict(tool, input) == "ask" and not self.own_dialog:
                    return Request(tool, input)
            case "PermissionRequest" if self._needs_human(tool, input):
                if not self.own_dialog and not self.is_question(tool):
                    return Request(tool, input)
                self.open_dialog(self._call_like(tool, input), tool, input)
            case "Stop" if self.intent.interactive:
                # The transcript may lag behind, and the turn's last message belongs before its end.
                if (last := text(payload, "last_assistant_message").strip()) != self._last_said:
                    self.say(last)
                    self._said_early = last
                self.finish_turn()
        return None

    def describe(self, payload: Json) -> Call | None:
        """`cwd` is the call's own: where Claude Code's shell has moved to, or Codex's `workdir`."""
        if text(payload, "hook_event_name") != "PreToolUse":
            return None
        _, tool, input = _call(payload)
        folder = "" if payload.get("tool_target_is_remote") else text(payload, "cwd")
        if tool == "Bash":
            return command_call(tool, input, folder)
        if edits := tuple(self.writes(tool, input)):
            return Call(tool=tool, edits=edits, folder=folder or None)
        if not tool.startswith("mcp__") and (command := text(input, "command")):
            return Call(tool=tool, command=command)  # such as Claude Code's Monitor: only to be denied
        return mcp_call(tool)

    def reply(self, payload: Json, decision: Decision | None) -> str:
        id, tool, input = _call(payload)
        event = text(payload, "hook_event_name")
        if event == "PreToolUse":
            verdict, reason = self.rule(id, tool, input, decision)
            if verdict == "allow":
                # Saying nothing leaves the user's own deny rules, and the agent's own caution, in force.
                self._approved |= {id} if decision else set()
                return ""
            return _output(event, permissionDecision=verdict, permissionDecisionReason=reason)
        if event != "PermissionRequest" or (decision is None and self._needs_human(tool, input)):
            return ""
        if decision is None:
            decision = Decision(self.intent.mode != "readonly", "This session is readonly.")
        if decision.allowed:
            return _output(event, decision={"behavior": "allow"})
        return _output(event, decision={"behavior": "deny", "message": decision.reason or "Denied."})

    def is_question(self, tool: str) -> bool:
        """Whether a tool's permission dialog is really how it asks the human something."""
        return False

    def say_from_transcript(self, said: str) -> None:
        if self.intent.interactive and (said := said.strip()):  # a headless run has its stream
            if said != self._said_early:
                self.say(said)
            self._last_said, self._said_early = said, ""

    def start_turn(self) -> None:
        if not self.working:
            self._last_said = ""
        super().start_turn()

    def finish_call(self, id: str, *, ok: bool, output: str = "") -> None:
        self._approved.discard(id)
        super().finish_call(id, ok=ok, output=output)

    def _needs_human(self, tool: str, input: Json) -> bool:
        """The agent may ask again about a call that passed the gate. The human's answer covers both."""
        if self.is_question(tool):
            return self.intent.interactive
        return self.intent.mode == "supervised" and self._call_like(tool, input) not in self._approved

    def _call_like(self, tool: str, input: Json) -> str:
        """A permission request has no id, and may describe its call a little differently."""
        for id, call in reversed(self.open_calls.items()):
            same_command = text(call.input, "command").strip() == text(input, "command").strip() != ""
            if call.tool == tool and (call.input == input or same_command):
                return id
        return ""


def _call(payload: Json) -> tuple[str, str, Json]:
    return text(payload, "tool_use_id"), text(payload, "tool_name"), table(payload, "tool_input")


def _output(event: str, **fields: object) -> str:
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, **fields}})
