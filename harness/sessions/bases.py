"""The branch and commit that a session builds on."""

from harness.core.errors import InputError
from harness.git.refs import current_branch, resolve, set_refs
from harness.project.repository import Repository
from harness.sessions.records import editing
from harness.sessions.schema import Base, Record
from harness.sessions.snapshots import ref_name


def find_base(repo: Repository, typed: str | None) -> Base:
    commit = resolve(repo.git, typed or "HEAD")
    if commit is None and resolve(repo.git, "HEAD") is None:
        raise InputError(
            "no_commit",
            "this repository has no commit yet, and a session starts from one",
            'make one: git add -A && git commit -m "Initial commit"',
        )
    if commit is None:
        raise InputError(
            "unknown_base", f"{typed!r} names no commit here", "see the branches: git branch --all"
        )
    if typed in (None, "HEAD", "@"):
        branch = current_branch(repo.git)
        return Base(ref=branch, commit=commit, tracks=branch and f"refs/heads/{branch}")
    if tip := resolve(repo.git, f"refs/heads/{typed}"):  # a tag of the same name must not win
        return Base(ref=typed, commit=tip, tracks=f"refs/heads/{typed}")
    tracks = repo.git.maybe("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", str(typed))
    return Base(ref=typed, commit=commit, tracks=tracks or None)


def current_base(repo: Repository, record: Record) -> Base:
    """Where the base is now. A session with no base branch follows the checkout, where it would land."""
    if not record.base.tracks:
        return find_base(repo, None)
    if tip := resolve(repo.git, record.base.tracks):
        return record.base.model_copy(update={"commit": tip})
    raise InputError(
        "unknown_base",
        f"{record.base.ref}, the base of session {record.id}, no longer exists",
        f"give it another: gz-ia session sync {record.id} --onto BRANCH",
    )


def set_base(repo: Repository, session: str, base: Base) -> None:
    set_refs(repo.git, {ref_name(session, "base"): base.commit})
    with editing(repo, session) as record:
        record.base = base
