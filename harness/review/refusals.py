"""The reasons for which a get refuses a session's work."""

from collections.abc import Sequence

from harness.core.errors import ConflictError, HarnessError, listing
from harness.git.filters import untrusted_git
from harness.git.refs import is_ancestor, resolve
from harness.git.submodules import OWN_COMMITS, is_repository, submodule_work
from harness.git.trees import (
    GITLINK,
    Change,
    is_under,
)
from harness.project.repository import Repository
from harness.sessions.paths import worktree_path
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.folders import HOME, is_shared
from harness.worktrees.inherited import is_borrowed
from harness.worktrees.locate import open_worktree
from harness.worktrees.pull_head import followed_pull


def require_safe(repo: Repository, record: Record, moving: list[Change]) -> None:
    ours = [
        path for path, _, new in moving if new and is_under(path.casefold(), {HOME}) and not is_shared(path)
    ]
    if ours:
        raise HarnessError(
            "reserved_path",
            listing(f"session {record.id} adds files where gz-ia keeps its own:", ours),
            f"take them out: gz-ia session exec {record.id} -- git rm -r --cached {ours[0]}",
            files=ours,
        )
    links = {path: new.oid for path, _, new in moving if new and new.mode == GITLINK}
    private = submodule_work(open_worktree(repo, record), repo.checkout) if links else {}
    for path, commit in links.items():
        if private.get(path) == OWN_COMMITS and not _has_commit(repo, path, commit):
            raise HarnessError(
                "submodule_commit",
                f"session {record.id} points submodule {path} at a commit that only its worktree has",
                f"fetch it first: git -C {path} fetch {worktree_path(repo, record) / path} HEAD",
            )


def _has_commit(repo: Repository, submodule: str, commit: str) -> bool:
    folder = repo.checkout / submodule
    return is_repository(folder) and resolve(untrusted_git(folder), commit) is not None


def require_mergeable(repo: Repository, record: Record, snapshot: Snapshot, fork: str, head: str) -> None:
    """History that comes along must hold nothing that the preview does not show."""
    session, copied = record.id, record.provisioned.copied
    hint = f"leave out --merge, to land only its own work: gz-ia session get {session}"
    # Above a borrowed fork, the commits are copied onto the branch, and nothing beneath them comes along.
    if not is_ancestor(repo.git, fork, head) and not is_borrowed(repo.git, record, fork):
        raise HarnessError(
            "foreign_history", f"session {session} builds on commits that your branch lacks", hint
        )
    search = ("rev-list", "-1", "--full-history", *snapshot.parents, f"^{head}", "--", *copied)
    if copied and repo.git.text("--literal-pathspecs", *search):
        raise HarnessError(
            "provisioned_history", f"a commit of session {session} holds a file from .worktreeinclude", hint
        )


def staged_work_error(session: str) -> HarnessError:
    return HarnessError(
        "staged_work",
        "an earlier get --no-commit is still uncommitted in your checkout",
        "commit it, then repeat the command",
        f"or stage the new work on top: gz-ia session get {session} --no-commit",
    )


def changed_since_review_error(session: str) -> HarnessError:
    return HarnessError(
        "changed_since_review",
        f"session {session} has changed since you reviewed it; nothing was landed",
        f"see what is new: gz-ia session diff {session} --since-review",
        f"land what you reviewed: gz-ia session get {session} --reviewed",
        f"land it as it is now: gz-ia session get {session} --latest",
    )


def conflict_error(
    record: Record, branch: str, files: Sequence[str], others: list[str], *, again: bool
) -> ConflictError:
    """`others` are the sessions earlier in this get that changed the same files."""
    if pull := followed_pull(record):
        return ConflictError(
            f"session {record.id} builds on pull request #{pull.number}, and conflicts with {branch}:",
            files,
            f"send its work to the pull request: gz-ia session pr {record.id}",
            f"or once {branch} has the pull request: gz-ia session sync {record.id} --onto {branch}",
        )
    onto = "" if branch == record.base.ref else f" --onto {branch}"
    arguments = f"{record.id}{onto}{' --again' if again else ''}"
    return ConflictError(
        f"session {record.id} conflicts with {', '.join(others) or branch}; nothing was changed:",
        files,
        *([f"get {', '.join(others)} first"] if others else []),
        f"have its agent resolve it: gz-ia session resolve {arguments}",
        f"or only bring the conflict into the session: gz-ia session sync {arguments}",
    )
