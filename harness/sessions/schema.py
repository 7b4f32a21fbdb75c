"""The session record, as stored in `<id>.json`."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field

from harness.core.model import AppliedSandbox, Mode, Model, Sandbox

FORMAT = 1
"""Of events, of requests, and of a record that holds nothing newer."""
NEWEST_FORMAT = 2

State = Literal[
    "creating",
    "ready",
    "queued",
    "running",
    "checking",
    "needs_approval",
    "idle",
    "finished",
    "failed",
    "stopped",
    "lost",
    "removed",
    "unreachable",  # only shown, never stored
]
Stage = Literal["READ", "PENDING", "FINISH"]
PullState = Literal["open", "draft", "merged", "closed"]
LIVE_STATES = ("running", "checking", "needs_approval", "idle")
NO_TOOLKITS = "none"
"""As a name after `-T`, it leaves out the configured ones."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds_since(timestamp: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()


def local_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


class Stored(Model):
    # Fields that a later release added survive our rewriting the record.
    model_config = ConfigDict(extra="allow")


class Base(Stored):
    ref: str | None
    """The branch or other name that the session began from; None for a detached HEAD."""
    commit: str
    """Where it began, or what it was last synced with."""
    tracks: str | None = None
    """The full name of `ref`, if that is a ref."""


class PullOrigin(Stored):
    """The pull request that a session began from."""

    repository: str
    number: int
    title: str = ""
    author: str = ""
    remote: str
    """The name or URL to fetch it from."""
    trusted: bool = False
    """The human has agreed to run the commits that the session has of it."""
    pushed_from: str | None = None
    """The session's fork when `session pr` last pushed."""

    @property
    def head_ref(self) -> str:
        return f"refs/pull/{self.number}/head"


class Inherited(Stored):
    """One ancestor's work, as a session in a stack was given it."""

    session: str
    commit: str
    on: str
    """The parent of `commit`."""
    tree: str
    ts: str
    """When the ancestor's files were read."""
    source: str | None = None
    """The tree of those files. `tree` differs from it once the base has moved on."""


class KnownPull(Stored):
    """The session's pull request, as it was when GitHub was last asked."""

    ts: str
    repository: str
    number: int
    url: str
    state: PullState
    checks: Literal["passed", "failed", "pending"] | None = None
    comments: int | None = None
    tree: str | None
    """The session's work that it holds."""


class Snapshot(Stored):
    """A worktree at one moment."""

    ts: str
    tree: str
    """The files, less what we provisioned. This is what is reviewed and what lands."""
    raw: str
    """The files as they were. This is what is put back."""
    parents: list[str]
    """The session's HEAD, then the other side of a merge in progress."""
    fork: str
    """The newest commit of the base in the session's history."""
    conflicts: list[str] = []
    """Files whose conflict was unresolved."""

    def same_as(self, other: "Snapshot") -> bool:
        return (self.raw, self.parents) == (other.raw, other.parents)


class Checkpoint(Stored):
    n: int
    reason: str
    snapshot: Snapshot


class Landing(Stored):
    """One `get`."""

    ts: str
    kind: Literal["squash", "merge", "staged"]
    branch: str
    before: str
    """The parent of `commit`."""
    commit: str
    """The result. For a staged landing it is on no branch."""
    fork: str
    """The newest commit that the session and the checkout shared."""
    base: str
    """The baseline: the tree that this get measured from. It is not the session's base branch."""
    taken: str
    """The baseline with the changes that landed. The next get measures from it."""
    holder: str
    """The commit that keeps these objects alive, and that the `Harness-Snapshot` trailer names."""
    snapshot: Snapshot
    files: list[str]
    undone: bool = False
    revert: str | None = None
    """The commit from which on the work is taken back, unless the landing itself was dropped."""


