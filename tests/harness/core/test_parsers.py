"""Properties of the small parsers: durations, text, logs and git's output."""

import json
import os
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.core.errors import InputError
from harness.core.secrets import mask
from harness.core.text import decode, parse_duration, printable
from harness.git.merging import merge_trees
from harness.git.runner import Git
from harness.git.status import read_status
from harness.git.trees import Entry, changed_files, changes, edit_tree, write_blob
from harness.sessions.log import append, make_event, read_backwards, read_from

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
AWKWARD = st.text(st.sampled_from("ab :\t\n\"'\\*?#-é1"), min_size=1, max_size=8)
NAMES = st.sets(AWKWARD, min_size=3, max_size=6).map(sorted)


@given(st.lists(st.tuples(st.integers(1, 10**6), st.sampled_from(list(SECONDS))), min_size=1, max_size=4))
def test_a_duration_is_the_sum_of_its_parts(parts):
    assert parse_duration("".join(f"{n}{unit}" for n, unit in parts)) == sum(n * SECONDS[u] for n, u in parts)


@given(st.text() | st.text("0123456789.smhdw -+einfa"))
def test_any_text_is_a_positive_duration_or_a_clear_error(text):
    try:
        assert 0 < parse_duration(text) < float("inf")
    except InputError as error:
        assert "such as" in error.hints[0]


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")), st.data())
def test_a_saved_file_reads_the_same_in_every_form(line, data):
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
    newline = data.draw(st.sampled_from(["\n", "\r\n", "\r"]))
    assert decode(f"{line}{newline}".encode(encoding), "f") == f"{line}\n"


@given(st.text() | st.binary().map(os.fsdecode))
def test_printable_text_holds_nothing_that_a_terminal_obeys(text):
    shown = printable(text)
    assert not [c for c in shown if unicodedata.category(c) in ("Cc", "Cs") and c not in "\n\t"]
    assert printable(shown) == shown


def test_secrets_are_masked_at_any_depth(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "abcd-1234-secret")
    monkeypatch.setenv("MAX_TOKENS", "100")
    assert mask({"a": ["x abcd-1234-secret 100"]}) == {"a": ["x [masked SERVICE_TOKEN] 100"]}


@settings(max_examples=30)
@given(steps=st.lists(st.integers(0, 100_000) | st.binary(max_size=20), max_size=8))
def test_a_log_survives_torn_and_foreign_lines(tmp_path, steps):
    log, written = tmp_path / "log", []
    log.write_bytes(b"")
    for step in steps:
        if isinstance(step, int):
            written.append(make_event("s", "READ", "note", {"message": "x" * step}))
            append(log, written[-1])
        else:
            with log.open("ab") as file:
                file.write(step + json.dumps(make_event("s", "READ", "torn", {})).encode()[:-3])
    assert [event for event, _ in read_from(log)] == written
    assert list(read_backwards(log)) == written[::-1]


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
