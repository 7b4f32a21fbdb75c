"""Answering several requests at once, or for good, and seeing an edit as a diff."""

import os

import pytest

from harness.cli.approval_prompt import TerminalPrompt
from harness.sessions.approvals import Approval
from harness.workflows import approve
from harness.workflows.request_text import input_lines
from tests.support import InProcess, eventually

pytestmark = pytest.mark.slow

ASK = "say(json.dumps([ask('Bash', command=c) for c in {!r}]))"


def start(runs, **commands):
    """Starts a session for each list of commands, and returns the id of each one's first request."""
    for name, each in commands.items():
        runs.start(ASK.format(each), name, driver="ruled")
    runs.request(len(commands))
    return {request.session: request.id for request in approve.pending(runs.repo)}


def kept(human):
    return [
        (each["effect"], each["rule"], each["source"]) for each in human.json("approval", "rules")["rules"]
    ]


def test_always_keeps_the_rule_that_was_listed_and_settles_other_sessions(runs):
    human = InProcess(runs.checkout.path)
    ids = start(runs, a=["pytest a", "pytest c"], b=["pytest b"], c=["echo $HOME"])
    listed = {each["session"]: each["always"] for each in human.json("approval", "list")["approvals"]}
    assert listed == {"a": ["pytest *"], "b": ["pytest *"], "c": []}

    refusal = human.json("approval", "allow", ids["a"], ids["c"], "--always", "repo", code=2)["error"]
    assert "$HOME is not a plain word" in refusal["message"]
    human.gz("approval", "allow", ids["a"], "abcdef", code=2)
    assert (len(approve.pending(runs.repo)), kept(human)) == (3, [])

    done = human.json("approval", "allow", ids["a"], "--always", "repo")
    assert (done["id"], done["status"], done["changed"], done["rules"]) == (
        ids["a"],
        "allowed",
        True,
        ["pytest *"],
    )
    assert [each["id"] for each in done["settled"]] == [ids["b"]] and "no sandbox" in done["warnings"][0]
    assert runs.ended("a").state == "finished" and len(runs.data("approval.requested", "a")) == 1
    assert human.json("approval", "allow", ids["a"], "--always", "repo")["changed"] is False
    assert (
        human.json("approval", "deny", ids["a"], "--always", "repo", code=1)["error"]["kind"]
        == "already_decided"
    )
    assert kept(human) == [("allow", "pytest *", "repo")]

    for expected in ([ids["c"]], []):
        assert [
            each["id"] for each in human.json("approval", "allow", "--session", "c")["approvals"]
        ] == expected


def test_deny_always_keeps_only_the_part_that_does_more_than_read(runs):
    human = InProcess(runs.checkout.path)
    ids = start(runs, a=["git status && git push", "git push"], b=["git push"])

    said = human.gz("approval", "deny", ids["a"], "--always", "repo", "--reason", "I push").stdout

    assert "kept for the repository: deny git push\n" in said and "denied Bash for session b" in said
    runs.ended("a")
    assert [answer["reason"] for answer in runs.said("a")] == ["I push", "the rule `git push` denies it"]
    human.gz("approval", "rules", "--forget", "git push")
    assert kept(human) == []


def test_the_terminal_keeps_only_the_rule_that_it_shows(runs):
    start(runs, a=["make", "make", "make clean", "make clean", "echo $HOME"])
    prompt = TerminalPrompt(runs.repo, colour=False)

    def next_request(count):
        eventually(lambda: len(runs.data("approval.requested", "a")) == count)
        return runs.request()

    question = prompt.question(first := next_request(1))
    assert "Always allow make:" in question and "has no sandbox" in question
    assert prompt.answer(first, "s") == ""
    prompt.question(second := next_request(2))
    assert "Always deny make clean:" in prompt.answer(second, "never")
    assert prompt.answer(second, "p") == ""
    assert "Always" not in prompt.question(third := next_request(3))
    assert prompt.answer(third, "s").startswith("Allow?")
    assert kept(InProcess(runs.checkout.path)) == [
        ("deny", "make clean", "repo"),
        ("allow", "make", "session"),
    ]


def shown(worktree, path, **input):
    call = {"edits": [str(path)], "folder": str(worktree)}
    request = Approval(id="a", session="s", ts="", tool="edit", input=input, call=call)
    return [line for line, _ in input_lines(request, worktree)]


def test_an_edit_shows_which_lines_stay(tmp_path):
    lines = shown(tmp_path, "a.py", old_string="a\nb\nc", new_string="a\nB\nc")
    assert lines == ["change:", "| a", "- b", "+ B", "| c"]
    patch = "*** Begin Patch\n*** Update File: a.py\n a\n-b\n+B\n*** End Patch\n"
    assert shown(tmp_path, "a.py", command=patch)[2:6] == ["| *** Update File: a.py", "| a", "- b", "+ B"]


def test_a_write_is_compared_only_with_a_plain_file_of_the_worktree(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    text = "".join(f"{n}\n" for n in range(20))
    (tree / "a").write_text(text)
    assert shown(tree, "a", content=text.replace("10\n", "ten\n"))[1:] == [
        *("… 7 unchanged lines", "| 7", "| 8", "| 9", "- 10", "+ ten"),
        *("| 11", "| 12", "| 13", "… 6 unchanged lines"),
    ]
    (tmp_path / "outside").write_text("private\n")
    (tree / "link").symlink_to("../outside")
    os.mkfifo(tree / "pipe")
    for name in ("link", "pipe", "new"):
        assert shown(tree, name, content="x") == ["content:", "+ x"]
