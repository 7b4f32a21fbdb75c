"""Take back a session's latest get."""

from dataclasses import dataclass
from typing import Literal

from harness.core.errors import ConflictError, HarnessError, listing
from harness.core.model import Model
from harness.git.merging import merge_trees
from harness.git.refs import merge_bases, resolve, set_refs
from harness.git.remotes import may_be_pushed
from harness.git.trees import FileChange, changed_paths, changes, tree_of
from harness.project.repository import Repository
from harness.review.commits import user_commit, verified_message
from harness.review.pending import with_staged
from harness.review.preconditions import checked_out
from harness.review.receipts import arrived_files, gained_files
from harness.review.transaction import Move, hold_landing_lock, move_checkout, require_clear
from harness.sessions.paths import ref_name
from harness.sessions.records import load
from harness.sessions.schema import Landing, Record
from harness.worktrees.readable import readable_files

Method = Literal["reset", "revert", "unstage"]


class UndoResult(Model):
    session: str
    undone: bool
    method: Method | None = None
    commit: str | None = None
    """The revert, if one was made."""
    files: list[str] = []


@dataclass(frozen=True)
class UndoPlan:
    session: str
    landing: Landing
    method: Method
    branch: str
    head: str
    old: str
    new: str
    files: list[FileChange]

    @property
    def summary(self) -> str:
        commit = self.landing.commit[:8]
        return {
            "reset": f"drop commit {commit} from {self.branch}",
            "revert": f"add a commit to {self.branch} that reverts the get",
            "unstage": "take the staged changes out of your checkout",
        }[self.method]


def preview_undo(repo: Repository, session: str) -> UndoPlan | None:
    """None if there is nothing to take back."""
    repo.require_human("undo a get")
    git, record = repo.git, load(repo, session)
    if not record.landings:
        return None
    landing, (branch, head) = record.landings[-1], checked_out(repo)
    committed = _present_files(repo, record, head)
    staged = with_staged(repo, [record], head) if landing.kind == "staged" else head
    present = committed | _present_files(repo, record, staged) if staged != head else committed
    if not present and staged != head and not landing.undone:
        # Staged on top of an earlier get, it may have brought its files back to what HEAD has.
        present = set(landing.files) - changed_paths(git, landing.commit, staged)
    if not present:
        if not landing.undone:
            _require_not_elsewhere(repo, record, branch)
        return None
    if committed and present != committed:
        raise HarnessError(
            "staged_work",
            listing("part of that get is committed, and the rest is not:", sorted(present - committed)),
            "commit or discard the rest, then repeat the command",
        )
    old = tree_of(git, head if committed else staged)
    merge = merge_trees(git, landing.commit, old, landing.before)
    if merge.conflicts:
        mainline = "-m 1 " if landing.kind == "merge" else ""
        raise ConflictError(
            f"the lines that session {session} brought have changed since; nothing was undone:",
            merge.conflicts,
            f"take it back by hand: git revert {mainline}{landing.commit[:12]}",
        )
    require_clear(git, old, changes(git, old, merge.tree))
    method: Method = "unstage" if not committed else "reset" if _can_drop(repo, landing, branch) else "revert"
    return UndoPlan(
        session, landing, method, branch, head, old, merge.tree, readable_files(repo, old, merge.tree)
    )


def _present_files(repo: Repository, record: Record, commit: str) -> set[str]:
    """The files in which `commit` has the session's latest get."""
    landing = record.landings[-1]
    arrived = set() if landing.undone else arrived_files(repo, record.landings, commit)
    if arrived.issuperset(landing.files) or (landing.undone and not landing.revert):
        return arrived
    # Lines that were there before the two histories parted did not come from this get.
    parted = next(iter(merge_bases(repo.git, commit, landing.before)), landing.before)
    return arrived | gained_files(repo.git, landing, parted, commit)


def _can_drop(repo: Repository, landing: Landing, branch: str) -> bool:
    """History is rewritten only at the very tip, and only if it was never pushed or tagged."""
    return resolve(repo.git, "HEAD") == landing.commit and not may_be_pushed(repo.git, branch, landing.commit)


def _require_not_elsewhere(repo: Repository, record: Record, branch: str) -> None:
    landing = record.landings[-1]
    tip = landing.branch != branch and resolve(repo.git, f"refs/heads/{landing.branch}")
    if tip and _present_files(repo, record, tip):
        raise HarnessError(
            "other_branch",
            f"session {record.id} landed on {landing.branch}, but your checkout is on {branch}",
            f"git switch {landing.branch}",
        )


def undo(repo: Repository, plan: UndoPlan, *, message: str | None = None, verify: bool = True) -> UndoResult:
    with hold_landing_lock(repo) as lock:
        current = preview_undo(repo, plan.session)
        if current is None:
            return UndoResult(session=plan.session, undone=False)
        if (current.landing, current.branch) != (plan.landing, plan.branch):
            raise HarnessError(
                "head_moved", "your checkout has changed since the preview", "repeat the command"
            )
        plan, revert = current, None
        if plan.method == "revert" and plan.files:
            text = f"{message.strip()}\n" if message else _revert_message(repo, plan)
            revert = user_commit(
                repo.git, plan.new, [plan.head], verified_message(repo, text) if verify else text
            )
            set_refs(
                repo.git, {ref_name(plan.session, "landings", f"{plan.landing.holder[:12]}-revert"): revert}
            )
        since = (revert or plan.head) if plan.method == "revert" else None  # it may be reverted already
        move = Move(
            action="undo",
            branch=plan.branch,
            head=plan.head,
            target=plan.landing.before if plan.method == "reset" else revert or plan.head,
            old=plan.old,
            new=plan.new,
            landings={plan.session: plan.landing.model_copy(update={"undone": True, "revert": since})},
        )
        move_checkout(repo, move, lock)
    files = [file.path for file in plan.files]
    return UndoResult(session=plan.session, undone=True, method=plan.method, commit=revert, files=files)


def _revert_message(repo: Repository, plan: UndoPlan) -> str:
    if plan.landing.kind == "staged":
        return f"Revert the work of session {plan.session}\n"
    subject = repo.git.text("rev-list", "-1", "--no-commit-header", "--format=%s", plan.landing.commit)
    return f'Revert "{subject}"\n\nThis reverts commit {plan.landing.commit}.\n'
