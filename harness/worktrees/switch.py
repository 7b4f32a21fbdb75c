"""Replace a worktree's files, index and merge state with those of a snapshot."""

import os
from collections.abc import Collection, Sequence

from harness.core.errors import HarnessError, listing
from harness.git.config import is_on
from harness.git.folding import require_distinct_names
from harness.git.refs import resolve, set_refs, special_refs
from harness.git.runner import Git, join_nul
from harness.git.trees import changes, set_entries
from harness.git.workfiles import in_the_way, left_off_disk, switch_files
from harness.sessions.paths import ref_name
from harness.sessions.schema import Sparse


def replace_files(git: Git, current: str, files: str, *, index: str, unmerged: Sequence[str] = ()) -> None:
    """Turn a worktree that holds the tree `current` into one with `files` on disk and `index` staged."""
    sparse = is_sparse(git)
    git = git.with_settings("index.sparse=false")  # a whole folder cannot be marked file by file
    git.run("read-tree", "--reset", current)
    on_disk = set(git.fields("ls-files", "-z")) - left_off_disk(git) if sparse else set()
    switch_files(git, current, files)
    if sparse:
        write_work(
            git, files, index=index, also={*on_disk, *(entry.partition("\t")[2] for entry in unmerged)}
        )
    git.run("read-tree", "--reset", index)
    if unmerged:
        set_entries(git, {entry.partition("\t")[2]: None for entry in unmerged}, like=index)
        git.run("update-index", "-z", "--index-info", stdin=join_nul(unmerged))


def set_merge_state(git: Git, heads: Sequence[str], message: str = "Merge the base branch") -> None:
    """Leave a merge for `git commit` to conclude; with no `heads`, forget the one in progress."""
    assert git.git_dir
    for name in ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "AUTO_MERGE"):
        (git.git_dir / name).unlink(missing_ok=True)
    if left := special_refs(git, "AUTO_MERGE"):
        set_refs(git, dict.fromkeys(left))
    if heads:
        (git.git_dir / "MERGE_MSG").write_bytes(os.fsencode(f"{message}\n"))
        (git.git_dir / "MERGE_HEAD").write_text("".join(f"{head}\n" for head in heads))


def is_sparse(git: Git) -> bool:
    return is_on(git, "core.sparseCheckout")


def write_work(git: Git, files: str, *, index: str, also: Collection[str]) -> None:
    """With the tree `files` in the index, write out the session's work that the patterns left off the disk.

    What will not be staged must be written, or it is lost. What is staged or committed is written unless
    the session's base or the human's HEAD has the same, so that a sync does not fill in the whole tree.
    """
    names = (ref_name(git.cwd.name, "base"), "main-worktree/HEAD")
    commits = [commit for name in names if (commit := resolve(git, name))]
    own = set.intersection(*(_differing(git, commit, files) for commit in commits or [index]))
    if paths := sorted(left_off_disk(git) & {*own, *_differing(git, index, files), *also}):
        git.run("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=join_nul(paths))
        git.run("checkout-index", "--index", "-z", "--stdin", stdin=join_nul(paths), patient=True)


def _differing(git: Git, old: str, new: str) -> set[str]:
    return {change.path for change in changes(git, old, new)}


def read_patterns(git: Git) -> Sparse | None:
    if not is_sparse(git):
        return None
    listed = git.maybe("sparse-checkout", "list") or ""
    return Sparse(cone=is_on(git, "core.sparseCheckoutCone"), patterns=listed)


def set_patterns(git: Git, sparse: Sparse) -> None:
    """Only in a worktree with no files yet: git deletes the ignored files of a folder that it leaves out."""
    options = ("--cone" if sparse.cone else "--no-cone", "--skip-checks", "--stdin")
    git.run("sparse-checkout", "set", *options, stdin=sparse.patterns.encode(errors="surrogateescape"))


def require_nothing_in_the_way(git: Git, old: str, new: str) -> None:
    """No snapshot holds an ignored file, so none may be overwritten."""
    moving = changes(git, old, new)
    require_distinct_names(git, old, moving)
    if blocking := sorted(set(in_the_way(git.cwd, moving))):
        raise HarnessError(
            "would_overwrite",
            listing(f"ignored files in {git.cwd} are in the way, so nothing was changed:", blocking),
            "move or delete them, then repeat the command",
            files=blocking,
        )
