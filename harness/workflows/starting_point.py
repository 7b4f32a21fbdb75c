"""Where a session starts: from the flags that only `new` has, to a commit, a branch and a folder."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from harness.core.errors import InputError
from harness.core.text import plural
from harness.git.refs import resolve
from harness.git.trees import GITLINK, entry_at
from harness.project.repository import Repository
from harness.sessions.schema import Base, PullOrigin
from harness.worktrees.base import find_base
from harness.worktrees.shell import Progress, silent


@dataclass(frozen=True, kw_only=True)
class NewOptions:
    """Each field is named as its flag is, which is all that the dashboard needs to show the command."""

    base: str | None = None
    with_changes: bool = False
    pr: str | None = None
    branch: str | None = None
    dir: str | None = None
    """From the root of the checkout."""
    issue: str | None = None


@dataclass(frozen=True, kw_only=True)
class StartingPoint:
    base: Base
    branch: str | None = None
    dir: str | None = None
    pull: PullOrigin | None = None
    has_edits: bool = False
    """The base's commit is one of the human's uncommitted edits."""
    leaves_edits: bool = False
    """It is the human's HEAD, so they may expect their edits to come along."""
    notices: list[str] = field(default_factory=list)


def find_starting_point(repo: Repository, new: NewOptions, progress: Progress = silent) -> StartingPoint:
    """This may fetch and write objects, but changes no file, index or branch."""
    if new.pr is not None and (new.base is not None or new.with_changes):
        other = "--with-changes" if new.with_changes else "--base"
        raise InputError("usage", f"--pr and {other} both say where to start", "give one of them")
    if new.branch is not None:
        _require_branch_name(repo, new.branch)
    pull, edits, notices = None, None, list[str]()
    if new.pr is not None:
        from harness.workflows.pull_origin import fetch_pull

        pull, base = fetch_pull(repo, new.pr, progress)
    else:
        base = find_base(repo, new.base)
    if new.with_changes:
        edits, notices = _take_edits(repo, base)
        base.commit = edits or base.commit
    return StartingPoint(
        base=base,
        branch=new.branch,
        dir=None if new.dir is None else _folder_in(repo, base, new.dir),
        pull=pull,
        has_edits=bool(edits),
        leaves_edits=new.base is None and not pull and not new.with_changes,
        notices=notices,
    )


def _require_branch_name(repo: Repository, name: str) -> None:
    reserved = name in ("HEAD", "@") or name.startswith(("-", "refs/"))
    if reserved or "\0" in name or repo.git.maybe("check-ref-format", f"refs/heads/{name}") is None:
        raise InputError(
            "invalid_input", f"{name!r} cannot name a branch", "give --branch a name such as feature/ABC-123"
        )


def _take_edits(repo: Repository, base: Base) -> tuple[str | None, list[str]]:
    from harness.worktrees.human_edits import edited_paths, take_edits

    if base.commit != resolve(repo.git, "HEAD"):
        raise InputError(
            "usage",
            f"your uncommitted edits are on top of HEAD, and {base.ref} is another commit",
            "leave out --base or --with-changes",
        )
    edits, notices = take_edits(repo, base.commit)
    count = plural(len(edited_paths(repo.git, edits)), "uncommitted change") if edits else "no changes"
    return edits, [f"took {count} from your checkout", *notices]


def _folder_in(repo: Repository, base: Base, typed: str) -> str | None:
    """None for the root."""
    path = PurePosixPath(typed)
    if path.is_absolute() or ".." in path.parts:
        raise InputError("invalid_input", f"{typed} is outside the repository", "give a folder inside it")
    if not path.parts:
        return None
    entry = entry_at(repo.git, base.commit, str(path))
    if entry and entry.mode in ("040000", GITLINK):
        return str(path)
    is_new = not entry and (repo.checkout / path).is_dir()
    raise InputError(
        "invalid_input",
        f"{base.ref or 'HEAD'} has no folder {path} to start in",
        "commit a file in it, or add --with-changes" if is_new else "give --dir a folder that git tracks",
    )
