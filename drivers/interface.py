"""A driver is a translator: intent to launch plan, and native output to events."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from drivers.events import Event
from drivers.modes import Mode
from drivers.strict import Needs
from drivers.upgrades import upgrade_hint
from drivers.versions import installed_version, is_older

_UNKNOWN_CONVERSATION = (
    r"(?i)no (saved )?(conversation|session|rollout) found|(conversation|session)( \S+)? not found"
)


class Unsupported(Exception):
    """The driver cannot do what was asked, so the run is refused."""

    def __init__(self, message: str, *hints: str) -> None:
        super().__init__(message)
        self.hints = hints


@dataclass(frozen=True, kw_only=True)
class Intent:
    """What the human asked for, and what the supervisor provides."""

    session: str
    mode: Mode
    interactive: bool
    detached: bool = False
    """Interactive, but nobody may be watching: ask with a `Request`, not in the agent's own dialog."""
    worktree: Path
    folder: Path | None = None
    """Where in the worktree the agent is started, if the human chose. See `cwd`."""
    checkout: Path | None = None
    """The human's checkout, for which the agent may hold settings of the user's."""
    private_dir: Path
    """A folder for this run's files. The agent can read it, but may be unable to write there."""
    hook: tuple[str, ...]
    """A command that takes one JSON payload on stdin and prints `Translator.reply`.

    It exits 2, with the reason on stderr, when it gets no answer from the supervisor.
    """
    mcp: tuple[str, ...]
    """A command that serves Orchy's tools on stdio. It needs nothing from the environment."""
    gz_tools: Collection[str] = ()
    """Internal: the names of those tools. It is filled after `Driver.plan`, before the agent starts."""
    acp_bridge: tuple[str, ...] = ()
    """Internal: the command through which our own drivers speak ACP."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The environment that the agent will get, before `Launch.env`. It may lead into the worktree."""
    outside_paths: Mapping[str, str] = field(default_factory=dict)
    """Internal: PATH and its like for `outside_env`."""
    prompt: str | None = None
    instructions: str = ""
    """Text to add beside the user's and the repository's instructions. See `Driver.takes_instructions`."""
    model: str | None = None
    conversation: str | None = None
    """The conversation to resume."""
    memory: Mapping[str, Any] = field(default_factory=dict)
    """`Translator.memory`, as this driver's previous run in the session left it."""
    args: tuple[str, ...] = ()
    """Arguments from the human, to pass on unchanged."""
    max_cost_usd: float | None = None
    """What this process may still spend, for an agent that can stop itself sooner than it reports."""
    max_tokens: int | None = None
    """The same, in tokens."""
    sandboxed: bool = False
    strict: bool = False
    """The sandbox is the strict one, where the agent has only what `Driver.needs` asks for."""
    kept: Mapping[Path, Path] = field(default_factory=dict)
    """Strict only: each of `Driver.conversation_folders` as the agent sees it, and where it really is."""
    git_dirs: tuple[Path, ...] = ()
    """Where a commit writes outside the worktree, for agents that have a sandbox of their own."""

    @property
    def cwd(self) -> Path:
        return self.folder or self.worktree

    @property
    def outside_env(self) -> dict[str, str]:
        """For a program that the driver starts, outside the sandbox. It finds nothing of an agent's."""
        return {**self.env, **self.outside_paths}

    def leads_out(self, path: Path) -> bool:
        """Whether a driver must not read this worktree file: a sandboxed agent may have made it a link.

        Only the strict sandbox hides the checkout, to which `setup` often links.
        """
        real = Path(os.path.realpath(path))
        readable = filter(None, (self.worktree, None if self.strict else self.checkout))
        return self.sandboxed and not any(real.is_relative_to(os.path.realpath(top)) for top in readable)

    def refuse_links_out(self, *paths: Path) -> None:
        """For settings on which a mode rests, and which the agent would obey even if we skipped them."""
        for path in paths:
            if self.leads_out(path):
                raise Unsupported(
                    f"{path} leads out of the worktree by a link, which an agent may have made",
                    "remove the link, or put a copy in its place",
                )

    def host_path(self, path: str) -> str:
        """Where to read a file that the agent names. Empty if it is not a strict agent's own."""
        for seen, real in self.kept.items():
            found = Path(os.path.realpath(real / os.path.relpath(path or "/", seen)))
            if found.is_relative_to(real):
                return str(found)
        return "" if self.strict else path


@dataclass(frozen=True)
class Insertion:
    """Text that the agent's CLI itself adds to a worktree file. It is no part of the session's work."""

    path: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How to start the agent. Its working directory is always `Intent.cwd`."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str | None = None
    """Headless only: written to the agent's stdin, which is then closed."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Files to write first, by path relative to `Intent.private_dir`."""
    handshake: bool = False
    """The mode holds only once the agent reports `Ready`. If it acts before that, it is ended."""
    insertions: tuple[Insertion, ...] = ()
    private_folders: Mapping[str, Path] = field(default_factory=dict)
    """Sandbox only: each key becomes a writable folder in `Intent.private_dir`, seen at the path given.

    For a folder in which the agent names files by process id, which is the same in every sandbox.
    """


@dataclass(frozen=True)
class Request:
    """A tool call that must wait for a human."""

    tool: str
    input: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Call:
    """What a tool call would do, in the terms of the approval rules. Set `command`, `edits` or `mcp_tool`."""

    tool: str = ""
    """The agent's own name for the tool, for the log."""
    command: str | None = None
    """A shell command."""
    edits: tuple[str, ...] = ()
    """Every file that a file tool would write or delete: absolute, or relative to `folder`."""
    folder: str | None = None
    """Where the command or the edit really happens. Without it, a rule can deny the call but not allow it."""
    mcp_tool: str | None = None
    """`SERVER__TOOL`, for a server other than `Intent.mcp`, which applies the rules itself."""
    host: str | None = None
    """`HOST:PORT`. Only the strict sandbox's proxy sets it."""


