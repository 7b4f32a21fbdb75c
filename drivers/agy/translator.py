"""agy's stream when headless, and its hooks otherwise, as events."""

import json
from collections.abc import Iterable

from drivers.interface import Decision, Intent, Request
from drivers.native import Json, at, items, table, text, tokens
from drivers.translator import BaseTranslator, UsageTotals

_HARMLESS = {"view_file", "list_dir", "grep_search", "find_by_name", "ask_question"}


class AgyTranslator(BaseTranslator):
    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self._totals = UsageTotals(self)
        self._session = ""
        self._text: list[str] = []
        self._spoke = False

    def mutates(self, tool: str, input: Json) -> bool:
        ours = tool == "call_mcp_tool" and input.get("ServerName") == "gz"
        return tool not in _HARMLESS and not ours

    def writes(self, tool: str, input: Json) -> Iterable[str]:
        return [text(input, "TargetFile")]

    def read_line(self, native: Json) -> None:
        match text(native, "event"):
            case "init":
                self._session = text(native, "conversation_id")
                self.identify(self._session)
                self.start_turn()
            case "step_update":
                self._read_step(table(native, "step_update"))
            case "result":
                self._read_result(table(native, "result"))

    def read_hook(self, payload: Json) -> Request | None:
        if not self.intent.interactive:
            return None
        id, tool, input = _call(payload)
        self.loaded()
        match text(payload, "hookEventName"):
            case "PreInvocation":
                self.identify(text(payload, "conversationId"))
                self.start_turn()
            case "PreToolUse":
                self.start_call(id, tool, input)
                if self.verdict(tool, input) == "ask":
                    self.open_dialog(id, tool, input)
            case "PostToolUse":
                self.finish_call(id, ok=not payload.get("error"), output=text(payload, "error"))
            case "Stop":
                self.finish_turn()
        return None

    def reply(self, payload: Json, decision: Decision | None) -> str:
        if text(payload, "hookEventName") != "PreToolUse":
            return "{}"
        verdict, reason = self.rule(*_call(payload), decision)
        # Plain `ask` gives way to the user's allow rules.
        return json.dumps({"decision": "force_ask" if verdict == "ask" else verdict, "reason": reason})

    def _read_step(self, step: Json) -> None:
        id, info = f"step {at(step, 'step_index')}", table(step, "tool_info")
        if text(step, "step_type") == "agent_response":
            self._text.append(text(step, "text_delta"))
        if tool := text(step, "tool_name"):
            self._say_text()
            if self.first_time(f"started {id}"):
                self.start_call(id, tool, table(info, "parameters"))
        if text(step, "state") in ("DONE", "ERROR") and self.first_time(id):
            self._say_text()
            ok = step["state"] == "DONE" and not info.get("error")
            self.finish_call(id, ok=ok, output=text(info, "error", "message") or text(info, "output"))
            self._totals.add(self._session, *_usage(step))

    def _read_result(self, result: Json) -> None:
        self._say_text()
        if not self._spoke:
            self.say(text(result, "response"))
        self._totals.reach(self._session, *_usage(result))
        self.finish_turn()
        if denied := items(result, "denied_actions"):  # it stops there, and calls that a success
            actions = (
                text(action, "display_name") or text(action, "action") or str(action) for action in denied
            )
            self.error = f"agy stopped because it was denied: {', '.join(actions)}"
        elif result.get("status") != "SUCCESS":
            self.error = text(result, "error") or text(result, "finished_reason") or "agy reported a failure"

    def _say_text(self) -> None:
        said, self._text = "".join(self._text), []
        self._spoke |= bool(said.strip())
        self.say(said)


def _call(payload: Json) -> tuple[str, str, Json]:
    return (
        f"hook {at(payload, 'stepIdx')}",
        text(payload, "toolCall", "name"),
        table(payload, "toolCall", "args"),
    )


def _usage(holder: Json) -> tuple[int, int]:
    usage = table(holder, "usage")
    return tokens(usage, "input_tokens"), tokens(usage, "output_tokens")
