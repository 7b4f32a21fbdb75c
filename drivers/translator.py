"""What the translators of our own drivers share: one meaning for each mode, and no event sent twice."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from drivers import events
from drivers.events import Event
from drivers.gate import GATE_FAILED
from drivers.interface import Call, Decision, Hook, Intent, Request, Translator
from drivers.native import Json, amount, parse, table
from drivers.prompts import literal

Verdict = Literal["allow", "ask", "deny"]


class BaseTranslator(Translator, ABC):
    """A subclass reads native JSON in `read_line` and `read_hook`, and calls the methods below.

    An agent may report one thing through its stream, its hooks and its transcript, in any order.
    """

    def __init__(self, intent: Intent) -> None:
        super().__init__(intent)
        self.error: str | None = None
        """Why the latest turn failed."""
        self.ready = False
        self.working = False
        self.open_calls: dict[str, events.ToolStarted] = {}
        self.dialog: str | None = None
        """The call that the agent's own permission dialog is about."""
        self._conversation = intent.conversation
        self._events: list[Event] = []
        self._seen: set[str] = set()
        self._told: Counter[tuple[str, bool]] = Counter()
        self._gated: set[str] = set()
        self._gate_failed = False
        self._turns = 0

    @abstractmethod
    def read_line(self, native: Json) -> None:
        """Read one object of a headless run's stream."""

    @abstractmethod
    def read_hook(self, payload: Json) -> Request | None:
        """Read one hook payload, and say if it must wait for the human."""

    def read_transcript(self) -> None:
        """Catch up with what the agent only writes to a file."""

    @abstractmethod
    def mutates(self, tool: str, input: Json) -> bool:
        """False only for a call that is known to change nothing."""

    @abstractmethod
    def writes(self, tool: str, input: Json) -> Iterable[str]:
        """The files that a file tool is about to write."""

    def describe(self, payload: Json) -> Call | None:
        """The command, edit or MCP tool that waits at the gate, if this hook payload is about one."""
        return None

    def line(self, line: str) -> Iterable[Event]:
        if native := parse(line):
            self.read_line(native)
        else:
            self.note(line)
        return self._drain()

    def hook(self, payload: Json) -> Hook:
        self.read_transcript()
        request = self.read_hook(payload)
        return Hook(self._drain(), request, self.describe(payload))

    def poll(self) -> Iterable[Event]:
        self.read_transcript()
        return self._drain()

    def typed(self, text: str) -> str:
        return literal(text)

    def failure(self, exit_code: int) -> str | None:
        if self.intent.interactive:  # the human saw any error, and chose to leave
            return super().failure(exit_code)
        if self._gate_failed:
            return "a tool call was refused because the gate that asks gz-ia failed"
        if reason := self.error or super().failure(exit_code):
            return reason
        if self.working:
            return "the agent exited without finishing its turn"
        return "the agent never began to work on the prompt" if self.ready and not self._turns else None

    def emit(self, event: Event) -> None:
        self._events.append(event)

    def first_time(self, key: str) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new

    def loaded(self) -> None:
        if not self.ready:
            self.ready = True
            self.emit(events.Ready())

    def identify(self, conversation: str) -> None:
        if conversation and conversation != self._conversation:
            self._conversation = conversation
            self.emit(events.Conversation(conversation))

    def say(self, text: str, role: Literal["assistant", "user"] = "assistant") -> None:
        # The supervisor already has a headless run's prompt.
        if text.strip() and (role == "assistant" or self.intent.interactive):
            self.emit(events.Message(text.strip(), role))

    def note(self, text: str) -> None:
        if text.strip():
            self.emit(events.Note(text.strip()))

    def start_turn(self) -> None:
        if not self.working:
            self.working, self.error = True, None
            self.emit(events.TurnStarted())

    def finish_turn(self) -> None:
        if self.working:
            for id in list(self.open_calls):
                self.finish_call(id, ok=False, output="the turn ended before this call reported a result")
            self.working = False
            self._turns += 1
            self.emit(events.TurnFinished())

    def start_call(self, id: str, tool: str, input: Json, *, at_gate: bool = False) -> None:
        """The gate and the stream both report a call. They are counted, since some models reuse ids."""
        self._told[id, at_gate] += 1
        if self._told[id, at_gate] > self._told[id, not at_gate]:
            writes = tuple(filter(None, self.writes(tool, input)))
            self.open_calls[id] = events.ToolStarted(id, tool, input, self.mutates(tool, input), writes)
            self.emit(self.open_calls[id])

    def finish_call(self, id: str, *, ok: bool, output: str = "") -> None:
        if not ok:
            self.notice_broken_gate(id, output)
        if call := self.open_calls.pop(id, None):
            if id == self.dialog:
                self.close_dialog(True if ok else None)
            self.emit(events.ToolFinished(id, call.tool, ok, output))

    def notice_broken_gate(self, id: str, output: str) -> None:
        self._gate_failed |= GATE_FAILED in output and id not in self._gated

    def open_dialog(self, id: str, tool: str, input: Json) -> None:
        self.close_dialog(None)
        self.dialog = id
        self.emit(events.Asking(tool, input))

    def close_dialog(self, allowed: bool | None) -> None:
        if self.dialog is not None:
            self.dialog = None
            self.emit(events.Answered(allowed))

    def verdict(self, tool: str, input: Json) -> Verdict:
        """The one definition of the modes."""
        if self.intent.mode == "autonomous" or not self.mutates(tool, input):
            return "allow"
        return "ask" if self.intent.mode == "supervised" else "deny"

    def rule(self, id: str, tool: str, input: Json, decision: Decision | None) -> tuple[Verdict, str]:
        """What a gate answers, with a reason for the model. "ask" is for the agent's own dialog."""
        self._gated.add(id)
        if decision is None:
            verdict, reason = self.verdict(tool, input), f"This session is {self.intent.mode}."
        elif decision.allowed:
            verdict, reason = "allow", "The user allowed this."
        else:
            verdict, reason = "deny", f"This was denied: {decision.reason or 'the user said no'}"
        if verdict == "deny":
            self.finish_call(id, ok=False, output=reason)
        return verdict, reason

    def spend(self, input_tokens: int, output_tokens: int, cost: float = 0) -> None:
        """Agents report a cost of 0 for a model whose price they do not know."""
        if input_tokens or output_tokens or cost:
            self.emit(events.Usage(input_tokens, output_tokens, cost or None))

    def _drain(self) -> list[Event]:
        drained, self._events = self._events, []
        return drained


class UsageTotals:
    """For an agent whose totals run on across resumes: what has been reported, by conversation."""

    def __init__(self, translator: BaseTranslator) -> None:
        self._translator = translator
        self._reported = translator.memory["spent"] = dict(table(translator.memory, "spent"))

    def add(self, conversation: str, input_tokens: int, output_tokens: int) -> None:
        before_input, before_output, _ = self._totals(conversation)
        self.reach(conversation, before_input + input_tokens, before_output + output_tokens)

    def reach(self, conversation: str, input_tokens: float, output_tokens: float, cost: float = 0) -> None:
        before = list(self._totals(conversation))
        after = list(map(max, before, (input_tokens, output_tokens, cost)))
        self._reported[conversation] = dict(zip(("input", "output", "cost"), after, strict=True))
        self._translator.spend(
            int(after[0] - before[0]), int(after[1] - before[1]), round(after[2] - before[2], 9)
        )

    def _totals(self, conversation: str) -> Iterator[float]:
        return (amount(self._reported, conversation, name) for name in ("input", "output", "cost"))
