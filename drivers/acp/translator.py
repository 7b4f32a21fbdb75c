"""The bridge's reports as events, and an ACP agent's tool calls in the terms of the modes and rules."""

import json
import re
import shlex
from abc import abstractmethod
from collections.abc import Iterable
from typing import get_args

from drivers import events
from drivers.calls import command_call, mcp_call
from drivers.interface import Call, Decision, Intent, Request
from drivers.native import Json, amount, at, items, parse, table, text, tokens
from drivers.translator import BaseTranslator

_EVENTS = {kind.__name__: kind for kind in get_args(events.Event)}
_KINDS = ("read", "search", "think", "edit", "delete", "move", "execute", "fetch", "switch_mode", "other")
_PATH_KEYS = ("path", "file_path", "filePath", "notebook_path")


class AcpTranslator(BaseTranslator):
    """The agent's requests for permission are the gate. A tool is named by its kind, if it has one."""

    harmless = frozenset({"read", "search", "think"})
    file_tools = frozenset({"edit", "delete", "move"})
    shell_tools = frozenset({"execute"})
    gz_tools = r"(mcp__gz__|(mcp_)?gz[_-])[\w-]+"

    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self._denied: set[str] = set()
        self._failure = ""
        self._counts_calls = False
        self.totals = self.memory["totals"] = dict(
            table(self.memory, "totals") if intent.conversation else {}
        )
        """The running totals that the agent last reported."""

    def name(self, call: Json) -> str:
        """The model may write the title of a command or an edit. An MCP tool's is its name."""
        kind, title = text(call, "kind") or "other", text(call, "title")
        if kind in ("read", "search", "fetch") and re.fullmatch(self.gz_tools, title):
            return title
        return title if kind == "other" and re.fullmatch(r"[\w.-]+", title) and title not in _KINDS else kind

    def input(self, call: Json) -> Json:
        """All that the agent has said of a call. Some give its arguments only as text, or as a diff."""
        said = texts(call)
        found = dict(table(call, "rawInput") or next(filter(None, map(parse, said)), {}))
        if not found:
            found = {"title": text(call, "title"), "input": call.get("rawInput"), "details": "\n".join(said)}
            found = {key: value for key, value in found.items() if value}
        if isinstance(command := found.get("command"), list):
            found["command"] = shlex.join(map(str, command))
        if edits := diffs(call):
            found["edits"] = [
                {key: text(edit, key) for key in ("path", "oldText", "newText")} for edit in edits
            ]
        elif text(call, "kind") in ("edit", "delete", "move") and not found.keys() & _PATH_KEYS:
            found["files"] = [{"path": text(place, "path")} for place in items(call, "locations")]
        return found

    def mutates(self, tool: str, input: Json) -> bool:
        return tool not in self.harmless and not re.fullmatch(self.gz_tools, tool)

    def writes(self, tool: str, input: Json) -> Iterable[str]:
        named = [input, *items(input, "edits"), *items(input, "files")] if tool in self.file_tools else []
        return dict.fromkeys(path for entry in named for key in _PATH_KEYS if (path := text(entry, key)))

    def call(self, tool: str, input: Json) -> Call | None:
        folder = str(self.intent.cwd)
        if tool in self.shell_tools:
            if not text(input, "command"):  # a title may be the command, so a rule can deny it, but no more
                return Call(tool=tool, command=text(input, "title"))
            return command_call(tool, input, folder)
        if edits := tuple(self.writes(tool, input)):
            return Call(tool=tool, edits=edits, folder=None if tool == "move" else folder)
        return mcp_call(tool)

    def gated(self, payload: Json) -> tuple[str, Json] | None:
        """The tool and the input that wait for a decision, if this payload is about one."""
        call = table(payload, "request")
        return (self.name(call), self.input(call)) if "request" in payload else None

    def spend_turn(self, sent: int, received: int) -> None:
        """The protocol means running totals, but some agents count each turn alone. Totals only grow."""
        before = tokens(self.totals, "input"), tokens(self.totals, "output")
        self.totals.update(input=sent, output=received)
        running = sent > before[0] and received > before[1]
        self.spend(*((sent - before[0], received - before[1]) if running else (sent, received)))

    def read_line(self, native: Json) -> None:
        """The bridge prints nothing."""

    def read_hook(self, payload: Json) -> Request | None:
        for kind, fields in items(payload, "events"):
            self._read_event(_EVENTS[kind](**fields))
        if call := table(payload, "call") or table(payload, "request"):
            self._read_call(call)
        if usage := table(payload, "call_usage"):
            self._counts_calls = True
            self.spend(tokens(usage, "inputTokens"), tokens(usage, "outputTokens"))
        if (usage := table(payload, "turn_usage")) and not self._counts_calls:
            self.spend_turn(tokens(usage, "inputTokens"), tokens(usage, "outputTokens"))
        if text(payload, "context", "cost", "currency") == "USD":
            before, self.totals["cost"] = (
                amount(self.totals, "cost"),
                amount(payload, "context", "cost", "amount"),
            )
            now = self.totals["cost"]
            self.spend(0, 0, round(now - before if now >= before else now, 9))
        self._failure = self._failure or text(payload, "failure")
        gated = self.gated(payload)
        return Request(*gated) if gated and self.verdict(*gated) == "ask" else None

    def describe(self, payload: Json) -> Call | None:
        return self.call(*gated) if (gated := self.gated(payload)) and self.mutates(*gated) else None

    def reply(self, payload: Json, decision: Decision | None) -> str:
        if not (gated := self.gated(payload)):
            return "{}"
        id = text(payload, "request", "toolCallId")
        verdict, reason = self.rule(id, *gated, decision)
        if verdict != "allow":
            self._denied.add(id)
        return json.dumps({"allowed": verdict == "allow", "reason": reason})

    def failure(self, exit_code: int) -> str | None:
        return self._failure or super().failure(exit_code)

    def fail(self, reason: str) -> None:
        """End the run. The hook command refuses, at which the bridge kills the agent."""
        self._failure = reason
        raise PermissionError(reason)

    def _read_event(self, event: events.Event) -> None:
        match event:
            case events.Conversation(id):
                self.identify(id)
            case events.Message(said, role):
                self.say(said, role)
            case events.TurnStarted():
                self.start_turn()
            case events.TurnFinished():
                self.finish_turn()
            case _:
                self.emit(event)

    def _read_call(self, call: Json) -> None:
        id, status = text(call, "toolCallId"), text(call, "status")
        ended = status in ("completed", "failed")
        if id in self._denied:  # its end is in the log already, with the reason
            self._denied -= {id} if ended else set()
            return
        if id not in self.open_calls:
            # At its end, a call's content is its result.
            self.start_call(
                id, self.name(call), self.input(call | {"content": diffs(call)} if ended else call)
            )
        if ended:
            raw = (text(call, "rawOutput", *keys) for keys in ((), ("content",), ("message",)))
            output = "\n".join(texts(call)) or next(filter(None, raw), "")
            self.finish_call(id, ok=status == "completed", output=output)


