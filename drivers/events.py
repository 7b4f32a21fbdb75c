"""What an agent did, in words that are the same for every agent."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Ready:
    """The agent has loaded the run's settings, so its mode is in force. See `Launch.handshake`."""


@dataclass(frozen=True)
class Conversation:
    """The agent's own id for this conversation. The latest one is what `resume` continues."""

    id: str


@dataclass(frozen=True)
class Message:
    text: str
    role: Literal["assistant", "user"] = "assistant"


@dataclass(frozen=True)
class ToolStarted:
    id: str
    tool: str
    input: dict[str, Any]
    mutates: bool = True
    """False only for a tool that is known to change nothing."""
    writes: tuple[str, ...] = ()
    """The files that a file tool is about to write: absolute, or relative to the worktree."""


@dataclass(frozen=True)
class ToolFinished:
    id: str
    tool: str
    ok: bool = True
    output: str = ""


@dataclass(frozen=True)
class Asking:
    """An interactive agent shows its own permission dialog. Only its terminal can answer."""

    tool: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Answered:
    """The agent's own dialog has closed."""

    allowed: bool | None = None


@dataclass(frozen=True)
class TurnStarted:
    """The agent has begun to work on a prompt."""


@dataclass(frozen=True)
class TurnFinished:
    """The agent is done with a prompt."""


@dataclass(frozen=True)
class Usage:
    """What was spent since the previous `Usage`. None means unknown, not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Note:
    """Something worth a line in the log, such as a retry."""

    text: str


Event = (
    Ready
    | Conversation
    | Message
    | ToolStarted
    | ToolFinished
    | Asking
    | Answered
    | TurnStarted
    | TurnFinished
    | Usage
    | Note
)
