"""The agent: send, stop or run the tools, append, repeat."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from orchy.agent.client import ChatClient, ModelError
from orchy.agent.context import shortened
from orchy.agent.messages import Message, Reply, ToolCall, unanswered
from orchy.bus import EventBus
from orchy.tools import Result, ToolError

StopReason = Literal["stop", "max_turns", "length", "error"]


class Toolbox(Protocol):
    @property
    def definitions(self) -> list[dict[str, Any]]: ...

    async def call(self, name: str, arguments: Any) -> Result: ...


@dataclass(frozen=True)
class Turn:
    number: int
    reply: Reply


@dataclass(frozen=True)
class ToolStep:
    call: ToolCall
    result: Result


@dataclass
class AgentOutcome:
    stop_reason: StopReason = "max_turns"
    answer: str = ""
    turns: list[Turn] = field(default_factory=list)
    steps: list[ToolStep] = field(default_factory=list)
    error: ModelError | None = None


@dataclass
class Agent:
    """Publishes `agent.turn` (Turn), `agent.call` (ToolCall), `agent.step` (ToolStep) and `agent.message`.

    After a full context it publishes `agent.retry`, and then `agent.history` with what is left.
    """

    model: ChatClient
    tools: Toolbox
    bus: EventBus
    system: str
    history: list[Message] = field(default_factory=list)

    async def answer(self, prompt: str, max_turns: int) -> AgentOutcome:
        for id in unanswered(self.history):  # servers refuse a history with a call left open
            self._append(
                {"role": "tool", "tool_call_id": id, "content": "interrupted: the outcome is unknown"}
            )
        self._append({"role": "user", "content": prompt})
        outcome, images = AgentOutcome(), list[dict[str, Any]]()
        for number in range(1, max_turns + 1):
            try:
                reply = await self._ask_showing(images)
            except ModelError as error:
                outcome.stop_reason, outcome.error = "error", error
                break
            outcome.turns.append(Turn(number, reply))
            self.bus.publish("agent.turn", outcome.turns[-1])
            if reply.text or reply.calls:
                self._append(reply.message)
            if not reply.calls:  # their presence decides: servers disagree about `finish_reason`
                outcome.answer = reply.text
                outcome.stop_reason, outcome.error = _ending(reply)
                break
            steps = [await self._run(call) for call in reply.calls]
            outcome.steps += steps
            images = [
                block for step in steps for block in step.result.content or () if block["type"] == "image"
            ]
        return outcome

    async def _ask_showing(self, images: list[dict[str, Any]]) -> Reply:
        """A tool's message can hold only text, so images follow it. They are too large for the history."""
        if images:
            urls = (f"data:{image['mimeType']};base64,{image['data']}" for image in images)
            parts: Any = [{"type": "text", "text": "The images that those calls returned:"}]
            parts += [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            messages: list[Message] = [{"role": "system", "content": self.system}, *self.history]
            try:
                return await self.model.complete(
                    [*messages, {"role": "user", "content": parts}], self.tools.definitions
                )
            except ModelError as error:  # many models take no images
                self.bus.publish("agent.retry", f"{error.message}; trying again without the images")
        return await self._ask()

    async def _ask(self) -> Reply:
        """Keep a shortened history only if the model accepts it: a larger model could still use it all."""
        history = self.history
        while True:
            messages: list[Message] = [{"role": "system", "content": self.system}, *history]
            try:
                reply = await self.model.complete(messages, self.tools.definitions)
            except ModelError as error:
                if error.kind != "context_full" or not (shorter := shortened(history)):
                    raise
                if history is self.history:
                    self.bus.publish("agent.retry", "the context is full; dropping the oldest output")
                history = shorter
            else:
                if history is not self.history:
                    self.history = history
                    self.bus.publish("agent.history", history)
                return reply

    async def _run(self, call: ToolCall) -> ToolStep:
        self.bus.publish("agent.call", call)
        if call.problem:
            result = Result(error=ToolError("invalid_input", call.problem, "make the call again"))
        else:
            result = await self.tools.call(call.name, call.arguments)
        self.bus.publish("agent.step", step := ToolStep(call, result))
        self._append({"role": "tool", "tool_call_id": call.id, "content": result.text})
        return step

    def _append(self, message: Message) -> None:
        self.history.append(message)
        self.bus.publish("agent.message", message)


def _ending(reply: Reply) -> tuple[StopReason, ModelError | None]:
    if reply.finish_reason == "content_filter":
        return "error", ModelError("refused", "the provider's content filter stopped the reply")
    return "length" if reply.finish_reason == "length" else "stop", None
