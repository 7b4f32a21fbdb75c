"""Keep a session's work on disk where a sparse checkout would leave it out."""

from collections.abc import Collection

from harness.git.refs import resolve
from harness.git.runner import Git, join_nul
from harness.git.trees import changes
from harness.sessions.schema import Sparse


def is_sparse(git: Git) -> bool:
    return _is_on(git, "core.sparseCheckout")


def _is_on(git: Git, key: str) -> bool:
    return git.maybe("config", "--type=bool", key) == "true"


def left_off_disk(git: Git) -> set[str]:
    """The files that are in the index, and that git does not expect in the worktree."""
    return {line[2:] for line in git.fields("ls-files", "-t", "-z") if line.startswith("S ")}


def write_work(git: Git, files: str, *, index: str, also: Collection[str]) -> None:
    """With the tree `files` in the index, write out the session's work that the patterns left off the disk.

    What will not be staged must be written, or it is lost. What is staged or committed is written unless
    the session's base or the human's HEAD has the same, so that a sync does not fill in the whole tree.
    """
    names = (f"refs/harness/{git.cwd.name}/base", "main-worktree/HEAD")
    bases = [commit for name in names if (commit := resolve(git, name))]
    own = set.intersection(*(_differing(git, base, files) for base in bases or [index]))
    if paths := sorted(left_off_disk(git) & {*own, *_differing(git, index, files), *also}):
        git.run("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=join_nul(paths))
        git.run("checkout-index", "--index", "-z", "--stdin", stdin=join_nul(paths), patient=True)


def _differing(git: Git, old: str, new: str) -> set[str]:
    return {change.path for change in changes(git, old, new)}


def read_patterns(git: Git) -> Sparse | None:
    if not is_sparse(git):
        return None
    listed = git.maybe("sparse-checkout", "list") or ""
    return Sparse(cone=_is_on(git, "core.sparseCheckoutCone"), patterns=listed)


def set_patterns(git: Git, sparse: Sparse) -> None:
    """Only in a worktree with no files yet: git deletes the ignored files of a folder that it leaves out."""
    options = ("--cone" if sparse.cone else "--no-cone", "--skip-checks", "--stdin")
    git.run("sparse-checkout", "set", *options, stdin=sparse.patterns.encode(errors="surrogateescape"))
