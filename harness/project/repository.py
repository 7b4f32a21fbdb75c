"""Find the repository, the human's checkout in it, and our state beside it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, InputError
from harness.core.outside_messages import BROKEN_LINK, NOT_A_CHECKOUT, NOT_A_REPOSITORY, says
from harness.git.runner import Git, GitError, require_version

# The reason on every session's `git worktree lock`, followed by its id. It marks the worktree as ours.
LOCK_REASON = "gz-ia session "


@dataclass(frozen=True)
class Repository:
    checkout: Path
    """The human's checkout. From inside a session, the one that the session was made from."""
    git_dir: Path
    common_dir: Path
    git: Git
    """Runs in the human's checkout."""
    inside: str | None = None
    """The session whose worktree the command was started in."""

    @property
    def state(self) -> Path:
        """Entries that belong to no session start with a dot, which no id does."""
        return self.common_dir / "harness"

    def private(self, session: str) -> Path:
        """The folder for whatever a session stores besides its record and log."""
        return self.state / f"{session}.d"

    @property
    def calling_agent(self) -> str | None:
        """The session whose agent started this command, if it belongs to this repository."""
        session = os.environ.get("GZ_IA_SESSION")
        paths = stored_paths(self.common_dir, session) if session else None
        if not paths:
            return None
        claimed = os.environ.get("GZ_IA_WORKTREE")
        return session if not claimed or Path(claimed).resolve() == paths[1].resolve() else None

    def require_human(self, action: str) -> None:
        if session := self.calling_agent:
            raise HarnessError(
                "human_only",
                f"only the human can {action}, and this command comes from the agent of session {session}",
                "finish your work in the worktree, and tell the human that it is ready",
            )


def find_repository(start: Path | None = None) -> Repository:
    try:
        start = start or Path.cwd()
    except FileNotFoundError:
        gone = os.environ.get("PWD", "the current folder")
        raise InputError("no_repository", f"{gone} no longer exists", "cd to your own checkout") from None
    require_version()
    checkout, git_dir, common_dir = _locate(start)
    session, common_dir = _session_of(git_dir, common_dir)
    if session and (paths := stored_paths(common_dir, session)):
        made_from = paths[0] if paths[0].is_dir() else common_dir.parent
        checkout, git_dir, its_common_dir = _locate(made_from)
        if its_common_dir != common_dir:
            raise HarnessError(
                "checkout_missing",
                f"the checkout that session {session} was made from is gone: {paths[0]}",
                "run the command from another checkout of this repository",
            )
    return Repository(checkout, git_dir, common_dir, Git(checkout, git_dir), session)


def stored_paths(common_dir: Path, session: str) -> tuple[Path, Path] | None:
    """A session's checkout and worktree, read without building its record."""
    return _paths(common_dir, _peek(common_dir, session))


def intact_worktree(repo: Repository, session: str) -> Path | None:
    """The session's worktree, if it plainly needs no repair. This is all that `session path` waits for."""
    record = _peek(repo.common_dir, session)
    paths = _paths(repo.common_dir, record)
    if not paths or record.get("v") != 1 or record.get("state") in ("creating", "removed"):
        return None
    try:
        link = os.fsdecode((paths[1] / ".git").read_bytes())
    except OSError:
        return None
    return paths[1] if link == f"gitdir: {repo.common_dir}/worktrees/{session}\n" else None


def _peek(common_dir: Path, session: str) -> dict[str, Any]:
    try:
        return dict(json.loads((common_dir / "harness" / f"{session}.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _paths(common_dir: Path, record: dict[str, Any]) -> tuple[Path, Path] | None:
    try:
        made_from = Path(os.path.normpath(common_dir / record["origin"]))
        return made_from, made_from / record["worktree"]
    except (KeyError, TypeError):
        return None


def _locate(start: Path) -> tuple[Path, Path, Path]:
    # An agent's ceiling would hide the repository around its worktree.
    git = Git(start).with_env(GIT_CEILING_DIRECTORIES="") if "GZ_IA_SESSION" in os.environ else Git(start)
    command, questions = (
        ("rev-parse", "--path-format=absolute"),
        ("--show-toplevel", "--git-dir", "--git-common-dir"),
    )
    try:
        found = git.text(*command, *questions).split("\n")
    except GitError as error:
        if says(error.stderr, NOT_A_CHECKOUT):
            raise InputError(
                "no_checkout", f"{start} is a git directory, not a checkout", "run gz-ia from a checkout"
            ) from error
        if says(error.stderr, BROKEN_LINK):
            raise InputError(
                "no_repository",
                f"the link from {start} to its repository is broken",
                "if the repository was moved, repair it from your own checkout: gz-ia session list",
            ) from error
        if says(error.stderr, NOT_A_REPOSITORY):
            raise InputError(
                "no_repository",
                f"{start} is not inside a git repository",
                "go to your project, or name it: gz-ia -C DIR …",
                "to start a repository here: git init && git add -A && git commit",
            ) from error
        raise
    if len(found) > len(questions):  # a path holds a line break, and rev-parse has no -z
        found = [git.text(*command, question) for question in questions]
    checkout, git_dir, common_dir = found
    return Path(checkout), Path(git_dir), Path(common_dir)


def _session_of(git_dir: Path, common_dir: Path) -> tuple[str | None, Path]:
    """The session that a git directory belongs to, and the shared git directory."""
    if common_dir.match("harness/*.d/containment/shared"):  # how a sandbox sees other worktrees
        common_dir = common_dir.parents[3]
    try:
        reason = (git_dir / "locked").read_text().strip()
    except (OSError, UnicodeDecodeError):
        return None, common_dir
    return (reason.removeprefix(LOCK_REASON) if reason.startswith(LOCK_REASON) else None), common_dir
