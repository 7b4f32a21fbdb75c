"""Claude Code's rules are translated only where that allows no more than they did."""

import pytest

from harness.rules.from_claude import allow_rules


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Bash(npm test:*)", "npm test *"),
        ("Bash(uv run pytest *)", "uv run pytest *"),
        ("Bash(npm run test:unit:*)", "npm run test:unit *"),
        ("Bash(./build.sh --fast)", "./build.sh --fast"),
        ("mcp__tracker", "tool:tracker__*"),
        ("mcp__tracker__get_*", "tool:tracker__get_*"),
        ("mcp__my_tracker__get", "tool:my_tracker__get"),
    ],
)
def test_what_is_translated(theirs, ours):
    assert allow_rules([theirs], []) == [ours]


def test_what_is_left_out():
    theirs = [
        "Bash",
        "Bash(*)",
        "Bash(python:*)",
        "Bash(bash -c:*)",
        "Bash(find:*)",
        "Bash(git:*)",
        "Bash(ls*)",
    ]
    theirs += ["Bash(npm run:*)", "Bash(a && b)", "Bash(@edits)", "Bash(tool:*)", "Edit(src/**)", "mcp__gz"]
    assert allow_rules(theirs, []) == []


@pytest.mark.parametrize("restricted", ["Bash(npm test --watch)", "Bash(npm:*)", "Bash(* --watch)", "Bash"])
def test_an_ask_or_deny_rule_holds_back_what_it_meets(restricted):
    assert allow_rules(["Bash(npm test:*)", "mcp__a__b"], [restricted]) == ["tool:a__b"]
