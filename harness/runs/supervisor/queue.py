"""Messages for a headless agent, which takes no input until its turn is over."""

from harness.core.secrets import mask
from harness.runs.supervisor.events import summary
from harness.runs.supervisor.recorder import Recorder


class MessageQueue:
    """The record keeps a masked copy of each until the agent has acted on it, in case the run ends first."""

    def __init__(self, recorder: Recorder, prompt: str | None) -> None:
        self._recorder = recorder
        self.waiting: list[str] = []
        self._in_prompt = [text for text in recorder.record.queued_messages if text in (prompt or "")]

    def add(self, text: str) -> None:
        self.waiting.append(text)
        self._recorder.record.queued_messages.append(mask(text))
        self._recorder.save()
        self._recorder.note(f"queued for the next turn: {summary(text)}")

    def take_prompt(self) -> str:
        """Everything that waits, as the prompt of one turn."""
        texts, self.waiting = self.waiting, []
        self._in_prompt = self._recorder.record.queued_messages[-len(texts) :] if texts else []
        return "\n\n".join(texts)

    def prompt_arrived(self) -> None:
        while self._in_prompt:
            self._recorder.record.queued_messages.remove(self._in_prompt.pop())
