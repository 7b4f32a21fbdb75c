"""Take the work of a `--with-changes` session elsewhere, and leave the human's edits behind."""

import os
from collections.abc import Sequence

from harness.core.errors import ConflictError, HarnessError, listing
from harness.git.merging import merge_trees
from harness.git.refs import merge_bases
from harness.git.trees import changed_paths, tree_of
from harness.project.repository import Repository
from harness.review.baseline import Baseline
from harness.review.commits import user_commit
from harness.review.stack import require_parents_landed
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.base import current_base
from harness.worktrees.human_edits import edited_paths, edits_beneath, with_working_files
from harness.worktrees.inherited import is_borrowed


def require_edits_committed(
    repo: Repository, record: Record, baseline: Baseline, taken: str, onto: str, conflicts: Sequence[str]
) -> None:
    """Refuse a get of files whose edits the human has not committed.

    Even a clean merge will not do: where the agent took an edit back, it would count as landed.
    """
    git, session = repo.git, record.id
    if not (edits := edits_beneath(git, record, baseline.fork)):
        return
    touched = changed_paths(git, baseline.tree, taken)
    if dirty := sorted(changed_paths(git, onto, with_working_files(git, onto, edits, touched))):
        heading = f"session {session} builds on your uncommitted edits to these files; nothing was changed:"
        rest = [f"or land its other files now: gz-ia session get {session} --path PATH"]
        raise HarnessError(
            "would_overwrite",
            listing(heading, dirty),
            "commit your edits, then repeat the command",
            *(rest if touched.difference(dirty) else []),
            files=dirty,
        )
    if not conflicts or not edited_paths(git, edits).issuperset(conflicts):
        return
    lacking = changed_paths(git, onto, merge_trees(git, f"{edits}^", onto, edits).tree)
    if lacking.issuperset(conflicts):
        raise ConflictError(
            f"session {session} builds on edits of yours that your branch lacks, or has in another form:",
            conflicts,
            "if you stashed them or have them on another branch, commit them here and repeat the command",
            f"otherwise have its agent resolve the conflict: gz-ia session resolve {session}",
            f"or only bring it into the session: gz-ia session sync {session}",
        )


def replay_commits(repo: Repository, commits: Sequence[str], baseline: str, onto: str) -> str:
    """Copies of the agent's commits on top of `onto`. One that does not apply there joins the next."""
    git, head = repo.git, onto
    for commit in commits:
        merge = merge_trees(git, baseline, onto, commit)
        if merge.conflicts or merge.tree == tree_of(git, head):
            continue
        facts = ("--no-commit-header", "--date=raw", "--format=%an%x00%ae%x00%ad%x00%B")
        name, email, date, message = os.fsdecode(git.run("rev-list", "-1", *facts, commit).stdout).split(
            "\0", 3
        )
        author = git.with_env(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=f"@{date}")
        head = user_commit(author, merge.tree, [head], message.rstrip("\n") + "\n")
    return head


def on_committed_base(repo: Repository, record: Record, snapshot: Snapshot) -> Snapshot:
    """The same work on a commit of the base: the one it began on if it applies there, else the tip."""
    git = repo.git
    if not is_borrowed(git, record, snapshot.fork):
        return snapshot
    tip = current_base(repo, record).commit
    require_parents_landed(repo, record, tip)
    began = [] if record.inherited else merge_bases(git, snapshot.fork, tip)
    for fork in dict.fromkeys([*began, tip]):
        if not (merge := merge_trees(git, snapshot.fork, fork, snapshot.tree)).conflicts:
            return snapshot.model_copy(update={"fork": fork, "tree": merge.tree})
    if not edits_beneath(git, record, snapshot.fork):
        heading = f"session {record.id} conflicts with its base, so nothing was sent:"
        raise ConflictError(heading, merge.conflicts, f"gz-ia session sync {record.id}")
    raise ConflictError(
        f"session {record.id} builds on edits of yours that its base lacks, so nothing was sent:",
        merge.conflicts,
        "commit your edits, then repeat the command",
        f"if you have, or have dropped them: gz-ia session sync {record.id}",
    )
