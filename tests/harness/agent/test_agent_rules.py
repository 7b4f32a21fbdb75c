"""Approval rules hold for the built-in agent, and for the `gz` tools."""

from pathlib import Path

import pytest

from harness.project.repository import find_repository
from harness.workflows import approve, control
from harness.workflows.mode import switch_mode
from harness.workflows.rules import propose_always
from tests.harness.github.standins import call, issue, reply
from tests.support import eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("flags", "allowed"),
    [
        (["--headless"], ["@edits", "@read-only"]),
        (["--interactive"], ["@edits", "@read-only"]),
        (["--headless", "--mode", "autonomous"], []),
    ],
    ids=["headless", "terminal", "autonomous"],
)
def test_rules_decide_all_but_a_github_write(project, github, model, allow_writes, home, flags, allowed):
    with (home / ".config/gz-ia/config.toml").open("a") as config:
        config.write('[approvals]\nallow = ["@read-only", "tool:*"]\ndeny = ["touch *"]\n')
    github.issues = [issue(7, "The title is wrong")]
    model.will(
        reply(call("write_file", path="new.txt", content="written")),
        reply(call("run_command", command="cat new.txt")),
        reply(call("run_command", command="touch denied.txt")),
        reply(call("propose_issue_comment", number=7, body="Done")),
    )
    new = ("session", "new", "--name", "work", "--driver", "builtin", "--detach", "-p", "Go")
    work, repo = Path(project.json(*new, *flags, "--allow", "@edits")["path"]), find_repository(project.path)

    try:
        (asked,) = eventually(lambda: approve.pending(repo), "a request")
        assert (asked.tool, propose_always(repo, asked, "repo")) == ("propose_issue_comment", None)
    finally:
        control.stop(repo, ["work"])
    rules = [event["data"]["rule"] for event in project.events("work", "approval.decided")]
    assert rules == [*allowed, "touch *", None]
    assert "written" in model.results[1] and "`touch *` denies it" in model.results[2]
    assert not (work / "denied.txt").exists() and not github.writes


def test_a_switch_of_mode_holds_both_ways_and_never_allows_a_github_write(
    project, github, model, allow_writes
):
    github.issues = [issue(7, "The title is wrong")]
    propose = reply(call("propose_issue_comment", number=7, body="Done"))
    model.will(propose, *(reply(call("run_command", command=f"touch {name}")) for name in "ab"), propose)
    new = ("session", "new", "--name", "work", "--driver", "builtin", "--detach", "--mode", "autonomous")
    work, repo = Path(project.json(*new, "-p", "Go")["path"]), find_repository(project.path)

    def asked(tool):
        return eventually(lambda: [each for each in approve.pending(repo) if each.tool == tool], tool)[0]

    try:
        comment = asked("propose_issue_comment")
        switch_mode(repo, "work", "supervised")
        assert switch_mode(repo, "work", "autonomous").waiting == [comment]
        assert project.json("approval", "allow", "--session", "work")["approvals"] == []
        switch_mode(repo, "work", "supervised")
        approve.deny(repo, comment.id)
        asked("run_command")
        assert not (work / "a").exists()
        switch_mode(repo, "work", "autonomous")
        asked("propose_issue_comment")
    finally:
        control.stop(repo, ["work"])
    assert (work / "a").exists() and (work / "b").exists() and not github.writes
