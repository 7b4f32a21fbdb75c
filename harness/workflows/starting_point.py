"""Where a session starts: from the flags that only `new` has, to a commit, a branch and a folder."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from harness.core.errors import HarnessError, InputError
from harness.core.text import plural
from harness.git.refs import resolve
from harness.git.trees import GITLINK, changed_paths, entry_at
from harness.project.repository import Repository
from harness.sessions.records import load_all, load_present
from harness.sessions.schema import Base, Inherited, PullOrigin
from harness.workflows.lookup import find_session
from harness.worktrees.base import find_base
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import capture


@dataclass(frozen=True, kw_only=True)
class NewOptions:
    """Each field is named as its flag is, which is all that the dashboard needs to show the command."""

    base: str | None = None
    from_: str | None = None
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
    human_edits: list[str] = field(default_factory=list)
    parent: str | None = None
    inherited: list[Inherited] = field(default_factory=list)
    leaves_edits: bool = False
    """It is the human's HEAD, so they may expect their edits to come along."""
    notices: list[str] = field(default_factory=list)


def find_starting_point(repo: Repository, new: NewOptions, progress: Progress = silent) -> StartingPoint:
    """This may fetch and write objects, but changes no file, index or branch."""
    require_one_start(new)
    if new.branch is not None:
        _require_branch_name(repo, new.branch)
    if new.from_ is not None:
        return _from_session(repo, find_session(repo, new.from_), new)
    pull, edits, notices = None, None, list[str]()
    if new.pr is not None:
        from harness.workflows.pull_origin import fetch_pull

        pull, base = fetch_pull(repo, new.pr, progress)
    else:
        base = find_base(repo, new.base)
        notices = _left_in_session(repo, base) if new.base else []
    if new.with_changes:
        edits, notices = _take_edits(repo, base)
        base.commit = edits or base.commit
    return StartingPoint(
        base=base,
        branch=new.branch,
        dir=None if new.dir is None else _folder_in(repo, base, new.dir),
        pull=pull,
        human_edits=[edits] if edits else [],
        leaves_edits=new.base is None and not pull and not new.with_changes,
        notices=notices,
    )


def require_one_start(new: NewOptions) -> None:
    places = {
        "--from": new.from_,
        "--pr": new.pr,
        "--with-changes": new.with_changes or None,
        "--base": new.base,
    }
    given = [flag for flag, value in places.items() if value is not None]
    if len(given) > 1 and given[0] != "--with-changes":
        raise InputError("usage", f"{given[0]} and {given[1]} both say where to start", "give one of them")


def _from_session(repo: Repository, parent: str, new: NewOptions) -> StartingPoint:
    """The base stays the parent's, since that is where both will land."""
    from harness.review.stack import start_from

    record = load_present(repo, parent)
    stack = start_from(repo, record)
    base = record.base.model_copy(update={"commit": stack.commit})
    return StartingPoint(
        base=base,
        branch=new.branch,
        dir=None if new.dir is None else _folder_in(repo, base, new.dir),
        human_edits=stack.human_edits,
        parent=parent,
        inherited=stack.inherited,
        notices=stack.warnings,
    )


def _left_in_session(repo: Repository, base: Base) -> list[str]:
    """A session's branch lacks whatever its agent has not committed."""
    for record in load_all(repo)[0]:
        if base.tracks == f"refs/heads/{record.branch}" and record.has_worktree:
            with suppress(HarnessError):
                if paths := changed_paths(repo.git, base.commit, capture(repo, record).snapshot.tree):
                    count = plural(len(paths), "uncommitted change")
                    return [
                        f"left out: {count} of session {record.id} (--from {record.id} takes all its work)"
                    ]
    return []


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
