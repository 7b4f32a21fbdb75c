"""Compare trees for a person: a file with a `textconv` program is shown as that program's text.

git runs in the human's checkout, so the attributes and the programs are theirs and never the agent's.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from harness.git.filters import attributes, textconv_drivers
from harness.git.runner import Git, GitError
from harness.git.trees import Entry, FileChange, changed_files, changes, edit_tree, is_under, write_blob
from harness.project.repository import Repository
from harness.worktrees.snapshots import scratch_objects


class Sides(NamedTuple):
    git: Git
    old: str
    new: str
    warnings: Sequence[str] = ()


def readable_files(repo: Repository, old: str, new: str) -> list[FileChange]:
    """The changed files, with the lines counted as a person would see them."""
    with readable_sides(repo, old, new) as sides:
        return changed_files(sides.git, sides.old, sides.new)


@contextmanager
def readable_sides(repo: Repository, old: str, new: str, paths: Sequence[str] = ()) -> Iterator[Sides]:
    """The two trees, with text in place of the files that have a converter. They last as long as the block.

    `diff --textconv` would not do: its counts ignore the text, and it omits a file whose text is the same.
    """
    drivers = textconv_drivers(repo.checkout, repo.common_dir)
    changed = changes(repo.git, old, new) if drivers else []
    changed = [change for change in changed if not paths or "." in paths or is_under(change.path, paths)]
    found = attributes(repo.git, [change.path for change in changed], "diff")
    changed = [change for change in changed if found[change.path].get("diff", "default") in drivers]
    if not changed:
        yield Sides(repo.git, old, new)
        return
    with ExitStack() as stack:
        if "GIT_OBJECT_DIRECTORY" not in repo.git.env:  # the text may be a decrypted secret
            repo = stack.enter_context(scratch_objects(repo))
        # git's cache of converted text is a ref, which would point at objects that we throw away.
        settings = (
            f"diff.{name}.{key}" for name in drivers for key in ("cachetextconv=false", "binary=auto")
        )
        git = repo.git.with_settings(*settings)
        before, after, warnings = {}, {}, []
        for path, old_entry, new_entry in changed:
            try:
                texts = _as_text(git, path, old_entry), _as_text(git, path, new_entry)
            except GitError as error:
                reason = error.stderr.partition("\n")[0]
                warnings.append(f"{path} is shown as stored, because its textconv program failed: {reason}")
                continue
            if texts[0] == texts[1]:
                warnings.append(f"{path} is shown as stored, because its textconv program hides the change")
            else:
                before[path], after[path] = texts
        present = ({path: entry for path, entry in side.items() if entry} for side in (before, after))
        yield Sides(git, edit_tree(git, old, next(present)), edit_tree(git, new, next(present)), warnings)


def _as_text(git: Git, path: str, entry: Entry | None) -> Entry | None:
    if not entry or not entry.is_regular:
        return entry
    text = git.run("cat-file", "--textconv", f"--path={path}", entry.oid).stdout
    return Entry(entry.mode, write_blob(git, text))
