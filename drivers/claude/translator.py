"""Claude Code's stream, hooks and transcript, as events."""

import json
import time
from collections.abc import Iterable

from drivers.claude.home import live_status
from drivers.events import Event
from drivers.hooks import HookTranslator
from drivers.interface import Decision, Intent, Request
from drivers.native import Json, amount, at, content, items, table, text, tokens

_QUESTIONS = {"AskUserQuestion", "ExitPlanMode"}
_HARMLESS = _QUESTIONS | {
    *("Read", "Grep", "Glob", "LSP", "ToolSearch", "ListMcpResourcesTool", "ReadMcpResourceTool"),
    *("EnterPlanMode", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput"),
    *("ListAgents", "ReportFindings", "StructuredOutput"),
}
_FILE_TOOLS = {"Write": "file_path", "Edit": "file_path", "NotebookEdit": "notebook_path"}


class ClaudeTranslator(HookTranslator):
    def __init__(self, intent: Intent, *, own_dialog: bool) -> None:
        super().__init__(intent, own_dialog=own_dialog)
        self._counted: dict[str, tuple[int, int]] = {}
        self._last_hook = 0.0

    def mutates(self, tool: str, input: Json) -> bool:
        if tool in ("Agent", "Task"):  # a subagent's own calls pass the gate, but `isolation` makes a branch
            return bool(input.get("isolation"))
        return tool not in _HARMLESS and not tool.startswith("mcp__gz__")

    def writes(self, tool: str, input: Json) -> Iterable[str]:
        return [text(input, _FILE_TOOLS[tool])] if tool in _FILE_TOOLS else []

    def is_question(self, tool: str) -> bool:
        return tool in _QUESTIONS

    def reply(self, payload: Json, decision: Decision | None) -> str:
        event, kind = text(payload, "hook_event_name"), text(payload, "agent_type")
        if event == "SubagentStart" and kind in ("Explore", "Plan"):  # these two read no CLAUDE.md
            context = {"hookEventName": event, "additionalContext": self.intent.instructions}
            return json.dumps({"hookSpecificOutput": context})
        return super().reply(payload, decision)

    def poll(self) -> Iterable[Event]:
        """No hook says that a dialog was approved, or that a turn was interrupted before any answer."""
        self.read_transcript()
        if self.intent.interactive and self.working:
            status = live_status(self.intent, self.session)
            # Wait a second first, since a hook or the transcript may report it in more detail.
            if self._last_hook < amount(status, "statusUpdatedAt") / 1000 < time.time() - 1:
                if status.get("status") == "busy":
                    self.close_dialog(True)
                elif status.get("status") == "idle":
                    self.finish_turn()
        return super().poll()

    def read_line(self, native: Json) -> None:
        match text(native, "type"), text(native, "subtype"):
            case "system", "init" if not self.ready:
                self.start_turn()  # fails the handshake before the model can ask for anything
            case "system", "api_retry":
                cause = f"HTTP {native['error_status']}" if native.get("error_status") else "no answer"
                self.note(f"the model failed ({cause}); retry {at(native, 'attempt')} follows")
            case "assistant", _:
                self._read_calls(native)
                if not native.get("parent_tool_use_id") and not native.get("error"):
                    self.say(content(native, "message", "content"))
            case "user", _:
                self._read_results(native)
            case "result", outcome:
                self.read_transcript()
                self._reach(text(native, "session_id"), native, "total_cost_usd")
                self.finish_turn()
                self.error = None
                if native.get("is_error") or outcome != "success":
                    errors = "; ".join(map(str, items(native, "errors")))
                    self.error = (
                        text(native, "result") or errors or text(native, "terminal_reason") or outcome
                    )

    def read_hook(self, payload: Json) -> Request | None:
        id, self._last_hook = text(payload, "tool_use_id"), time.time()
        match text(payload, "hook_event_name"):
            case "PostToolUse":
                self.finish_call(id, ok=True, output=_output(payload.get("tool_response")))
            case "PostToolUseFailure":
                self.finish_call(id, ok=False, output=text(payload, "error"))
            case "StopFailure" if self.intent.interactive:
                self.note(text(payload, "last_assistant_message") or text(payload, "error"))
                self.finish_turn()
        return super().read_hook(payload)

    def read_entry(self, entry: Json) -> None:
        match text(entry, "type"):
            case "assistant":
                self._count(table(entry, "message"))
                if not entry.get("isApiErrorMessage") and at(entry, "message", "model") != "<synthetic>":
                    self.say_from_transcript(content(entry, "message", "content"))
            case "declined-call" if text(entry, "call", "id") == self.dialog:
                self.close_dialog(False)
            case "user" if self.intent.interactive:
                self._read_refusal(entry)
                self._read_results(entry)
                if content(entry, "message", "content").startswith("[Request interrupted by user"):
                    self.finish_turn()  # Esc fires no hook
            case "cost-state":
                self._reach(text(entry, "sessionId"), entry, "totalCostUSD")

    def _read_refusal(self, entry: Json) -> None:
        """Older versions write no `declined-call`, and only mark the call's result."""
        answered = [text(block, "tool_use_id") for block in items(entry, "message", "content")]
        if text(entry, "toolDenialKind") == "user-rejected" and self.dialog in answered:
            self.close_dialog(False)

    def _read_calls(self, native: Json) -> None:
        """These include calls that never reach a hook, such as to a tool that readonly took away."""
        for block in items(native, "message", "content"):
            if text(block, "type") == "tool_use":
                self.start_call(text(block, "id"), text(block, "name"), table(block, "input"))

    def _read_results(self, native: Json) -> None:
        for block in items(native, "message", "content"):
            if text(block, "type") == "tool_result":
                ok = not block.get("is_error")
                self.finish_call(text(block, "tool_use_id"), ok=ok, output=content(block, "content"))

    def _count(self, message: Json) -> None:
        """Each block of a reply is a line of its own, with the usage of the reply so far."""
        id, usage = text(message, "id"), table(message, "usage")
        sent = tokens(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        before = self._counted.get(id, (0, 0))
        now = self._counted[id] = max(before[0], sent), max(before[1], tokens(usage, "output_tokens"))
        self.totals.add(self.session, now[0] - before[0], now[1] - before[1])

    def _reach(self, conversation: str, totals: Json, cost: str) -> None:
        """The totals come only as the process ends. They add the cost, and what subagents spent."""
        models = table(totals, "modelUsage").values()
        sent = sum(
            tokens(m, "inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens") for m in models
        )
        received = sum(tokens(model, "outputTokens") for model in models)
        self.totals.reach(conversation, sent, received, amount(totals, cost))


def _output(response: object) -> str:
    if isinstance(response, dict) and "stdout" in response:
        return "\n".join(filter(None, (text(response, "stdout"), text(response, "stderr"))))
    return content(response) or text(response, "file", "content") or json.dumps(response, ensure_ascii=False)
