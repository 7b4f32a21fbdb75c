"""Tell whether a commit has received an earlier get, even after the human has rewritten it."""

import tempfile
from pathlib import Path

from harness.git.merging import merge_trees
from harness.git.refs import is_ancestor
from harness.git.runner import Git
from harness.git.trees import changes, entry_at, read_blob
from harness.sessions.records import load_all
from harness.sessions.repository import Repository
from harness.sessions.schema import Landing


def landed_paths(repo: Repository, landing: Landing, commit: str, files: str | None = None) -> list[str]:
    """Which of a landing's files `commit` has received. `files` is its tree with staged work."""
    git = repo.git
    if is_ancestor(git, commit, landing.before) and not files:
        return []
    if landing.revert and is_ancestor(git, landing.revert, commit):
        return []
    if landing.kind != "staged" and _in_history(git, landing, commit):
        # The undo may have been on another branch, or been rebased. Only the content can tell which.
        absent = absent_paths(repo, landing, commit) if landing.revert else set()
        return [path for path in landing.files if path not in absent]
    if landing.undone and not landing.revert:
        return []
    found = set(contained_paths(repo, landing, files or commit))
    # Lines that were committed have been received, whatever the human did to them afterwards.
    if (
        len(found) < len(landing.files)
        and not landing.undone
        and (first := _first_to_touch(git, landing, commit))
    ):
        found |= set(contained_paths(repo, landing, first))
    return [path for path in landing.files if path in found]


def _in_history(git: Git, landing: Landing, commit: str) -> bool:
    """The landing's own commit, or a rebased or amended copy that still has its trailer."""
    search = ("rev-list", "-1", "--fixed-strings", f"--grep={landing.holder}", commit, f"^{landing.before}")
    return is_ancestor(git, landing.commit, commit) or bool(git.text(*search))


def _first_to_touch(git: Git, landing: Landing, commit: str) -> str:
    search = ("rev-list", "--reverse", commit, f"^{landing.before}", "--", *landing.files[:200])
    return git.text("--literal-pathspecs", *search).partition("\n")[0]


def absent_paths(repo: Repository, landing: Landing, tree: str) -> set[str]:
    """The files that plainly lack the landing: it would apply to them cleanly, and change them."""
    return _land_once_more(repo.git, landing, tree)[0]


def _land_once_more(git: Git, landing: Landing, tree: str) -> tuple[set[str], set[str]]:
    merge = merge_trees(git, landing.before, tree, landing.commit)
    clashing = set(merge.conflicts)
    return {change.path for change in changes(git, tree, merge.tree)} - clashing, clashing


def contained_paths(repo: Repository, landing: Landing, tree: str) -> list[str]:
    """The files to which landing once more would add nothing."""
    absent, clashing = _land_once_more(repo.git, landing, tree)
    if clashing and not absent and landing.kind == "staged":
        clashing = {path for path in clashing if not _touched_up(repo, landing, tree, path)}
    touched = {change.path for change in changes(repo.git, landing.before, tree)}
    return [path for path in landing.files if path in touched - absent - clashing]


def _touched_up(repo: Repository, landing: Landing, tree: str, path: str) -> bool:
    """People stage work in order to edit it, but they also drop it and write something else in its place.

    A clash is taken for an edit only if nothing speaks for the other: all the rest of the work is there,
    and no later get found the file as it was before.
    """
    git = repo.git
    before, ours, theirs = (entry_at(git, side, path) for side in (landing.before, tree, landing.commit))
    later = (
        x for record in load_all(repo)[0] for x in record.landings if x.ts > landing.ts and path in x.files
    )
    if not ours or not theirs or any(entry_at(git, x.before, path) == before for x in later):
        return False
    with tempfile.TemporaryDirectory(prefix="gz-ia-") as folder:
        sides = [Path(folder, name) for name in ("ours", "before", "theirs")]
        for side, entry in zip(sides, (ours, before, theirs), strict=True):
            side.write_bytes(read_blob(git, entry.oid) if entry else b"")
        merged = git.run("merge-file", "--stdout", "--ours", *map(str, sides), check=False)
        return merged.returncode == 0 and merged.stdout == sides[0].read_bytes()
