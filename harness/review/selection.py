"""The part of a session's work that `--path`, `--hunk` and `--exclude` choose."""

from collections.abc import Collection, Sequence

from harness.core.errors import InputError, listing
from harness.git.runner import Git
from harness.git.trees import FileChange, changed_files, changes, is_under
from harness.project.repository import Repository
from harness.review.baseline import review_start
from harness.review.hunks import edit_only
from harness.review.numbering import ChosenHunks
from harness.sessions.schema import Record, Snapshot


def nameable_files(
    repo: Repository, record: Record, snapshot: Snapshot, baseline: str, checkout: str
) -> list[FileChange]:
    """The files that the session has changed, whether or not they have landed."""
    starts = {baseline, review_start(repo, record, snapshot)}
    files = [file for start in starts for file in changed_files(repo.git, start, snapshot.tree)]
    # The preview names a file that the human has moved by its new name.
    changed = {path for file in files for path in file.paths}
    return files + [file for file in changed_files(repo.git, baseline, checkout) if file.old_path in changed]


def matching_paths(files: Sequence[FileChange], typed: Sequence[str], flag: str) -> set[str]:
    """The typed paths, with the other half of each rename. A path that no session changed is a mistake."""
    wanted = set()
    for path in typed:
        matching = [file for file in files if path == "." or any(is_under(p, {path}) for p in file.paths)]
        if not matching:
            heading = f"{path} is not among the changed files" + (":" if files else "")
            raise InputError(
                "unknown_path",
                listing(heading, sorted({file.path for file in files})),
                f"give {flag} one of them or a folder, relative to where you are",
            )
        wanted |= {p for file in matching for p in file.paths}
    return wanted


def chosen_part(
    git: Git,
    old: str,
    new: str,
    paths: Collection[str],
    hunks: ChosenHunks | None,
    excluded: Collection[str] = (),
    *,
    reverse: bool = False,
) -> str:
    """`old` with the paths as in `new`, and the hunks, less what is excluded. With neither, it is all."""
    entries = {
        path: entry for path, _, entry in changes(git, old, new) if path in paths or not (paths or hunks)
    }
    tree = edit_only(git, old, {path: entry for path, entry in entries.items() if path not in excluded})
    if not hunks:
        return tree
    settled = {*paths, *excluded}
    numbers = [n for n in hunks.numbers if settled.isdisjoint(hunks.numbering.places[n - 1].paths)]
    return hunks._replace(numbers=numbers).applied_to(git, tree, reverse=reverse)
