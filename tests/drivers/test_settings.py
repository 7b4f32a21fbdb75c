"""What the user and the repository have set is carried along where a mode would otherwise drop it."""

import json
import os

from drivers.claude import Claude
from drivers.opencode import Opencode
from tests.support import Checkout


def test_readonly_claude_keeps_the_repositorys_deny_rules_and_guide(intent):
    wanted = intent("readonly")
    deny = ["Read(/secrets/**)", "Read(//etc/**)", 7]
    Checkout(wanted.worktree).write(".claude/settings.json", json.dumps({"permissions": {"deny": deny}}))
    Checkout(wanted.worktree).write("AGENTS.md", "Be brief.")

    files = Claude().plan(wanted).files

    assert json.loads(files["settings.json"])["permissions"]["deny"][1:] == [
        "Read(./secrets/**)",
        "Read(//etc/**)",
    ]
    assert files["guide/CLAUDE.md"] == "Be brief."


def test_opencode_keeps_the_config_that_the_user_has_in_the_environment(intent):
    theirs = {"model": "a/b", "plugin": ["theirs"], "mcp": {"mine": {}}}

    launch = Opencode().plan(intent(env={**os.environ, "OPENCODE_CONFIG_CONTENT": json.dumps(theirs)}))

    config = json.loads(launch.env["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["plugin"][0], list(config["mcp"])) == ("a/b", "theirs", ["mine", "gz"])


def test_opencode_declares_its_own_edit_only_where_it_will_make_one(intent):
    wanted = intent()
    Checkout(wanted.worktree).write("opencode.json", '{"$schema": "theirs"}')
    Checkout(wanted.worktree).write(".opencode/opencode.jsonc", "{}")

    assert [insertion.path for insertion in Opencode().plan(wanted).insertions] == [
        ".opencode/opencode.jsonc"
    ]
