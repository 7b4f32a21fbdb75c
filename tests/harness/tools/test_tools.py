import json
import os

import pytest

from harness.tools.pages import PAGE
from tests.harness.github.standins import READ_TOKEN

PROPOSAL = ("tool", "call", "propose_issue_comment", '{"number": 7, "body": "Hello"}')


@pytest.fixture
def work(gz, project):
    return gz.session("work")


@pytest.fixture
def read(gz, work):
    def read(code=0, **arguments):
        return gz.json("tool", "call", "worktree_read", json.dumps(arguments), "--session", "work", code=code)

    return read


def names(gz, *options):
    return [tool["name"] for tool in gz.json("tool", "list", *options)["tools"]]


def test_a_summary_a_diff_or_a_file(gz, project, work, read):
    assert read()["text"] == "0 files changed\n"
    work.commit("One", {"README.md": "# changed\n"})
    work.write("new.txt", "new\n")
    assert (
        read(stat_only=True)["text"] == "2 files changed\nmodified README.md (+1 -1)\nadded new.txt (+1 -0)\n"
    )
    assert read(stat_only=True, path="new.txt")["text"] == "1 file changed\nadded new.txt (+1 -0)\n"
    diff = read()
    assert diff["kind"] == "diff" and "+# changed" in diff["text"] and "+new" in diff["text"]
    assert read(path="new.txt")["text"] == "new\n"
    assert json.loads(project.read(".git/harness/work.json"))["reviewed"] is None
    assert gz.json("-C", work.path, "tool", "call", "worktree_read") == diff
    gz.session("other")
    assert read(session_id="oth")["session_id"] == "other"


def test_long_text_comes_in_pages_that_join_up(work, read):
    content = "é" * (PAGE + 5) + "".join(f"line {number}\n" for number in range(3000))
    work.write("long.txt", content)
    pages = [read(path="long.txt")]
    while pages[-1]["truncated"]:
        pages.append(read(path="long.txt", offset=pages[-1]["next_offset"]))
    assert "".join(page["text"] for page in pages) == content
    assert max(len(page["text"]) for page in pages) == PAGE
    assert "past the end" in read(path="long.txt", offset=10**9, code=2)["error"]["message"]


def test_nothing_outside_the_worktree_or_ignored_is_served(work, read, tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    work.write(".env", "SECRET")
    (work / "link").symlink_to(tmp_path / "secret")
    (work / "folder").symlink_to(tmp_path)
    (work / "alias").symlink_to(".env")
    for path in (".env", ".git", "folder/secret"):
        assert read(path=path, code=1)["error"]["kind"] == "not_found"
    for path in (str(tmp_path / "secret"), "../../../README.md", "a\0b"):
        for stat_only in (False, True):
            assert read(path=path, stat_only=stat_only, code=2)["error"]["kind"] == "invalid_input"
    assert "SECRET" not in str([read(), read(path="link"), read(path="alias")])
    assert read(session_id="../work", code=2)["error"]["kind"] == "unknown_session"


def test_binary_files_and_other_encodings(work, read):
    work.write("image", b"\0\1\2")
    work.write("latin1.txt", b"caf\xe9\n")
    if os.uname().sysname == "Linux":
        work.write(os.fsdecode(b"caf\xe9"), "x\n")
    assert "binary file of 3 bytes" in read(path="image", code=2)["error"]["message"]
    assert "added image (binary)" in read(stat_only=True)["text"]
    assert "+caf" in read()["text"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("worktree_read", "{session_id: 1}"), "not JSON"),
        (("worktree_read", "[]"), "not a JSON object"),
        (("worktree_read", '{"session": "x"}'), "worktree_read takes: session_id"),
        (("worktree_read",), "name a session"),
        (("session_log", '{"message": "x"}'), "--session ID"),
        (("merge",), "tools: worktree_read"),
    ],
)
def test_a_mistaken_call_says_what_to_do(gz, project, call, words):
    assert words in gz("tool", "call", *call, code=2).stderr


def test_tokens_offer_no_extra_tool(gz, monkeypatch, request):
    without = names(gz)
    request.getfixturevalue("writer")
    monkeypatch.setenv("GITHUB_TOKEN", READ_TOKEN)
    assert names(gz) == without and "propose_issue_comment" not in without
    assert "worktree_read     read" in gz("tool", "list").stdout


def test_a_proposal_needs_a_human_in_every_mode(gz, project, github, writer, allow_writes):
    gz.session("careful", "--mode", "readonly", "--driver", "builtin")
    gz.session("bold", "--mode", "autonomous")
    assert set(names(gz)) - set(names(gz, "--session", "careful")) == {"propose_issue_comment"}
    assert gz.error(*PROPOSAL, "--session", "careful", "--yes")["kind"] == "forbidden"
    assert gz.error(*PROPOSAL, "--session", "bold")["kind"] == "confirmation_required"
    assert github.writes == []
    assert gz.json(*PROPOSAL, "--yes")["account"] == "maintainer"
    assert [write.body for write in github.writes] == [{"body": "Hello"}]


@pytest.mark.parametrize("args", [['{"session_id": "s"}'], ["--session", "s"]])
def test_a_tool_repairs_what_a_crash_left(repo, args):
    agent = repo.session("s")
    agent.write("new.txt", "new\n")
    record = json.loads(repo.read(".git/harness/s.json"))
    repo.write(".git/harness/s.json", json.dumps(record | {"state": "running"}))  # and no supervisor
    (agent / ".git").unlink()
    assert "+new" in repo.json("tool", "call", "worktree_read", *args)["text"]
    assert json.loads(repo.read(".git/harness/s.json"))["state"] == "lost"
    assert agent.git("branch", "--show-current") == "harness/s"