class Note(Stored):
    """A review note that is not sent yet."""

    n: int = 0
    text: str = ""
    path: str | None = None
    first: int | None = None
    last: int | None = None
    removed: bool = False
    """The lines are numbered as before the change."""
    quote: list[str] = []
    """The lines as they were then, each with its sign in the diff."""

    @property
    def address(self) -> str:
        lines = f":{self.first}" * bool(self.first) + f"-{self.last}" * (self.last != self.first)
        return (self.path or "the whole change") + lines

    @property
    def place(self) -> str:
        return self.address + " (removed lines, as numbered before)" * self.removed


class CommandResult(Model):
    command: str
    exit_code: int
    output: str
    """The last lines of stdout and stderr, masked."""


class Checked(Stored):
    """The latest `check`."""

    ts: str
    ok: bool
    snapshot: str
    failed: CommandResult | None = None


class Provisioned(Stored):
    """What we put in the worktree."""

    copied: list[str] = []
    """Ignored files and folders, from `.worktreeinclude`."""
    hidden: list[str] = []
    """Untracked paths to treat as ignored: large results of `setup`, and what a rewind stopped ignoring."""
    setup: tuple[str, str] | None = None
    """The trees before and after `setup`, if it changed a file that is not ignored."""
    setup_pending: bool = False
    finished_at: float | None = None
    """When the files were all in place."""
    insertions: list[tuple[str, str]] = []
    """Text that an agent's CLI adds by itself, as (path, text)."""


class Sparse(Stored):
    """The patterns of a sparse checkout."""

    cone: bool
    patterns: str
    """As `git sparse-checkout list` prints them."""


class Removal(Stored):
    ts: str
    snapshot: Snapshot
    branch: str
    """The tip of the session's branch, which differs from its HEAD if the agent left it."""
    staged: str
    """The index, as a tree."""
    unmerged: list[str] = []
    """The index entries of unresolved conflicts."""
    sparse: Sparse | None = None
    not_kept: list[str] = []
    all_got: bool = False
    """It was removed without force, so none of its work was waiting."""
    previous_state: State = "ready"
    done: bool = False


class Run(Stored):
    """The current or latest run."""

    n: int
    started: str
    interactive: bool
    detached: bool = False
    sandbox: AppliedSandbox = "off"
    toolkits: list[str] = []
    """All that it got, also the configured and the included ones."""
    pid: int | None = None
    """The supervisor's. Whether it lives is told by its lock, never by this number."""
    place: str | None = None
    """The folder of the run's sockets."""
    queues_messages: bool = False
    """It is headless, and gives its agent another turn for a message. Earlier releases' runs do not."""
    finished: str | None = None
    exit_code: int | None = None
    reason: str | None = None


class Totals(Stored):
    """Sums over every run, kept here so that no report has to read the log."""

    duration_s: float | None = None
    turns: int | None = None
    tool_calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    rounds: int = 0
    unreported: list[str] = []
    """`cost` or `tokens`, if an agent has worked without reporting it."""


class QueueEntry(Stored):
    """The latest run that was queued. It stays after the start, so that `resume --group` can repeat it."""

    owner: str | None
    """The submission whose dispatcher will start it. None once it is paused or taken out."""
    order: int
    """Across submissions: when it was first queued, in microseconds."""
    options: dict[str, Any]
    """`RunOptions`, masked."""
    secret_args: bool = False
    """The arguments for the agent held a secret, and were left out."""
    after: list[str] = []
    jobs: int | None = None
    key: str | None = None
    """What a repeated batch knows the task by."""
    made: bool = False
    """The session has got its worktree."""
    runs: int = 0
    """How many runs came before this one."""
    left: str | None = None
    """When it was paused or taken out without a run, and in `reason`, why."""
    reason: str | None = None


