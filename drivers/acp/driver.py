"""What the drivers of ACP agents share, and the one that a `[drivers.NAME]` table describes."""

import json
import shlex
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from drivers.acp.translator import AcpTranslator
from drivers.interface import Driver, Intent, Launch, Translator, Unsupported
from drivers.modes import MODES, Mode
from drivers.native import Json
from drivers.strict import read_table

_INPUT_FILE = "bridge.json"


@dataclass(frozen=True, kw_only=True)
class BridgeInput:
    name: str
    argv: list[str]
    folder: str
    hook: list[str]
    mode: Mode
    interactive: bool
    prompt: str | None
    conversation: str | None
    servers: list[Json]
    session_mode: str
    login: str
    status_text: str
    error_text: str
    rewrites: list[str]
    model: str | None = None
    """To choose through the protocol, for an agent that has no flag for it."""
    preface: str = ""
    """Goes before the run's first prompt."""


class AcpDriver(Driver):
    """A subclass says how its agent starts. The bridge is what the supervisor then starts."""

    takes_instructions = True
    session_mode = ""
    """The agent's own mode in which it asks."""
    login = ""
    """How to log in. By default, what the agent says of that."""
    status_text = ""
    """A pattern for what the agent itself says in the model's voice."""
    error_text = r"(?is)error: .*(\b40[13]\b|unauthori[sz]ed|authentication|api[ _-]?key)"
    """A pattern for the last words of a turn that failed, although the agent ended it normally."""
    rewrites: tuple[str, ...] = ()
    """Files of the repository that the agent reformats as it starts. The bridge puts them back."""
    translator_class: type[AcpTranslator] = AcpTranslator

    @abstractmethod
    def agent(self, intent: Intent) -> Launch:
        """The agent's own command line, variables and files."""

    def servers(self, intent: Intent) -> list[Json]:
        """The MCP servers to hand over through the protocol."""
        return [{"name": "gz", "command": intent.mcp[0], "args": intent.mcp[1:], "env": []}]

    def bridge_input(self, intent: Intent, agent: Launch) -> BridgeInput:
        return BridgeInput(
            name=self.name,
            argv=list(agent.argv),
            folder=str(intent.cwd),
            hook=list(intent.hook),
            mode=intent.mode,
            interactive=intent.interactive,
            prompt=intent.prompt,
            conversation=intent.conversation,
            servers=self.servers(intent),
            session_mode=self.session_mode,
            login=self.login,
            status_text=self.status_text,
            error_text=self.error_text,
            rewrites=list(self.rewrites),
        )

    def plan(self, intent: Intent) -> Launch:
        agent = self.agent(intent)
        files = {**agent.files, _INPUT_FILE: json.dumps(asdict(self.bridge_input(intent, agent)))}
        return replace(agent, argv=(*intent.acp_bridge, str(intent.private_dir / _INPUT_FILE)), files=files)

    def translator(self, intent: Intent) -> Translator:
        return self.translator_class(intent)


class ConfiguredAcpDriver(AcpDriver):
    """The protocol lets an agent act without asking, so only the sandbox can make it readonly."""

    verified = False
    asks_at_will = True

    def __init__(
        self, name: str, command: Sequence[str], model: Sequence[str], modes: Mapping[Mode, Sequence[str]]
    ) -> None:
        self.name, self.program = name, command[0]
        self.install_hint = f"install {command[0]}, or correct `command` under [drivers.{name}]"
        self._command, self._model, self._arguments = command, model, modes
        self.sandbox_modes = frozenset[Mode]({"readonly"})
        how: dict[Mode, str] = {
            "readonly": "the sandbox makes the worktree read-only",
            "autonomous": "whatever it asks is allowed",
        }
        if "supervised" in modes:
            how["supervised"] = f"as configured: {shlex.join(modes['supervised']) or 'no arguments'}"
        else:
            self.refusals = {"supervised": "ACP lets an agent edit and run commands without asking"}
        self.modes = {mode: how[mode] for mode in MODES if mode in how}

    def agent(self, intent: Intent) -> Launch:
        model = [word.replace("{model}", intent.model) for word in self._model] if intent.model else []
        return Launch(argv=(*self._command, *self._arguments.get(intent.mode, ()), *model, *intent.args))

    def bridge_input(self, intent: Intent, agent: Launch) -> BridgeInput:
        given = super().bridge_input(intent, agent)
        preface = intent.instructions and f"<instructions>\n{intent.instructions}\n</instructions>\n"
        return replace(given, model=None if self._model else intent.model, preface=preface)


def read_settings(path: Path) -> Json:
    try:
        return read_table(path)
    except (OSError, ValueError) as error:
        raise Unsupported(str(error), f"correct or remove {path}") from error


def private_path(intent: Intent, name: str) -> str:
    """For a flag that takes a list, and would silently skip both halves of a path with a comma."""
    if "," in (path := str(intent.private_dir / name)):
        raise Unsupported(f"this agent cannot be given {path}, which has a comma", "rename that folder")
    return path


def refuse_repository_programs(intent: Intent, name: str, files: Iterable[Path]) -> None:
    """For an agent that cannot be told to ignore the repository's settings."""
    if intent.mode == "readonly" and not intent.sandboxed and (file := next(iter(files), None)):
        raise Unsupported(
            f"{file} may have {name} start programs or write files, "
            "so readonly mode holds only in the sandbox",
            "repeat the command with --sandbox repo",
        )
