"""What the two sides say of a session. Whatever a host sends passes these models, or is refused whole."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field

from harness.core.model import AppliedSandbox, Model
from harness.sessions.approvals import Status
from harness.sessions.log import RUN_TOPICS
from harness.sessions.schema import Base, CommandResult, Stage, State

# The events of a run. What the human does is logged here alone, so a host cannot claim a get or a review.
RUN_EVENTS = (*RUN_TOPICS, "check")
# What a run leaves in the record. The mode is not among them: a host must not choose the next run's.
RUN_FIELDS = (
    *("stage", "activity", "last_message", "queued_messages", "conversations", "driver_memory", "leaks"),
    *("totals", "checked", "until_check"),
)


def _moment(text: str) -> str:
    if not datetime.fromisoformat(text).tzinfo:
        raise ValueError("it has no time zone")
    return text


def _index_entry(text: str) -> str:
    # Not pydantic's `pattern`, which refuses a file name that is not UTF-8.
    if not re.fullmatch(f"[0-7]{{6}} {_OID} [123]\t[^\0]+", text):
        raise ValueError("it is no entry of an index")
    return text


_OID = "(?:[0-9a-f]{40}|[0-9a-f]{64})"
Oid = Annotated[str, Field(pattern=f"^{_OID}$")]
Moment = Annotated[str, AfterValidator(_moment)]
Count = Annotated[int, Field(gt=-(2**53), lt=2**53)]
Amount = Annotated[float, Field(gt=-1e15, lt=1e15)]


class Message(Model):
    model_config = ConfigDict(allow_inf_nan=False)


class Files(Message):
    """A worktree, as far as it is the session's work."""

    tree: Oid
    parents: Annotated[list[Oid], Field(min_length=1, max_length=8)]
    unmerged: list[Annotated[str, AfterValidator(_index_entry)]] = []
    """The index entries of unresolved conflicts."""

    def objects(self) -> dict[str, str]:
        """Each object that it names, with its kind."""
        blobs = (entry.split(" ")[1] for entry in self.unmerged if not entry.startswith("160000"))
        return {self.tree: "tree", **dict.fromkeys(self.parents, "commit"), **dict.fromkeys(blobs, "blob")}


class Checkpoint(Message):
    n: Count
    ts: Moment
    reason: str
    files: Files


class Run(Message):
    """It has no process id and no sockets, which would mean something else here."""

    n: Count
    started: Moment
    interactive: bool
    sandbox: AppliedSandbox
    toolkits: list[str]
    finished: Moment | None
    exit_code: int | None
    reason: str | None


class Totals(Message):
    duration_s: Amount | None
    turns: Count | None
    tool_calls: Count | None
    input_tokens: Count | None
    output_tokens: Count | None
    cost_usd: Amount | None
    rounds: Count
    unreported: list[str]


class Checked(Message):
    ts: Moment
    ok: bool
    snapshot: Oid
    failed: CommandResult | None


class Event(Message):
    ts: Moment
    stage: Stage | None
    type: str
    data: dict[str, Any]
    offset: Count
    """Where the next one begins in the host's log."""


class Call(Message):
    """The fields of `drivers.Call`."""

    tool: str = ""
    command: str | None = None
    folder: str | None = None
    edits: list[str] = []
    mcp_tool: str | None = None
    host: str | None = None


class Request(Message):
    """It has no `action`, so a host cannot have this machine carry anything out."""

    id: Annotated[str, Field(pattern="^[0-9a-f]{6}$")]
    ts: Moment
    tool: str
    input: dict[str, Any]
    answerable: bool
    call: Call | None
    status: Status
    reason: str
    rule: str | None
    decided: Moment | None


class Report(Message):
    """What has become of a session on its host."""

    active: bool
    """It runs, or will without our doing, or has more events to report."""
    state: State
    reason: str | None
    worktree: str
    task: str | None
    run: Run | None
    stage: Stage | None
    activity: str | None
    last_message: str | None
    queued_messages: list[str]
    conversations: dict[str, str]
    driver_memory: dict[str, dict[str, Any]]
    leaks: list[str]
    totals: Totals
    checked: Checked | None
    until_check: bool | None

    port: Annotated[int, Field(ge=0, lt=2**16)] = 0
    files: Files | None = None
    """None if it has no worktree yet, or if it is live and they were reported a moment ago."""
    operation: Literal["rebase", "cherry-pick", "revert", "bisect"] | None = None
    """What git is in the middle of there."""
    left_out: dict[str, str] = {}
    """The work that `files` cannot hold, and why."""
    problem: str | None = None
    """Why its files could not be read."""
    checkpoints: list[Checkpoint] = []
    stashes: Annotated[list[Oid], Field(max_length=256)] = []
    events: list[Event] = []
    requests: Annotated[list[Request], Field(max_length=256)] = []
    memories: Annotated[list[str], Field(max_length=64)] = []
    screen: str | None = None


class Plan(Message):
    """What a host needs to make a session, or to bring it up to date."""

    id: str
    token: str
    branch: str
    base: Base
    files: Files | None
    """None for a queued session that has no worktree yet."""
    sync_conflicts: list[str]
    record: dict[str, Any]
    """Further fields of its record."""
