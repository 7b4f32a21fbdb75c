"""Commits that are made in the human's name."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.git.config import is_on
from harness.git.runner import Git
from harness.project.repository import Repository


def user_commit(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    # Unlike `git commit`, `commit-tree` does not look at commit.gpgsign.
    sign = is_on(git, "commit.gpgsign")
    options = [*(["-S"] if sign else []), *(word for parent in parents for word in ("-p", parent))]
    result = git.run("commit-tree", *options, tree, stdin=os.fsencode(message), check=False, patient=True)
    reason = os.fsdecode(result.stderr).strip()
    if result.returncode and not all(git.maybe("var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER")):
        raise HarnessError(
            "no_identity",
            "git does not know who you are, so it cannot commit; nothing was changed",
            'git config --global user.name "Your Name"',
            "git config --global user.email you@example.com",
        )
    if result.returncode:
        raise HarnessError(
            "commit_failed",
            f"git could not {'sign' if sign else 'make'} the commit, so nothing was changed: {reason}",
            "check that `git commit` works in this checkout, then repeat the command",
        )
    return result.stdout.decode().strip()


def verified_message(repo: Repository, message: str) -> str:
    """The message as the commit-msg hook leaves it. No file has landed yet, so the hook is the human's."""
    with tempfile.TemporaryDirectory(prefix="gz-ia-") as folder:
        file = Path(folder, "COMMIT_EDITMSG")
        file.write_bytes(os.fsencode(message))
        arguments = ("hook", "run", "--ignore-missing", "commit-msg", "--", str(file))
        result = Git(repo.checkout).run(*arguments, check=False, hooks=True, patient=True)
        if result.returncode:
            subject = message.partition("\n")[0]
            said = os.fsdecode(result.stdout + result.stderr).strip()
            raise HarnessError(
                "hook_refused",
                f"the commit-msg hook refused {subject!r}; nothing was changed\n{said}".strip(),
                "give another message with -m, or skip the hook with --no-verify",
            )
        return os.fsdecode(file.read_bytes())
