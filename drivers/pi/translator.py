"""pi's events, which come through its stream when headless and through our extension otherwise."""

from collections.abc import Iterable
from pathlib import Path

from drivers.bridge import PluginTranslator, gated_call
from drivers.calls import command_call, mcp_call
from drivers.interface import Call, Intent, Request
from drivers.native import Json, amount, at, content, table, text, tokens

READ_TOOLS = ("read", "grep", "find", "ls")
# The calls that a `codemode` script makes pass the gate one by one.
_HARMLESS = {*READ_TOOLS, "codemode", "tool_search"}


class PiTranslator(PluginTranslator):
    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self._session = ""

    def mutates(self, tool: str, input: Json) -> bool:
        return tool not in _HARMLESS and not tool.startswith("mcp__gz__")

    def writes(self, tool: str, input: Json) -> Iterable[str]:
        path = text(input, "path").removeprefix("@")  # pi drops this, and expands ~
        if path.startswith("~/"):
            path = str(Path(self.intent.env.get("HOME", "/"), path[2:]))
        return [path] if tool in ("write", "edit") else []

    def describe(self, payload: Json) -> Call | None:
        if text(payload, "type") != "tool":
            return None
        _, tool, input = gated_call(payload)
        folder = text(payload, "folder")
        if tool == "bash":
            return command_call(tool, input, folder)
        if edits := tuple(self.writes(tool, input)):
            return Call(tool=tool, edits=edits, folder=folder or None)
        return mcp_call(tool)

    def read_line(self, native: Json) -> None:
        id = text(native, "toolCallId")
        match text(native, "type"):
            case "agent_start":
                self.identify(self._session)
                self.start_turn()
            case "message_end":
                self._read_message(table(native, "message"))
            case "tool_execution_start":
                self.start_call(id, text(native, "toolName"), table(native, "args"))
            case "tool_execution_end":
                self.finish_call(
                    id, ok=not native.get("isError"), output=content(native, "result", "content")
                )
            case "auto_retry_start":
                self.note(f"the model failed ({self.error}); retry {at(native, 'attempt')} follows")
            case "agent_settled":  # `agent_end` comes again after each retry
                if self.intent.interactive:
                    self.note(self.error or "")
                self.finish_turn()

    def read_hook(self, payload: Json) -> Request | None:
        match text(payload, "type"):
            case "session_start":
                self._session = text(payload, "id")
                self.loaded()
            case "tool":
                return self.read_gate(payload)
            case "asking":
                self.open_dialog(*gated_call(payload))
            case "answered":
                self.close_dialog(payload.get("allowed") is True)
            case _:
                self.read_line(payload)
        return None

    def _read_message(self, message: Json) -> None:
        if text(message, "role") == "user":
            self.say(content(message, "content"), "user")
        elif text(message, "role") == "assistant":
            self.say(content(message, "content"))
            usage, stop = table(message, "usage"), text(message, "stopReason")
            sent = tokens(usage, "input", "cacheRead", "cacheWrite")
            self.spend(sent, tokens(usage, "output"), amount(usage, "cost", "total"))
            # pi exits 0 after these. A retry that works clears the error.
            self.error = (text(message, "errorMessage") or stop) if stop in ("error", "aborted") else None
