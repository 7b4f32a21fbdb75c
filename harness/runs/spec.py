"""A run that has passed every check, and what its driver is told about it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from drivers import Intent, Unsupported
from harness.core.errors import HarnessError
from harness.core.model import Mode, Sandbox

WRITE_TOKEN = "GZ_IA_GITHUB_WRITE_TOKEN"


@dataclass(frozen=True, kw_only=True)
class Order:
    """All that a supervisor needs besides the record. It travels to a detached one as JSON."""

    session: str
    driver: str
    mode: Mode
    interactive: bool
    sandbox: Literal["repo", "off"]
    sandbox_asked: Sandbox | None = None
    model: str | None = None
    prompt: str | None = None
    args: Sequence[str] = ()
    timeout: float | None = None
    fresh: bool = False
    """Forget the driver's conversation."""

    def intent(self, *, worktree: Path, private_dir: Path, env: Mapping[str, str], **rest: Any) -> Intent:
        return Intent(
            session=self.session,
            mode=self.mode,
            interactive=self.interactive,
            worktree=worktree,
            private_dir=private_dir,
            env=env,
            prompt=self.prompt,
            model=self.model,
            args=tuple(self.args),
            sandboxed=self.sandbox == "repo",
            **{"hook": (), "mcp": (), **rest},
        )


def without_write_token(env: Mapping[str, str]) -> dict[str, str]:
    """For the agent and for the processes that we start around it, whose environment it could read."""
    return {name: value for name, value in env.items() if name != WRITE_TOKEN}


@contextmanager
def refusals() -> Iterator[None]:
    """Turn a driver's refusal into an error of ours."""
    try:
        yield
    except Unsupported as refusal:
        raise HarnessError("unsupported", str(refusal), *refusal.hints) from refusal
