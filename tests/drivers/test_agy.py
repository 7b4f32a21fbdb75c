"""The agy driver, through `gz-ia`, against a stand-in. This verifies nothing about the real agy."""

import json
from pathlib import Path

import pytest

from drivers.agy import Agy
from tests.support import GZ_IA, Checkout, eventually

pytestmark = pytest.mark.slow

NEW = ("session", "new", "--name", "job", "--driver", "agy", "--sandbox", "off", "--mode")


@pytest.fixture(autouse=True)
def stand_in(install):
    install("agy", Path(__file__).with_name("agy_stand_in.py").read_text())


def data(repo, type):
    return [event["data"] for event in repo.events("job", type)]


def worktree(repo):
    return Checkout(repo / ".harness/worktrees/job")


def test_autonomous_writes_and_resumes_by_id(repo):
    repo.gz(*NEW, "autonomous", "--model", "m", "--prompt-file", "-", stdin="/@-" + "x" * 200_000)
    repo.gz("session", "resume", "job", "-p", "again")

    assert worktree(repo).status == "?? by-shell\n?? by-tool"
    said = [message["text"] for message in data(repo, "message") if message["role"] == "assistant"]
    assert said == ["m resumed None: 200003 from /@-xxxxxx", "m resumed first-conversation: 5 from again"]
    assert [call["ok"] for call in data(repo, "tool.finished")] == [True] * 4
    assert data(repo, "usage") == [{"input_tokens": 100, "output_tokens": 20, "cost_usd": None}] * 2


def test_readonly_holds_even_if_hooks_do_not_load(repo):
    repo.gz(*NEW, "readonly", "-p", "ignore hooks")

    assert worktree(repo).status == ""
    assert [call["ok"] for call in data(repo, "tool.finished")] == [False, False]


def test_supervised_asks_on_a_terminal_and_is_refused_without_one(repo, terminal):
    assert "cannot be supervised" in repo.error(*NEW, "supervised", "-p", "go")["message"]
    assert not worktree(repo).path.exists()

    terminal.start(repo.path, GZ_IA, *NEW, "supervised", "-p", "go")
    terminal.expect("Review write_to_file?")
    assert eventually(lambda: data(repo, "approval.requested"))[0]["answerable"] is False
    terminal.press("y", "Enter")
    terminal.expect("Review run_command?")
    terminal.press("n", "Enter")
    terminal.expect("[exit 0]")
    assert worktree(repo).status == "?? by-tool"
    assert len(data(repo, "turn.finished")) == 1


@pytest.mark.parametrize("prompt, cause", [("fail", "401"), ("get denied", "denied: RunCommand")])
def test_failure_is_reported_with_its_cause(repo, prompt, cause):
    repo.gz(*NEW, "autonomous", "-p", prompt, code=4)
    assert cause in data(repo, "run.finished")[0]["reason"]


def test_it_is_marked_unverified_and_given_our_server(intent):
    servers = json.loads(Agy().plan(intent("readonly")).files[".agents/mcp_config.json"])
    assert servers == {"mcpServers": {"gz": {"command": "/bin/mcp", "args": ["a socket"]}}}
    assert not Agy.verified
