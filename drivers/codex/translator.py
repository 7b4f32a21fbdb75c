"""Codex's stream, hooks and transcript, as events.

Calls start at a hook and end in the transcript, which uses the same ids and knows the exit code.
The stream has ids of its own, and leaves out whatever the sandbox denied.
"""

import hashlib
import json
import re
from collections.abc import Iterable

from drivers.gate import SERVER_STARTED
from drivers.hooks import HookTranslator
from drivers.interface import Decision, Intent, Request
from drivers.native import Json, content, table, text, tokens
from drivers.patches import patched_files

_HARMLESS = {
    *("view_image", "tool_search", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
    *("update_plan", "request_user_input", "request_user_input_async", "send_message_to_user_async"),
    *("spawn_agent", "wait_agent", "close_agent", "list_agent_models"),  # a subagent's calls pass the gate
}
_HARMLESS_GROUPS = ("mcp__gz__", "collaboration", "clock")
_FAILED = re.compile(r'(exited with code |"exit_code":)-?[1-9]')


class CodexTranslator(HookTranslator):
    def __init__(self, intent: Intent) -> None:
        # No setting makes Codex's own dialog ask about every command.
        super().__init__(intent, own_dialog=False)
        self._outputs: dict[str, str] = {}
        """Of calls that a hook says have run, until the transcript says how that went."""

    def mutates(self, tool: str, input: Json) -> bool:
        if tool == "Bash":  # its only way to read a file
            return self.intent.mode != "readonly"
        return tool not in _HARMLESS and not tool.startswith(_HARMLESS_GROUPS)

    def writes(self, tool: str, input: Json) -> Iterable[str]:
        return patched_files(text(input, "command")) if tool == "apply_patch" else []

    def read_line(self, native: Json) -> None:
        item = table(native, "item")
        self.read_transcript()
        match text(native, "type"), text(item, "type"):
            case "item.started", "command_execution" | "file_change" | "mcp_tool_call" if not self.ready:
                self.start_call(text(item, "id"), text(item, "type"), item)  # fails the handshake
            case "item.completed", "agent_message":
                self.say(text(item, "text"))
            case ("item.completed", "error") | ("error", _):  # mere warnings, unless the turn fails too
                self.note(text(item, "message") or text(native, "message"))
            case "turn.completed", _:
                self._reach(table(native, "usage"))
                self.finish_turn()
            case "turn.failed", _:
                self.finish_turn()
                self.error = text(native, "error", "message") or "the turn failed"

    def read_hook(self, payload: Json) -> Request | None:
        if payload == SERVER_STARTED:  # SessionStart comes only with the first prompt
            self.loaded()
        match text(payload, "hook_event_name"):
            case "PostToolUse" if (id := text(payload, "tool_use_id")) in self.open_calls:
                response = payload.get("tool_response")
                self._outputs[id] = content(response) or content(response, "content")
                if payload.get("agent_id"):  # a subagent has a transcript of its own
                    self.finish_call(id, ok=True, output=self._outputs.pop(id))
            case "Interrupt":
                self.finish_turn()
        return super().read_hook(payload)

    def reply(self, payload: Json, decision: Decision | None) -> str:
        event, instructions = text(payload, "hook_event_name"), self.intent.instructions
        if event not in ("SessionStart", "SubagentStart") or not instructions:
            return super().reply(payload, decision)
        if event == "SessionStart":  # a conversation keeps the text, so a resume needs only a changed one
            sent = hashlib.sha256(ascii((self.session, instructions)).encode()).hexdigest()
            if text(payload, "source") == "resume" and self.memory.get("instructions") == sent:
                return ""
            self.memory["instructions"] = sent
        return json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": instructions}})

    def read_entry(self, entry: Json) -> None:
        payload, item = table(entry, "payload"), table(entry, "payload", "item")
        match text(payload, "type"), text(item, "type"):
            case "token_count", _:
                self._reach(table(payload, "info", "total_token_usage"))
            case "item_completed", "AgentMessage":
                self.say_from_transcript(content(item, "content"))
            case "item_completed", _:
                id = text(item, "id")
                output = (
                    text(item, "aggregated_output")
                    or text(item, "stdout") + text(item, "stderr")
                    or content(item, "result", "content")
                    or text(item, "error", "message")
                )
                self._outputs.pop(id, None)
                self.finish_call(id, ok=item.get("status", "completed") == "completed", output=output)
            case "function_call_output" | "custom_tool_call_output", _:
                self._read_answer(text(payload, "call_id"), content(payload, "output"))
            case "task_complete", _ if self.intent.interactive and payload.get("error"):
                self.note(text(payload, "error", "message"))
                self.finish_turn()  # a failed turn fires no Stop hook

    def lost_conversation(self, last_words: str) -> bool:
        return ".jsonl is empty" in last_words or super().lost_conversation(last_words)  # empty or damaged

    def finish_turn(self) -> None:
        self._finish_those_that_ran(ok=True)
        super().finish_turn()

    def _read_answer(self, id: str, output: str) -> None:
        """What the model was told, often about a script of several calls. A refused call leaves only this."""
        if "blocked by PreToolUse hook" in output:
            self.notice_broken_gate(id, output)
        self._finish_those_that_ran(ok=not _FAILED.search(output))
        if "Rejected(" in output and self.open_calls:
            self.finish_call(next(reversed(self.open_calls)), ok=False, output=output)

    def _finish_those_that_ran(self, *, ok: bool) -> None:
        outputs, self._outputs = self._outputs, {}
        for id, output in outputs.items():
            self.finish_call(id, ok=ok, output=output)

    def _reach(self, usage: Json) -> None:
        self.totals.reach(self.session, tokens(usage, "input_tokens"), tokens(usage, "output_tokens"))
