"""opencode's stream, and what our plugin sends, as events. Both carry the same "parts"."""

import json
import os
from collections.abc import Iterable

from drivers.bridge import PluginTranslator, gated_call
from drivers.calls import command_call
from drivers.interface import Call, Decision, Intent, Request
from drivers.native import Json, amount, at, content, table, text, tokens
from drivers.patches import patched_files

# A subagent's own calls pass the gate. `invalid` is opencode's reply to a call that it cannot make.
_HARMLESS = {"read", "grep", "glob", "list", "lsp", "skill", "todowrite", "question", "task", "invalid"}


class OpencodeTranslator(PluginTranslator):
    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self._top_level = {intent.conversation}
        """Subagents have conversations too, which are not the ones to resume."""
        self._questions: dict[str, Json] = {}
        self._has_plugin = False
        self._has_dialogs = intent.interactive and intent.mode != "autonomous"
        """This stays as the run began, even if its mode is switched."""

    def mutates(self, tool: str, input: Json) -> bool:
        return tool not in _HARMLESS and not tool.startswith("gz_")

    def writes(self, tool: str, input: Json) -> Iterable[str]:
        if tool == "apply_patch":
            return patched_files(text(input, "patchText"))
        return [text(input, "filePath")] if tool in ("write", "edit") else []

    def describe(self, payload: Json) -> Call | None:
        if text(payload, "type") != "tool":
            return None
        _, tool, input = gated_call(payload)
        folder = text(payload, "folder")
        if tool == "bash":
            workdir = os.path.join(folder, text(input, "workdir"))
            return command_call(tool, input, workdir, understood=["workdir"])
        if edits := tuple(self.writes(tool, input)):
            return Call(tool=tool, edits=edits, folder=folder or None)
        if prefix := text(payload, "prefix"):  # of the tools of one of the user's servers
            return Call(tool=tool, mcp_tool=f"{prefix}_{tool.removeprefix(prefix)}")
        return None

    def read_line(self, native: Json) -> None:
        self._top_level.add(text(native, "sessionID"))
        if text(native, "type") == "error":
            self.error = _describe(table(native, "error"))
        elif text(native, "part", "reason") == "stop":  # it recovered, as after a full context
            self.error = None
        self._read_part(table(native, "part"))

    def read_hook(self, payload: Json) -> Request | None:
        about = table(payload, "properties")
        top_level = text(about, "sessionID") in self._top_level
        # With no prompt, `Ready` also says that the terminal takes input, which comes a little later.
        if self._has_plugin or (payload.get("type") == "ready" and self.intent.prompt):
            self.loaded()
        match text(payload, "type"):
            case "ready":
                self._has_plugin = True
            case "tool":
                return self.read_gate(payload)
            case "permission" if self.intent.mode != "autonomous":  # a dialog that nobody may be there to see
                details = {"patterns": about.get("patterns"), **table(about, "metadata")}
                return Request(text(about, "permission"), details)
            case "session.created" | "session.updated" if not at(about, "info", "parentID"):
                self._top_level.add(text(about, "info", "id"))
            case "prompt" if top_level:
                self.identify(text(about, "sessionID"))
                self.start_turn()
                self.say(content(about, "parts"), "user")
            case "session.status" if top_level:
                self._read_status(table(about, "status"))
            case "session.error" if top_level and self.intent.interactive:
                self.note(_describe(table(about, "error")))
            case "message.part.updated":
                self._read_part(table(about, "part"))
            case "permission.asked" if self._has_dialogs:
                self._questions[text(about, "id")] = about
                self._show_question()
            case "permission.replied":
                if self._questions.pop(text(about, "requestID"), None):
                    self.close_dialog(text(about, "reply") != "reject")
                    self._show_question()
        return None

    def reply(self, payload: Json, decision: Decision | None) -> str:
        made_autonomous = self._has_dialogs and self.intent.mode == "autonomous"
        if text(payload, "type") == "permission":
            allowed = decision.allowed if decision else made_autonomous
            reply = json.dumps({"verdict": "allow" if allowed else "deny"})
        else:
            reply = super().reply(payload, decision)
        # The plugin then answers the dialogs, as --auto would have.
        return (
            json.dumps({**json.loads(reply), "madeAutonomous": True}) if reply and made_autonomous else reply
        )

    def _read_status(self, status: Json) -> None:
        match text(status, "type"):
            case "busy":
                self.start_turn()
            case "retry":
                self.note(
                    f"the model failed ({text(status, 'message')}); retry {at(status, 'attempt')} follows"
                )
            case "idle":
                self._questions.clear()
                self.finish_turn()

    def _show_question(self) -> None:
        """Calls made side by side ask at once, and opencode shows the oldest."""
        if self.dialog is None and self._questions:
            question = next(iter(self._questions.values()))
            id = text(question, "tool", "callID")
            call = self.open_calls.get(id)
            if call:
                self.open_dialog(id, call.tool, call.input)
            else:
                self.open_dialog(id, text(question, "permission"), table(question, "metadata"))

    def _read_part(self, part: Json) -> None:
        if not self.first_time(f"part {text(part, 'id')}"):
            return
        match text(part, "type"):
            case "text" if text(part, "sessionID") in self._top_level:
                self.say(text(part, "text"))
            case "tool":
                id, state = text(part, "callID"), table(part, "state")
                self.start_call(id, text(part, "tool"), table(state, "input"))
                ok = state.get("status") == "completed" and not at(state, "metadata", "exit")
                ok &= part.get("tool") != "invalid"
                self.finish_call(id, ok=ok, output=text(state, "output") or text(state, "error"))
            case "step-finish":
                used = table(part, "tokens")
                sent = tokens(used, "input") + tokens(table(used, "cache"), "read", "write")
                self.spend(sent, tokens(used, "output", "reasoning"), amount(part, "cost"))


def _describe(error: Json) -> str:
    message = text(error, "data", "message") or text(error, "name") or "opencode reported an error"
    status = amount(error, "data", "statusCode")
    return f"HTTP {status}: {message}" if status else message
