"""Read a worktree's work, and give another worktree the same. Both sides use both."""

from dataclasses import replace

from harness.git.trees import changes, edit_tree
from harness.hosts.messages import Files
from harness.project.repository import Repository
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.locate import open_worktree
from harness.worktrees.switch import replace_files, require_nothing_in_the_way, set_merge_state


def files_of(repo: Repository, record: Record, snapshot: Snapshot) -> Files:
    unmerged = (
        open_worktree(repo, record).fields("ls-files", "--unmerged", "-z") if snapshot.conflicts else []
    )
    return Files(tree=snapshot.tree, parents=snapshot.parents, unmerged=unmerged)


def put_files(repo: Repository, record: Record, current: Snapshot, files: Files, lock: int | None) -> None:
    """What `setup` has changed stays. Only the session's own branch moves."""
    if files == files_of(repo, record, current):
        return
    # An LFS pointer stays one, since the other side's `.lfsconfig` could name any server.
    git = replace(open_worktree(repo, record), lock=lock).with_env(GIT_LFS_SKIP_SMUDGE="1")
    arriving = changes(repo.git, current.tree, files.tree)
    wanted = edit_tree(repo.git, current.raw, {path: new for path, _, new in arriving})
    require_nothing_in_the_way(git, current.raw, wanted)
    replace_files(git, current.raw, wanted, index=files.tree, unmerged=files.unmerged)
    branch = f"refs/heads/{record.branch}"
    git.run("update-ref", "-m", "gz-ia: as on the other side", branch, files.parents[0])
    git.run("symbolic-ref", "HEAD", branch)
    set_merge_state(git, files.parents[1:])
