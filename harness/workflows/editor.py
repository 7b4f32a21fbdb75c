"""Open a session's worktree in the human's editor."""

import os
import shlex
import shutil

from harness.core.errors import HarnessError, InputError
from harness.core.model import Model
from harness.project.repository import Repository
from harness.sessions.records import load_present
from harness.worktrees.locate import open_worktree


class Opening(Model):
    id: str
    path: str
    editor: str

    @property
    def argv(self) -> list[str]:
        """As in git, the editor is a shell line, such as `code --wait`. The path stays an argument."""
        return ["sh", "-c", f'cd "$1" && {self.editor} "$1"', "sh", self.path]


def prepare_opening(repo: Repository, session: str) -> Opening:
    repo.require_human("open a session in an editor")
    path = open_worktree(repo, load_present(repo, session)).cwd
    hints = (
        "name your editor, such as: export VISUAL=code",
        f'or go there yourself: cd "$(gz-ia path {session})"',
    )
    variable = next((name for name in ("VISUAL", "EDITOR") if os.environ.get(name, "").strip()), None)
    if not variable:
        raise InputError("config", "neither VISUAL nor EDITOR is set", *hints)
    editor = os.environ[variable].strip()
    # Anything but a bare name or path is for the shell to judge.
    if shlex.quote(editor) == editor and not shutil.which(editor):
        raise HarnessError("cannot_run", f"{variable} is {editor}, and there is no such program", *hints)
    return Opening(id=session, path=str(path), editor=editor)
