"""The built-in agent's tools for reading and changing files, and the folder that they stay inside."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from harness.core.model import Model
from harness.git.runner import Git, join_nul
from harness.tools.pages import Offset, TextPage, as_text, page
from harness.tools.scope import Arguments, tool_errors
from orchy import Tool, ToolError, tool

LARGEST_FILE = 10 << 20
_MATCHES_PER_FILE = 100
_LONGEST_MATCH = 300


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


class FileToRead(Arguments):
    path: str
    offset: Offset = 0


class Folder(Arguments):
    path: str = "."
    offset: Offset = 0


class Search(Folder):
    pattern: str = Field(
        min_length=1, pattern=r"^[^\x00]*$", description="A POSIX extended regular expression."
    )
    ignore_case: bool = False


def reading_tools(workspace: Workspace) -> list[Tool]:
    @tool("read")
    def read_file(wanted: FileToRead) -> TextPage:
        """Read a text file, by its path from the working folder."""
        return TextPage(**page(as_text(workspace.read(wanted.path), wanted.path), wanted.offset))

    @tool("read")
    def list_files(folder: Folder) -> TextPage:
        """List the files in a folder and all folders below it, one to a line."""
        return TextPage(**page("\n".join(workspace.files(folder.path)), folder.offset))

    @tool("read")
    def search(query: Search) -> TextPage:
        """Find the lines that match a pattern, as path:line:text. At most 100 are given for each file."""
        return TextPage(**page("\n".join(_matches(workspace, query)), query.offset))

    return [read_file, list_files, search]


def _matches(workspace: Workspace, query: Search) -> list[str]:
    served = set(workspace.files(query.path))
    with file_errors(query.path):
        result = Git(workspace.root).run(
            *("grep", "--untracked" if workspace.in_git else "--no-index", "-znIE", f"-m{_MATCHES_PER_FILE}"),
            *("--no-color", "--no-column", "--no-full-name", "--no-recurse-submodules"),
            *(["-i"] if query.ignore_case else []),
            *("-e", query.pattern, "--", workspace.pathspec(query.path)),
            check=False,
        )
    if result.returncode > 1:
        raise ToolError("invalid_input", result.stderr.decode(errors="replace").strip())
    lines = re.findall(
        r"([^\0]+)\0(\d+)\0([^\n]*)\n", os.fsdecode(result.stdout)
    )  # a name may hold a newline
    return [f"{name}:{':'.join(rest)[:_LONGEST_MATCH]}" for name, *rest in lines if name in served]


class NewContent(Arguments):
    path: str
    content: str


class Edit(Arguments):
    path: str
    old: str = Field(min_length=1, description="The exact text to replace. It must occur once.")
    new: str
    replace_all: bool = Field(default=False, description="Replace it wherever it occurs.")


class Written(Model):
    path: str
    bytes: int


def editing_tools(workspace: Workspace) -> list[Tool]:
    def target(path: str) -> Path:
        file = workspace.locate(path)
        with file_errors(path):
            if file.exists() and not file.is_file():
                raise ToolError("invalid_input", f"{path} is not a file")
        return file

    def shown(change: NewContent | Edit) -> dict[str, Any]:
        """With the file that would really change, should the path be a symlink."""
        if isinstance(change, Edit):
            _edited(workspace, change)
        return {**change.model_dump(exclude_defaults=True), "path": workspace.name(target(change.path))}

    def write(path: str, content: bytes) -> Written:
        file = target(path)
        with file_errors(path):
            _replace(file, content)
        return Written(path=workspace.name(file), bytes=len(content))

    @tool("write", preview=shown, idempotent=True)
    def write_file(change: NewContent) -> Written:
        """Create a file, or replace all of its content. Missing folders are made."""
        return write(change.path, change.content.encode())

    @tool("write", preview=shown)
    def edit_file(edit: Edit) -> Written:
        """Replace a piece of text in a file. Read the file first."""
        return write(edit.path, _edited(workspace, edit))

    return [write_file, edit_file]


def _edited(workspace: Workspace, edit: Edit) -> bytes:
    """Works on bytes, so that the rest of the file stays as it is in any encoding."""
    content, old, new = workspace.read(edit.path), edit.old.encode(), edit.new.encode()
    if b"\r\n" in content and content.count(b"\r\n") == content.count(b"\n"):  # models write \n regardless
        old, new = (text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (old, new))
    count = content.count(old)
    if not count:
        raise ToolError("not_found", f"{edit.path} does not hold that text", "read the file again")
    if count > 1 and not edit.replace_all:
        raise ToolError(
            "invalid_input",
            f"{edit.path} holds that text {count} times",
            "include more of what surrounds it, or set replace_all",
        )
    return content.replace(old, new)


def _replace(file: Path, content: bytes) -> None:
    """By renaming: a full disk then leaves the old content, and a hard link to elsewhere is left alone."""
    file.parent.mkdir(parents=True, exist_ok=True)
    temporary = file.with_name(f".gz-ia-{os.urandom(4).hex()}.tmp")
    try:
        temporary.write_bytes(content)
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.replace(file)
    finally:
        temporary.unlink(missing_ok=True)
