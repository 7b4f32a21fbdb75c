"""Prompts to an ACP agent, and what comes back: text, tool calls, requests for permission and usage."""

import asyncio
import re
from collections.abc import Callable

from drivers import events
from drivers.acp.driver import BridgeInput
from drivers.native import Json, at, items, table, text
from drivers.prompts import PLAIN_PREFIX
from harness.agent.acp.connection import AgentBroken, AgentRefused, Connection
from harness.agent.acp.opening import Opening
from harness.agent.supervisor import SupervisorClient
from harness.core.text import one_line
from orchy.mcp.jsonrpc import METHOD_NOT_FOUND

_LONGEST_MESSAGE = 1 << 20  # characters; a longer one is logged in parts
_MOST_FOLLOW_UPS = 100
_CANCEL_SECONDS = 15
_STOPS = {
    "max_tokens": "the model's reply was cut off at its length limit",
    "max_turn_requests": "the agent reached its limit of model requests",
    "refusal": "the model refused to go on",
}

Show = Callable[[str, str], None]
"""Takes a kind (`text`, `note`, `done` or `failed`) and what to print."""


class Turns:
    def __init__(self, given: BridgeInput, connection: Connection, supervisor: SupervisorClient) -> None:
        self._given, self._connection, self._supervisor = given, connection, supervisor
        self._opening = Opening(given, connection)
        self.show: Show = lambda kind, text: None
        self._id = ""
        self._preface = given.preface
        self._prompted = self._acted = self._interrupted = False
        self._text = self._error = ""
        self._calls: dict[str, Json] = {}
        self._reported: set[str] = set()
        self._requests: set[asyncio.Task[None]] = set()
        self._denials: list[str] = []

    async def open(self) -> None:
        self._id = await self._opening.open()

    async def answer(self, prompt: str) -> str | None:
        """Have the agent work on a prompt. Returns why that failed, if it did."""
        if self._opening.resumes:
            self._supervisor.add(events.Conversation(self._id))
        self._supervisor.send()
        self._denials, self._acted, self._interrupted = [], False, False
        # Agents take these for commands of their own, some of which loosen the mode.
        lead = PLAIN_PREFIX if prompt.lstrip().startswith(("/", "$", "!")) else ""
        failure, told = await self._prompt(lead + prompt), set[str]()
        # An answer to a request has no room for a reason, and some agents end their turn at a denial.
        for _ in range(_MOST_FOLLOW_UPS):
            if failure or not (untold := [denial for denial in self._denials if denial not in told]):
                break
            told.update(untold)
            go_on = "Do not seek the same effect in another way. Go on with whatever else is left to do."
            failure = await self._prompt("\n".join([*dict.fromkeys(untold), go_on]))
        return failure or (None if self._acted else "the agent ended its turn without a word or a tool call")

    def receive(self, message: Json) -> None:
        method, params = text(message, "method"), table(message, "params")
        if method == "session/request_permission" and "id" in message:
            self.log_text()
            call = self._merged(table(params, "toolCall"), adding=True)
            task = asyncio.create_task(self._permit(message["id"], call, items(params, "options")))
            self._requests.add(task)
            task.add_done_callback(self._requests.discard)
        elif "id" in message:
            error = {"code": METHOD_NOT_FOUND, "message": f"gz-ia does not offer {method}"}
            self._connection.send(id=message["id"], error=error)
        elif method == "session/update" and self._prompted:  # what comes before is a replay
            self._update(table(params, "update"))

    async def _prompt(self, prompt: str) -> str | None:
        blocks = [{"type": "text", "text": part} for part in (self._preface, prompt) if part]
        self._prompted, self._preface, self._error = True, "", ""
        turn = self._connection.request("session/prompt", sessionId=self._id, prompt=blocks)
        try:
            stop = text(await asyncio.shield(turn), "stopReason")
        except AgentRefused as error:
            return self._opening.explain(error)
        except asyncio.CancelledError:
            await self._interrupt(turn)
            raise
        finally:
            self._withdraw_requests()
            self.log_text()
            if turn.done() and not turn.exception():
                self._supervisor.send(turn_usage=table(turn.result(), "usage"))
        if self._error:
            if not (await self._supervisor.question(said_error=True)).get("by_model"):
                return self._opening.explain(Exception(one_line(self._error, 600)))
            self._add_words("")
            self.log_text()
        if stop == "end_turn" or (stop == "cancelled" and self._denials):
            return None
        return _STOPS.get(stop, f"the agent gave up its turn: {stop or 'it did not say why'}")

    async def _interrupt(self, turn: "asyncio.Future[Json]") -> None:
        if self._connection.closed:
            return
        self._interrupted = True
        self._connection.send(method="session/cancel", params={"sessionId": self._id})
        self._withdraw_requests()
        await asyncio.wait([turn], timeout=_CANCEL_SECONDS)
        if not turn.done():  # it is still at work, so it cannot be shown as idle
            raise AgentBroken(f"{self._given.name} did not stop its turn when it was interrupted")

    def _update(self, update: Json) -> None:
        match text(update, "sessionUpdate"):
            case "agent_message_chunk":
                if not at(update, "_meta", "parentToolCallId"):  # a subagent's words are not the answer
                    self._add_text(text(update, "content", "text"))
                if usage := table(update, "_meta", "usage"):
                    self._supervisor.send(call_usage=usage)
            case "usage_update":
                self._report(context=update)
            case "tool_call" | "tool_call_update":
                if self._error:
                    self._add_words("")
                self.log_text()
                self._acted = True
                self._track(self._merged(update))

    def _add_text(self, chunk: str) -> None:
        given = self._given
        if given.error_text and re.match(given.error_text, chunk):
            self._error = chunk
        elif given.status_text and re.match(given.status_text, chunk):
            self._note(chunk)
        elif chunk:
            self._add_words(chunk)

    def _note(self, note: str) -> None:
        self.log_text()
        self._supervisor.send(events.Note(note))
        self.show("note", note)

    def _add_words(self, chunk: str) -> None:
        chunk, self._error = self._error + chunk, ""  # what looked like an error was the model's after all
        self._acted = True
        self._text += chunk
        self.show("text", chunk)
        if len(self._text) > _LONGEST_MESSAGE:
            self.log_text()
            self._supervisor.send()

    def log_text(self) -> None:
        if self._text:
            self._supervisor.add(events.Message(self._text))
        self._text = ""

    def _merged(self, update: Json, *, adding: bool = False) -> Json:
        """All that is known of a call. A request may be only an id, or cut short what came before it."""
        call = self._calls.setdefault(text(update, "toolCallId"), {})
        new = {key: value for key, value in update.items() if value or (key, value) == ("content", [])}
        if adding:
            earlier = items(call, "content")
            new["content"] = earlier + [block for block in items(new, "content") if block not in earlier]
            if table(call, "rawInput"):
                new["rawInput"] = call["rawInput"] | table(new, "rawInput")
        call.update(new)
        return dict(call)

    def _track(self, call: Json) -> None:
        """Each report costs a process, so make one when the call's input is known, and one at its end."""
        id, status = text(call, "toolCallId"), text(call, "status")
        if status in ("completed", "failed"):
            del self._calls[id]
            self._reported.discard(id)
            self._report(call=call)
            self.show("done" if status == "completed" else "failed", _subject(call))
        elif id not in self._reported and (status == "in_progress" or call.get("rawInput")):
            self._reported.add(id)
            self._report(call=call)

    def _report(self, **report: Json) -> None:
        if not self._supervisor.send(**report):
            raise AgentBroken(f"gz-ia did not take the report of what {self._given.name} did")

    async def _permit(self, id: object, call: Json, options: list[object]) -> None:
        """The first option of its kind, and never "always": an agent may save that for good."""
        by_kind = {text(option, "kind"): at(option, "optionId") for option in reversed(options)}
        chosen, self._acted = None, True
        try:
            if self._interrupted:
                return
            if "allow_once" in by_kind:
                reply = await self._supervisor.question(request=call)
            else:
                reply = {"reason": "The agent offered no way to allow this only once."}
                self._note(f"`{_subject(call)}` was denied. {reply['reason']}")
            chosen = by_kind.get("allow_once" if reply.get("allowed") else "reject_once")
            if not reply.get("allowed"):
                reason = reply.get("reason", "gz-ia could not check it.")
                self._denials.append(f"Your call `{_subject(call)}` did not run. {reason}")
        finally:
            outcome = (
                {"outcome": "cancelled"} if chosen is None else {"outcome": "selected", "optionId": chosen}
            )
            self._connection.send(id=id, result={"outcome": outcome})

    def _withdraw_requests(self) -> None:
        for request in self._requests:
            request.cancel()


def _subject(call: Json) -> str:
    names = (text(call, *keys) for keys in (("rawInput", "command"), ("title",), ("kind",), ("toolCallId",)))
    return one_line(next(filter(None, names), ""), 200)