class HookedAcpTranslator(AcpTranslator):
    """For an agent whose settings can skip its requests, but not a hook of ours before each call."""

    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self._hooks_run = False

    @abstractmethod
    def hooked(self, payload: Json) -> tuple[str, Json] | None:
        """The tool and the input, if the payload is from the hook that comes before each call."""

    @abstractmethod
    def denial(self, reason: str) -> Json:
        """What that hook prints to stop the call."""

    def input(self, call: Json) -> Json:
        return table(call, "rawInput") or super().input(call)

    def gated(self, payload: Json) -> tuple[str, Json] | None:
        return self.hooked(payload)

    def read_hook(self, payload: Json) -> Request | None:
        self._hooks_run |= "cwd" in payload  # a hook also comes before each prompt reaches the model
        if not self._hooks_run and payload.keys() & {"call", "request", "context"}:
            self.fail("the agent did not run gz-ia's hooks, so its mode did not hold")
        return super().read_hook(payload)

    def reply(self, payload: Json, decision: Decision | None) -> str:
        if "request" in payload:  # the same call passes the hook
            return json.dumps({"allowed": True})
        if not (gated := self.hooked(payload)):
            return "{}"
        verdict, reason = self.rule("", *gated, decision)
        return "" if verdict == "allow" else json.dumps(self.denial(reason))


def texts(call: Json) -> list[str]:
    return [said for block in items(call, "content") if (said := text(block, "content", "text"))]


def diffs(call: Json) -> list[Json]:
    return [block for block in items(call, "content") if at(block, "type") == "diff"]
