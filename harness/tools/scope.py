"""The folder, mode and session that a kernel serves, and helpers for our plugins."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict

from harness.core.errors import HarnessError, InputError
from harness.core.model import Mode, Model
from harness.project.repository import Repository
from orchy import Kernel, ToolError

_CONTEXT_KEY = "_scope"
_CALLERS_MISTAKES = ("invalid_input", "not_found", "removed", "creating")


class Arguments(Model):
    # A misspelt argument must be an error, and not be ignored.
    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Scope:
    directory: Path
    mode: Mode = "supervised"
    repo: Repository | None = None
    session: str | None = None

    def context(self) -> dict[str, object]:
        """The first three keys are promised to outside plugins."""
        return {"directory": self.directory, "mode": self.mode, "session": self.session, _CONTEXT_KEY: self}


def scope_of(kernel: Kernel) -> Scope:
    scope: Scope = kernel.context[_CONTEXT_KEY]
    return scope


@contextmanager
def tool_errors() -> Iterator[None]:
    """A use case's error, as a tool reports it."""
    try:
        yield
    except HarnessError as error:
        mistake = isinstance(error, InputError) or error.kind in _CALLERS_MISTAKES
        raise ToolError(error.kind, error.message, *error.hints, fault=not mistake) from error
    except (ToolError, OSError):
        raise
    except Exception as error:
        from harness.core.bugs import as_harness_error

        bug = as_harness_error(error)
        raise ToolError(bug.kind, bug.message, *bug.hints, fault=True) from error
