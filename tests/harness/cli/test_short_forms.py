"""Verbs without `session`, help, and wrong verbs."""

import re

import pytest

from harness.cli.tree import COMMANDS, Group
from tests.support import InProcess


def test_a_verb_needs_no_session(human, agent):
    assert human.json("ls") == human.json("session", "ls") == human.json("session", "list")
    assert human.gz("path", "s").stdout == f"{agent.path}\n"
    assert "changed" in human.json("trust")  # a command of its own comes first


@pytest.mark.slow
def test_completion_knows_the_short_forms(repo):
    repo.session("fix-login")

    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return repo.gz(env={**words, "_GZ_IA_COMPLETE": "complete_bash"}).stdout.split()

    assert complete("gz-ia l") == ["list", "logs", "ls"]
    assert complete("gz-ia diff fi") == ["fix-login"]


@pytest.mark.parametrize("group", ["", *(name for name in COMMANDS if isinstance(COMMANDS[name], Group))])
def test_help_lists_every_command_and_cuts_no_line_off(tmp_path, group):
    text = InProcess(tmp_path).gz(*group.split(), "--help", env={"COLUMNS": "60"}).stdout
    names = {*COMMANDS[group or "session"].commands, *(() if group else COMMANDS)} - {"session"}
    assert names <= set(re.findall(r"(?m)^  (\w+)", text)) and not re.search(r"\w\.\.\.", text)
    assert bool(re.search(r"Land:\n  get ", text)) == (group in ("", "session"))
    assert "Other:" not in text  # each command has its place in cli/groups.py


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("merge", "get"),
        ("session apply", "get"),
        ("delete", "rm"),
        ("status", "list"),
        ("dif", "diff"),
        ("approve", "gz-ia approval allow"),
        ("approval approve", "allow"),
    ],
)
def test_a_wrong_verb_suggests_the_right_one(tmp_path, typed, meant):
    error = InProcess(tmp_path).error(*typed.split(), "s", code=2)
    assert error["kind"] == "usage" and f"Did you mean '{meant}'?" in error["message"]
