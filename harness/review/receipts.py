"""Tell what a commit has of each earlier get, however the human has rewritten it since.

There are two kinds of evidence. The commit's files may hold the get's lines. And its history may show that
the get arrived, in which case the get counts whatever the human did to those lines afterwards.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.git.merging import merge_keeping_ours, merge_trees
from harness.git.refs import is_ancestor
from harness.git.runner import Git
from harness.git.trees import changed_paths, changes, tree_of
from harness.project.repository import Repository
from harness.sessions.records import load_all
from harness.sessions.schema import Landing

TRAILER = "Harness-Snapshot"
# Work that has no trailer is looked for in this many commits. After that, only the newest files count.
_MOST_COMMITS = 10
_MOST_PATHS = 200


class Receipt(NamedTuple):
    """What one commit has of one get."""

    landing: Landing
    arrived: set[str]
    """The get's files that reached the commit's history."""
    tree: str
    """The commit's files, less the lines of all later gets."""
    rest: str
    """The same, less the lines of this get too."""
    covers_earlier: bool = False
    """The commit was built on the get's result, so it has the earlier gets just as that had them."""


def receipts(
    repo: Repository, landings: Sequence[Landing], commit: str, *, use_history: bool = True
) -> Iterator[Receipt]:
    """One for each get, newest first. Each is worked out only when it is asked for."""
    git, tree = repo.git, tree_of(repo.git, commit)
    later: list[str] = []  # the commits on which the later gets were made
    for count in range(len(landings), 0, -1):
        landing, upto = landings[count - 1], landings[:count]
        if not git.text("rev-list", "-1", commit, "--not", *_older_commits(upto)):
            yield Receipt(landing, set(), tree, tree)
            continue
        rest = without_lines(git, landing, tree)
        arrived, files = set[str](), set(landing.files)
        if use_history and not landing.undone and (arrived := arrived_files(repo, upto, commit)):
            # If a later get was made without this one, matching lines may have come from that later get.
            seen = {other: arrived_files(repo, upto, other) for other in later}
            arrived = arrived.intersection(*seen.values())
            later = [other for other in later if seen[other] != files]
        covers = tree == tree_of(git, landing.commit) or (
            arrived == files and is_ancestor(git, landing.before, commit)
        )
        yield Receipt(landing, arrived, tree, rest, use_history and covers)
        if arrived or rest != tree or landing.revert:
            later.append(landing.before)
        tree = rest


def _older_commits(landings: Sequence[Landing]) -> set[str]:
    """Commits that were there before the last of these gets, and so cannot have come from it."""
    return {commit for landing in landings for commit in (landing.before, landing.fork)}


def without_lines(git: Git, landing: Landing, tree: str) -> str:
    """`tree` with each change of the get taken back, where it still stands as it landed."""
    return merge_keeping_ours(git, landing.commit, tree, landing.before)


def gained_files(git: Git, landing: Landing, old: str, new: str) -> set[str]:
    """The files in which `new` has some lines of the get that `old` lacks."""
    merge = merge_trees(git, without_lines(git, landing, new), old, new)
    return {*merge.conflicts, *changed_paths(git, old, merge.tree)}


def arrived_files(repo: Repository, landings: Sequence[Landing], commit: str) -> set[str]:
    """Which files of the last of these gets reached the history of `commit`."""
    git, landing = repo.git, landings[-1]
    files = set(landing.files)
    copy = ("rev-list", "-1", "--fixed-strings", f"--grep={landing.holder}", commit, f"^{landing.before}")
    if landing.kind != "staged" and (is_ancestor(git, landing.commit, commit) or git.text(*copy)):
        return files
    # The human committed it after `--no-commit`, or rewrote the message.
    arrived: set[str] = set()
    candidates = unmarked_commits(git, commit, _older_commits(landings), landing.files)
    for number, child in enumerate(candidates[:_MOST_COMMITS]):
        if _comes_from_an_earlier_get(git, landings, child):
            break
        parent = f"{child}^"
        absent, clashing = _land_once_more(git, landing, child)
        arrived |= (files & set().union(*_land_once_more(git, landing, parent))) - absent - clashing
        if number == 0 and clashing and not absent and landing.kind == "staged":
            arrived |= clashing & _edited_before_commit(repo, landing, parent, child)
        if arrived >= files:
            break
    return arrived & files


def _comes_from_an_earlier_get(git: Git, landings: Sequence[Landing], commit: str) -> bool:
    """True if the commit has lines of an earlier get that the last get's result lacked."""
    *earlier, last = landings
    differing = changed_paths(git, last.commit, commit) if earlier else set()
    return any(gained_files(git, x, last.commit, commit) for x in earlier if differing.intersection(x.files))


def unmarked_commits(git: Git, tip: str, older: set[str], paths: Sequence[str]) -> list[str]:
    """The commits that touch `paths` and that no get made, oldest first."""
    options = ("--reverse", "--first-parent", "--min-parents=1", "--invert-grep", f"--grep=^{TRAILER}: ")
    search = ("rev-list", *options, tip, "--not", *older, "--", *paths[:_MOST_PATHS])
    return git.text("--literal-pathspecs", *search).split()


def _land_once_more(git: Git, landing: Landing, tree: str) -> tuple[set[str], set[str]]:
    """The files that the get would change, and those in which it would conflict."""
    merge = merge_trees(git, landing.before, tree, landing.commit)
    clashing = set(merge.conflicts)
    return changed_paths(git, tree, merge.tree) - clashing, clashing


def _edited_before_commit(repo: Repository, landing: Landing, parent: str, child: str) -> set[str]:
    """After `get --no-commit`, a file that differs was either edited, or dropped and written anew.

    Assume edited if the rest of the staged work is there, and no later get found the file without it.
    """
    git = repo.git
    edited = set(merge_trees(git, parent, child, landing.commit).conflicts)
    edited -= changed_paths(git, child, merge_keeping_ours(git, parent, child, landing.commit))
    edited -= {path for path, old, new in changes(git, child, landing.commit) if not (old and new)}
    for other in (x for record in load_all(repo)[0] for x in record.landings if x.ts > landing.ts):
        if shared := edited.intersection(other.files):
            edited -= shared - changed_paths(git, parent, other.before)
    return edited
