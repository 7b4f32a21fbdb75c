"""The folder that the built-in agent's file tools stay inside."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.git.runner import Git, join_nul
from harness.tools.scope import tool_errors
from orchy import ToolError

LARGEST_FILE = 10 << 20


@dataclass(frozen=True)
class Workspace:
    root: Path
    """Already resolved."""

    @cached_property
    def in_git(self) -> bool:
        """False also for a folder that is itself ignored, as in a home directory that is a repository."""
        git = Git(self.root)
        inside = git.maybe("rev-parse", "--is-inside-work-tree") == "true"
        return inside and not (git.text("rev-parse", "--show-prefix") and git.maybe("check-ignore", "."))

    def locate(self, path: str) -> Path:
        """Where a path really leads, once every symlink is followed."""
        if "\0" in path:
            raise ToolError("invalid_input", "a path cannot hold a NUL")
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            raise ToolError("forbidden", f"{path} leads outside {self.root}", "use a path inside it")
        if ".git" in (part.lower() for part in real.relative_to(self.root).parts):
            raise ToolError("forbidden", f"{path} belongs to git itself")
        return real

    def name(self, file: Path) -> str:
        return str(file.relative_to(self.root))

    def read(self, path: str) -> bytes:
        """What is read goes to the model's server, and ignored files are where secrets live."""
        file = self.locate(path)
        with file_errors(path):
            size = file.stat().st_size
            if not file.is_file():
                raise ToolError("invalid_input", f"{path} is not a file", "see what there is with list_files")
            if self._is_private(self.name(file)):
                why = "git ignores it" if self.in_git else "it is hidden"
                raise ToolError("forbidden", f"{path} is not served, because {why} and it may hold secrets")
            if size > LARGEST_FILE:
                raise ToolError("invalid_input", f"{path} is over {LARGEST_FILE >> 20} MB", "use search")
            return file.read_bytes()

    def files(self, path: str) -> list[str]:
        """The files at or below a path, less the private ones."""
        start = self.locate(path)
        with file_errors(path):
            start.stat()
            if self.in_git:
                listed = Git(self.root).fields(
                    "ls-files", "-zco", "--exclude-standard", "--", self.pathspec(path)
                )
                return sorted({name for name in listed if os.path.lexists(self.root / name)})
        found = [self.name(start)] if start.is_file() else []
        for folder, folders, names in os.walk(start):
            folders[:] = [name for name in folders if not name.startswith(".")]
            found += [self.name(Path(folder, name)) for name in names]
        return sorted(name for name in found if not self._is_private(name))

    def pathspec(self, path: str) -> str:
        return f":(literal){self.name(self.locate(path))}"

    def _is_private(self, name: str) -> bool:
        if not self.in_git:
            return any(part.startswith(".") for part in Path(name).parts)
        # From the file's own folder, so that a submodule answers for its files.
        file = self.root / name
        answer = Git(file.parent).run(
            "check-ignore", "-z", "--stdin", stdin=join_nul([f"./{file.name}"]), check=False
        )
        return answer.returncode != 1


@contextmanager
def file_errors(path: str) -> Iterator[None]:
    """A wrong path is the model's mistake, and says nothing about the tool's health."""
    try:
        with tool_errors():
            yield
    except OSError as error:
        kind = "not_found" if isinstance(error, FileNotFoundError) else "invalid_input"
        raise ToolError(kind, f"{path}: {error.strerror}") from error
