"""git's output is read exactly, whatever the files are called."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.git.merging import merge_trees
from harness.git.runner import Git
from harness.git.status import read_status
from harness.git.trees import Entry, changed_files, changes, edit_tree, write_blob

pytestmark = pytest.mark.slow

AWKWARD = st.text(st.sampled_from("ab :\t\n\"'\\*?#-é1"), min_size=1, max_size=8)
NAMES = st.sets(AWKWARD, min_size=3, max_size=6).map(sorted)


@pytest.fixture
def git(repo):
    return Git(repo.path, repo / ".git")


def tree(git, files):
    return edit_tree(
        git, "HEAD", {name: Entry("100644", write_blob(git, text.encode())) for name, text in files.items()}
    )


@settings(max_examples=12)
@given(names=NAMES)
def test_diffs_and_conflicts_name_any_file_exactly(git, names):
    source, target, *edited = names
    base = tree(git, {source: "moved\n" * 9} | dict.fromkeys(edited, "1\n"))
    ours = tree(git, {target: "moved\n" * 9} | dict.fromkeys(edited, "2\n3\n"))
    theirs = tree(git, {source: "moved\n" * 9} | dict.fromkeys(edited, "4\n"))
    found = {file.path: (file.old_path, file.added, file.deleted) for file in changed_files(git, base, ours)}
    assert found == {target: (source, 0, 0)} | dict.fromkeys(edited, (None, 2, 1))
    assert sorted(change.path for change in changes(git, base, ours)) == names
    assert merge_trees(git, base, ours, theirs).conflicts == edited


@settings(max_examples=12)
@given(names=NAMES)
def test_status_names_any_file_exactly(repo, git, names):
    modified, deleted, *untracked = names
    for name in (modified, deleted):
        repo.write(name, "1\n")
    repo.git("add", "-A")
    (repo / deleted).unlink()
    for name in (modified, *untracked):
        repo.write(name, "22\n")
    status = read_status(git)
    repo.git("reset", "-q", "--hard")
    repo.git("clean", "-fdq")
    assert (status.head, status.modified, status.deleted) == (repo.head, [modified], [deleted])
    assert (sorted(status.staged), sorted(status.untracked)) == ([modified, deleted], untracked)
