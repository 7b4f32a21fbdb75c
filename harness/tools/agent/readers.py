"""The built-in agent's tools for looking at files."""

import os
import re

from pydantic import Field

from harness.git.runner import Git
from harness.tools.agent.workspace import Workspace, file_errors
from harness.tools.pages import Offset, Page, as_text, page
from harness.tools.scope import Arguments
from orchy import Tool, ToolError, tool

_MATCHES_PER_FILE = 100
_LONGEST_MATCH = 300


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
    def read_file(wanted: FileToRead) -> Page:
        """Read a text file, by its path from the working folder."""
        return Page(**page(as_text(workspace.read(wanted.path), wanted.path), wanted.offset))

    @tool("read")
    def list_files(folder: Folder) -> Page:
        """List the files in a folder and all folders below it, one to a line."""
        return Page(**page("\n".join(workspace.files(folder.path)), folder.offset))

    @tool("read")
    def search(query: Search) -> Page:
        """Find the lines that match a pattern, as path:line:text. At most 100 are given for each file."""
        return Page(**page("\n".join(_matches(workspace, query)), query.offset))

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
