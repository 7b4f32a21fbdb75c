"""A file that git would store differently today is not the agent's work for that."""

import os
import shutil

import pytest

pytestmark = pytest.mark.slow

OLD, NEW = b"one\r\ntwo $Id: 1 $\r\n", b"three\r\n"
RULES = {
    "crlf": "text eol=crlf",
    "lf": "text",
    "ident": "ident",
    "upper": "filter=upper",
    "salted": "filter=salted",
    "lfs": "filter=lfs -text",
}
every_rule = pytest.mark.parametrize("rule", RULES)


@pytest.fixture
def rule():
    return "crlf"


@pytest.fixture
def agent(human, rule):
    """`old.bat` was committed before its attribute was set."""
    if rule == "lfs":
        if not shutil.which("git-lfs"):
            pytest.skip("needs git-lfs: install it with your package manager")
        human.git("lfs", "install", "--local")
    human.git("config", "filter.upper.clean", "tr a-z A-Z")
    human.git("config", "filter.salted.clean", "echo salt $$; cat")
    human.git("config", "filter.salted.smudge", "sed '/^salt/d'")
    human.commit(files={"old.bat": OLD})
    human.commit(files={".gitattributes": f"*.bat {RULES[rule]}\n"})
    agent = human.session("s")
    for side in (human, agent):
        os.utime(side / "old.bat", (1, 1))  # git trusts a timestamp that it knows
    assert "old.bat" in agent.status
    return agent


def landed(human, *args):
    return human.get("s", *args)["results"][0]["files"]


@every_rule
def test_it_is_no_work_and_blocks_nothing(human, agent):
    assert human.changed("s") == {}
    agent.edit(1, "agent")
    assert landed(human) == ["app.txt"]
    assert human.json("session", "undo", "s", "--yes")["undone"]
    assert landed(human) == ["app.txt"]
    before = agent.files()
    human.gz("session", "rm", "s")
    human.gz("session", "restore", "s")
    assert agent.files() == before and human.changed("s") == {"app.txt": "modified"}


@every_rule
def test_the_agents_edit_of_it_lands_once_and_can_be_undone(human, agent):
    checked_out = (agent / "old.bat").read_bytes()
    agent.write("old.bat", NEW)
    human.gz("session", "diff", "s")
    assert landed(human) == ["old.bat"] and human.read("old.bat").lower() == "three\n"
    assert not human.get("s")["landed"]
    human.gz("session", "undo", "s", "--yes")
    assert (human / "old.bat").read_bytes() == checked_out
    assert landed(human) == ["old.bat"]
    human.gz("session", "rm", "s")


@every_rule
def test_the_humans_edit_of_it_is_still_protected(human, agent):
    agent.write("old.bat", NEW)
    human.write("old.bat", b"mine\r\n")
    assert human.get("s", code=1)["error"]["files"] == ["old.bat"]


def test_sync_and_rewind_replace_it(human, agent):
    agent.edit(1, "agent")
    human.commit(files={"old.bat": NEW})
    human.gz("session", "sync", "s")
    assert (agent / "old.bat").read_bytes() == NEW
    human.gz("session", "rewind", "s", "1")
    assert (agent / "old.bat").read_bytes() == OLD and human.changed("s") == {"app.txt": "modified"}


@pytest.mark.parametrize("form", [(), ("--merge",)])
def test_it_does_not_ride_along_in_a_commit(human, agent, form):
    agent.edit(1, "agent")
    agent.commit()
    assert "commit it by itself" in human.json("session", "read", "s")["warnings"][0]
    assert landed(human, *form) == ["app.txt"]


def test_a_commit_that_only_normalises_is_work(human, agent):
    agent.commit("Normalise")
    agent.edit(1, "agent")
    assert landed(human) == ["app.txt", "old.bat"]
    assert "i/lf" in human.git("ls-files", "--eol", "old.bat")


def test_normalising_under_the_agents_own_rules_is_work(human, agent):
    agent.write(".gitattributes", "* text\n")
    agent.git("add", "--renormalize", ".")
    assert landed(human) == [".gitattributes", "old.bat"]


def test_a_new_mode_is_work(human, agent):
    (agent / "old.bat").chmod(0o755)
    assert landed(human) == ["old.bat"]
    assert "i/crlf" in human.git("ls-files", "--eol", "old.bat") and os.access(human / "old.bat", os.X_OK)