@dataclass(frozen=True)
class Decision:
    allowed: bool
    reason: str = ""


@dataclass(frozen=True)
class Hook:
    """What one hook payload means."""

    events: Iterable[Event] = ()
    request: Request | None = None
    call: Call | None = None
    """For the approval rules, in every mode. If one decides, `reply` gets that, even with no `request`."""


class Translator:
    """Reads one run. Its methods are called one at a time, and may keep state."""

    def __init__(self, intent: Intent) -> None:
        self.intent = intent
        self.memory: dict[str, Any] = dict(intent.memory)
        """JSON that is kept for the next run, such as totals that an agent reports cumulatively."""

    def line(self, line: str) -> Iterable[Event]:
        """Translate one line of a headless agent's stdout."""
        return ()

    def hook(self, payload: dict[str, Any]) -> Hook:
        """Translate what the agent sent to the hook command."""
        return Hook()

    def reply(self, payload: dict[str, Any], decision: Decision | None) -> str:
        """What the hook command prints. `decision` is None when neither a human nor a rule decided."""
        return ""

    def poll(self) -> Iterable[Event]:
        """Report what fires no hook. Called about once a second, and once after the agent exits."""
        return ()

    def typed(self, text: str) -> str:
        """What to paste into the agent's idle terminal so that the model gets `text`, not a command."""
        return text

    def failure(self, exit_code: int) -> str | None:
        """Why the run failed, or None. Several agents exit 0 after a failure."""
        return f"the agent exited with code {exit_code}" if exit_code else None

    def lost_conversation(self, last_words: str) -> bool:
        """Whether a resumed agent that failed before doing anything says that its conversation is gone.

        It is then started again, with a handover. `last_words` is the end of its stderr or its
        terminal's output, and the reason for the failure.
        """
        return bool(re.search(_UNKNOWN_CONVERSATION, last_words))


class Driver(ABC):
    """One agent. Register a subclass under the `gz_ia.drivers` entry point."""

    name: str
    modes: Mapping[Mode, str]
    """How each mode is enforced, in a few words. A mode that is absent is refused."""
    refusals: Mapping[Mode, str] = {}
    """Why a mode is absent from `modes`, for the human who asks for it."""
    program: str | None = None
    """The executable to look for on PATH."""
    install_hint: str = ""
    update_command: str = ""
    """What upgrades a copy that the agent's own installer put there."""
    oldest: str | None = None
    """The oldest version of the program in which the modes are known to hold."""
    conversation_folders: tuple[str, ...] = ()
    """What a resume needs, from the home folder. A strict session or a container has its own."""
    sandbox_modes: frozenset[Mode] = frozenset()
    """The modes that hold only inside the sandbox."""
    verified: bool = True
    """False when the driver has never been run against the real agent."""
    plain_output: bool = False
    """True when a headless run prints text for people, which is then shown as it comes."""
    needs_prompt: bool = True
    """Whether a headless run is pointless without a prompt."""
    reports: Collection[str] = ("cost", "tokens")
    """What it tells of its spending, unless its output is plain. A budget of anything else is refused."""
    prices_each_reply: bool = False
    """True when a cost comes with each report of tokens. One without then shows that no cost will come."""
    applies_rules: bool = False
    """True when each command and edit waits for the hook command, and is described in `Hook.call`."""
    asks_at_will: bool = False
    """Short of `applies_rules`: the calls that the agent chooses to ask about are in `Hook.call`."""
    takes_instructions: bool = False
    """True when `Intent.instructions` reaches the model: in every mode, in subagents and on a resume."""
    switches_mode: bool = False
    """True when a live run goes between supervised and autonomous as `Translator.intent` is replaced."""

    def version(self, env: Mapping[str, str]) -> str | None:
        """The version of the installed program, or None if there is none or it does not say."""
        return installed_version(self.program, env) if self.program else None

    def check(self, intent: Intent) -> None:
        """Raise `Unsupported` if the run must be refused. Called before the worktree exists."""
        if self.oldest and (found := self.version(intent.env)) and is_older(found, self.oldest):
            raise Unsupported(
                f"{self.name} {found} is too old: its modes are known to hold from {self.oldest} on",
                self.upgrade_hint(intent.env),
            )

    def check_machine(self, env: Mapping[str, str]) -> None:  # noqa: B027
        """Raise `Unsupported` if the installed agent cannot work here. For `doctor` and `driver list`."""

    def upgrade_hint(self, env: Mapping[str, str]) -> str:
        """How to upgrade the copy that is on PATH."""
        found = self.program and shutil.which(self.program, path=env.get("PATH"))
        if not found:
            return f"upgrade it: {self.install_hint}"
        return upgrade_hint(Path(found), self.install_hint, self.update_command)

    def needs(self, intent: Intent) -> Needs | None:
        """What the agent needs in the strict sandbox. With None it gets no settings and no key.

        Raise `Unsupported` for a login that cannot be kept outside, or ValueError for unreadable settings.
        """
        return None

    @abstractmethod
    def plan(self, intent: Intent) -> Launch:
        """Build the launch plan, or raise `Unsupported`."""

    def translator(self, intent: Intent) -> Translator:
        return Translator(intent)
