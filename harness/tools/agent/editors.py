"""The built-in agent's tools for changing files. Checks run before a human is asked, and again after."""

import os
import shutil
from pathlib import Path
from typing import Any

from pydantic import Field

from harness.core.model import Model
from harness.tools.agent.workspace import Workspace, file_errors
from harness.tools.scope import Arguments
from orchy import Tool, ToolError, tool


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