class Placement(Stored):
    """Where on its host a session is, and how far we have followed it."""

    place: str
    project: str
    token: str
    """Tells it from any earlier session there that had the same id."""
    address: dict[str, str] = {}
    """Where the host's settings led when the place was asked for."""
    worktree: str | None = None
    """Its path there, as its requests spell it."""
    port: int = 0
    """The first of its ports there."""
    owner: str | None = None
    """The state folder that it was last fetched into. A copy of the repository has another."""
    temporary: bool = False
    """The place is deleted when its run has ended and its work is here."""
    mirrored: Snapshot | None = None
    """Our worktree, when it last held the same as the host's."""
    fetched: list[str] = []
    """The host's tree and parents at that time."""
    checkpoint: int = 0
    """The last of the host's that we have."""
    memories: list[str] = []
    """Those that its agent proposed, and that were put to the human."""
    heard: str | None = None
    """When the host last reported on it."""
    unreachable: str | None = None
    problem: str | None = None
    """Why the host may hold newer work than we do."""
    operation: str | None = None
    """The rebase or the like that is unfinished there."""
    left_out: dict[str, str] = {}
    """Work there that no snapshot can hold, and why."""


class Record(Stored):
    v: int = FORMAT
    id: str
    created: str
    state: State
    stage: Stage | None = None
    origin: str
    """The checkout it was made from, not the remote. Absolute, or relative to the common git directory."""
    origin_link: str | None = None
    """git's name for that checkout, if it is a linked worktree. It survives `git worktree move`."""
    worktree: str
    """Absolute, or relative to that checkout."""
    branch: str
    base: Base
    port: int
    dir: str | None = None
    """Where in the worktree the agent and `exec` start. None is its root."""
    human_edits: list[str] = []
    """The commits that have held the human's uncommitted edits: one from `new`, then one for each sync."""
    pull: PullOrigin | None = None
    group: str | None = None
    queue: QueueEntry | None = None
    parent: str | None = None
    """The session whose work this one builds on."""
    inherited: list[Inherited] = []
    """What it has been given of its ancestors' work, oldest first."""
    host: str | None = None
    """Where everything runs. The worktree here is then a copy, for review and landing."""
    placement: Placement | None = None
    host_warnings: list[str] = []

    driver: str
    mode: Mode
    model: str | None = None
    task: str | None = None
    issue: int | None = None
    issue_repository: str | None = None
    args: list[str] = []
    """Arguments for the agent, kept from `new` until a run has started with them."""
    sandbox: Sandbox | None = None
    """What `--sandbox` last asked for. Later runs keep to it."""
    toolkits: list[str] = []
    """What `-T` last asked for."""
    until_check: bool | None = None
    """Its rounds have had no answer yet, so the next headless run goes on with them."""
    max_rounds: int | None = None
    max_time: float | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    run: Run | None = None
    conversations: dict[str, str] = {}
    """Each driver's own id for the conversation."""
    driver_memory: dict[str, dict[str, Any]] = {}
    last_message: str | None = None
    queued_messages: list[str] = []
    """Sent to a headless run, and not yet acted on. What a run leaves goes to the next one."""
    activity: str | None = None
    """What the agent is doing now."""
    totals: Totals = Field(default_factory=Totals)
    leaks: list[str] = []

    provisioned: Provisioned = Field(default_factory=Provisioned)
    reviewed: Snapshot | None = None
    notes: list[Note] = []
    last_note: int = 0
    dismissed: list[str] = []
    """Warnings that the human has read."""
    checked: Checked | None = None
    sync_conflicts: list[str] = []
    checkpoints: list[Checkpoint] = []
    landings: list[Landing] = []
    pull_requests: dict[str, list[int]] = {}
    """Each branch that `session pr` pushed, with the numbers of its pull requests."""
    known_pull: KnownPull | None = None
    pushed_as: str | None = None
    """The name that `session pr` keeps pushing to, after the branch was renamed."""
    removal: Removal | None = None

    @property
    def format_needed(self) -> int:
        """The first release would call a newer value damaged, and offer to rebuild the record."""
        if self.parent or self.inherited:  # it would land a child without its parent
            return NEWEST_FORMAT
        if self.host:  # it would run the session's code here
            return NEWEST_FORMAT
        if self.queue and not self.queue.made:
            return NEWEST_FORMAT
        states = {self.state, self.removal.previous_state if self.removal else None}
        return NEWEST_FORMAT if self.is_strict or states & {"queued", "checking"} else FORMAT

    @property
    def has_worktree(self) -> bool:
        """A queued session gets one only when its turn comes."""
        return self.state not in ("creating", "removed") and (not self.queue or self.queue.made)

    @property
    def is_waiting(self) -> bool:
        """It is in the queue, or its turn has come and its worktree is being made."""
        being_made = self.state == "creating" and not self.removal
        return self.state == "queued" or bool(being_made and self.queue and self.queue.owner)

    @property
    def state_once_made(self) -> State:
        return "ready" if not self.queue else "queued" if self.queue.owner or self.placement else "stopped"

    @property
    def there(self) -> Placement:
        """For a session that is known to be on its host."""
        assert self.placement
        return self.placement

    @property
    def shown_state(self) -> State:
        out_of_reach = (
            self.placement and self.placement.unreachable and self.state in ("queued", *LIVE_STATES)
        )
        return "unreachable" if out_of_reach else self.state

    @property
    def offline_warnings(self) -> list[str]:
        """For a command that reads its files."""
        if self.shown_state != "unreachable":
            return []
        when = f", at {local_time(self.there.heard)}" if self.there.heard else ""
        return [f"{self.host} is out of reach, so this is the work as last fetched{when}"]

    @property
    def warnings(self) -> list[str]:
        """What whoever reviews or lands it must know."""
        where = f"on {self.host}: " if self.host else ""  # a command in one is to be run there
        return [*(where + leak for leak in self.leaks), *self.warnings_of_host]

    @property
    def warnings_of_host(self) -> list[str]:
        found = list(self.host_warnings)
        if placement := self.placement:
            if placement.problem:
                found.append(f"{self.host} may hold newer work: {placement.problem}")
            found += [
                f"{path} is left out, and stays on {self.host}: {why}"
                for path, why in placement.left_out.items()
            ]
            if placement.temporary and self.state not in ("queued", "removed", *LIVE_STATES):
                found += self._why_its_pod_stays(placement)
        return found

    def _why_its_pod_stays(self, placement: Placement) -> list[str]:
        stays = f"its pod stays on {self.host}, and holds its cpu and memory"
        if placement.problem or placement.left_out:
            return [
                f"{stays}; to free it, move or delete that work with gz-ia session exec {self.id} -- sh, "
                f"or give it up with gz-ia session rm --force {self.id}"
            ]
        return [f"{stays}, until it can be deleted: {placement.unreachable}"] if placement.unreachable else []

    @property
    def runs(self) -> int:
        return self.run.n if self.run else 0

    @property
    def reason(self) -> str | None:
        """Why it failed, stopped, was lost or is paused."""
        if self.queue and self.queue.runs == self.runs:
            return self.queue.reason
        return self.run.reason if self.run and self.state in ("failed", "stopped", "lost") else None

    @property
    def is_strict(self) -> bool:
        """Then nothing runs on its files outside the strict sandbox, whoever asks."""
        return "strict" in (self.sandbox, self.run and self.run.sandbox)

    def was_merged(self, tree: str) -> bool:
        """Whether exactly this work went through a pull request that was merged."""
        return bool(self.known_pull and (self.known_pull.state, self.known_pull.tree) == ("merged", tree))

    @property
    def runs_nothing_here(self) -> bool:
        """So its worktree gets no hook, no copied file, no `setup` and no `teardown`."""
        return self.awaits_consent or bool(self.host)

    @property
    def awaits_consent(self) -> bool:
        """It holds a stranger's code, so nothing may be copied into it or run on it."""
        return self.pull is not None and not self.pull.trusted
