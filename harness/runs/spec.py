"""A run's options, from the flag or the form to the driver."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from drivers import Intent
from harness.core.model import AppliedSandbox, Mode, Sandbox
from harness.sessions.schema import Record

REMEMBERED = (
    *("driver", "mode", "model", "sandbox", "toolkits", "host"),
    *("until_check", "max_rounds", "max_time", "max_cost", "max_tokens"),
)
"""The options that later runs keep unless they are given again. `Record` has a field for each."""


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What the human asked for. What is left out comes from the session, or else from the configuration.

    Each field is named as its flag is. A detached supervisor gets them as JSON.
    """

    driver: str | None = None
    mode: Mode | None = None
    model: str | None = None
    prompt: str | None = None
    interactive: bool = False
    detach: bool = False
    timeout: float | None = None
    sandbox: Sandbox | None = None
    allow: tuple[str, ...] = ()
    """Approval rules to add to those kept for the session."""
    toolkits: tuple[str, ...] = ()
    until_check: bool | None = None
    max_rounds: int | None = None
    max_time: float | None = None
    """Seconds. For each of the three budgets, 0 lifts it."""
    max_cost: float | None = None
    max_tokens: int | None = None
    host: str | None = None
    fresh: bool = False
    args: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        return cls(**_with_tuples(values))

    def remembered(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in REMEMBERED} | {"toolkits": list(self.toolkits)}

    def with_defaults_from(self, record: Record) -> "RunOptions":
        stored = {name: getattr(record, name) for name in (*REMEMBERED, "args")}
        if self.driver and self.driver != record.driver:
            del stored["model"], stored["args"]  # one agent's model and arguments mean nothing to another
        missing = {name: value for name, value in stored.items() if getattr(self, name) in (None, "", ())}
        return replace(self, **_with_tuples(missing))


@dataclass(frozen=True, kw_only=True)
class RunSpec(RunOptions):
    """The options of a run that has passed every check, with the defaults filled in."""

    session: str
    driver: str = field()  # without `field()`, the default of None would be inherited
    mode: Mode = field()
    effective_sandbox: AppliedSandbox
    """What this run gets. `sandbox` stays what was asked for, which may be `auto` or nothing."""
    effective_toolkits: tuple[str, ...] = ()
    """What this run gets: `toolkits`, the configured ones, and all that they include."""
    prompt_is_task: bool = True
    """Whether a session with no task takes the prompt of its first run for one."""
    is_new: bool = False
    """The session is made for this run, so a host's refusal takes it back."""

    def intent(self, *, worktree: Path, private_dir: Path, env: Mapping[str, str], **rest: Any) -> Intent:
        """What the driver is told. `rest` is what only a supervisor can provide, such as `hook`."""
        return Intent(
            session=self.session,
            mode=self.mode,
            interactive=self.interactive,
            detached=self.interactive and self.detach,
            worktree=worktree,
            private_dir=private_dir,
            env=env,
            prompt=self.prompt,
            model=self.model,
            args=self.args,
            sandboxed=self.effective_sandbox != "off",
            strict=self.effective_sandbox == "strict",
            **{"hook": (), "mcp": (), **rest},
        )


def _with_tuples(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
