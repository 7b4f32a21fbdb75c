"""What the command that started a supervisor gives it for showing the run to the human."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from harness.runs.io.pipes import QueuedWriter
from harness.sessions.approvals import Approval
from orchy import EventBus


class ApprovalPrompt(Protocol):
    """Both methods may block: they are called in a thread."""

    def question(self, approval: Approval) -> str:
        """The text that presents a request."""

    def answer(self, approval: Approval, line: str) -> str:
        """Act on a line that the human typed. Returns what to ask next, or nothing."""


@dataclass
class Frontend:
    writer: QueuedWriter = field(default_factory=QueuedWriter)
    """Everything for the terminal goes through here, so that it stays in order."""
    screen: int = 1
    """The descriptor that an interactive agent draws on."""
    subscribe: Callable[[EventBus], None] = lambda bus: None
    started: Callable[[], None] = lambda: None
    approval_prompt: ApprovalPrompt | None = None
    """Without one, requests are answered only from other terminals."""
