"""Approval rules, from the files and flags that give them to a live run."""

import pytest

from harness.core.errors import HarnessError
from harness.runs.spec import RunOptions
from harness.workflows import approve
from harness.workflows.rules import keep_always, propose_always
from harness.workflows.start import prepare_new, prepare_resume
from tests.support import Checkout, InProcess, eventually

pytestmark = pytest.mark.slow


def configure(home, text):
    Checkout(home).write(".config/gz-ia/config.toml", f"[approvals]\n{text}")


def verdict(checkout, *args):
    found = checkout.json("approval", "test", *args)
    return found["decision"], found["rule"]


def test_the_lists_add_up_and_only_the_teams_allow_waits_for_trust(human, home):
    configure(home, 'allow = ["pytest *"]\ndeny = ["make clean"]')
    human.write(".harness/config.toml", '[approvals]\nallow = ["make *"]\ndeny = ["pytest --pdb *"]')

    assert verdict(human, "make x") == ("ask", None)
    assert verdict(human, "pytest --pdb") == ("deny", "pytest --pdb *")
    assert "gz-ia trust" in human.gz("approval", "rules").stderr

    human.gz("trust", "--yes")
    assert verdict(human, "make x && pytest") == ("allow", "make *, pytest *")
    assert verdict(human, "make clean") == ("deny", "make clean")
    listed = [(each["rule"], each["source"]) for each in human.json("approval", "rules")["rules"]]
    assert listed == [
        ("make clean", "user"),
        ("pytest --pdb *", "team"),
        ("pytest *", "user"),
        ("make *", "team"),
    ]


def test_an_untrusted_check_is_not_what_check_allows(human, home):
    configure(home, 'allow = ["@check"]')
    human.write(".harness/config.toml", 'check = ["make test"]')
    assert verdict(human, "make test") == ("ask", None)
    human.gz("trust", "--yes")
    assert verdict(human, "make test") == ("allow", "@check")


def test_a_malformed_rule_is_refused_with_its_place(human, home):
    error = human.json("session", "new", "--no-start", "--allow", "pytest*", code=2)["error"]
    assert (error["kind"], human.json("session", "list")["sessions"]) == ("invalid_rule", [])
    configure(home, 'deny = ["ls"]\nallow = ["@readonly"]')
    message = human.json("approval", "rules", code=2)["error"]["message"]
    assert "line 3: approvals.allow" in message and "did you mean @read-only?" in message


def test_a_session_remembers_its_rules_and_only_the_human_changes_them(human, home, monkeypatch):
    configure(home, 'allow = ["pwd"]')
    new = ("session", "new", "--no-start", "--driver", "shell", "--name")
    tree = InProcess(human.json(*new, "s", "--allow", "make  test", "--allow", "ls *")["path"])
    human.gz(*new, "other")
    tree.write(".harness/config.toml", '[approvals]\nallow = ["rm *"]')

    assert (
        verdict(tree, "make test") == verdict(human, "--session", "s", "make test") == ("allow", "make test")
    )
    assert verdict(tree, "rm x") == verdict(human, "--session", "other", "make test") == ("ask", None)
    with monkeypatch.context() as agent:
        agent.setenv("GZ_IA_SESSION", "s")
        assert tree.json("approval", "rules", "--forget", "ls *", code=1)["error"]["kind"] == "human_only"
    assert "config.toml" in human.gz("approval", "rules", "--forget", "pwd", code=2).stderr
    assert [len(human.json("approval", "rules", "--forget", "ls *")["forgotten"]) for _ in "12"] == [1, 0]
    assert verdict(tree, "ls") == ("ask", None)

    human.gz("session", "rm", "s", "--force")
    human.gz(*new, "s")
    assert verdict(human, "--session", "s", "make test") == ("ask", None)


def test_an_allow_rule_turns_the_sandbox_on_unless_the_driver_has_no_gate(runs, home, sandbox):
    def prepare(name, **options):
        return prepare_new(runs.repo, RunOptions(**{"driver": "ruled", "prompt": "go", **options}), name=name)

    configure(home, 'deny = ["rm *"]')
    assert prepare("none").spec.effective_sandbox == "off"
    assert prepare("one", allow=("ls",)).spec.effective_sandbox == "repo"
    assert prepare_resume(runs.repo, "one", RunOptions()).spec.effective_sandbox == "repo"
    assert prepare("off", allow=("ls",), sandbox="off").spec.effective_sandbox == "off"
    older = prepare("older", allow=("ls",), driver="scripted")
    assert older.spec.effective_sandbox == "off" and "rules do not apply" in older.notices[0]


@pytest.mark.parametrize(
    ("mode", "answers", "logged"),
    [
        ("supervised", [True, False], ["touch *", "rm *", "tool:worktree_read"]),
        ("autonomous", [None, False], ["rm *", "tool:worktree_read"]),
        ("readonly", [False, False], ["tool:worktree_read"]),
    ],
)
def test_deny_holds_in_every_mode_and_allow_never_loosens_readonly(runs, home, mode, answers, logged):
    configure(home, 'allow = ["touch *", "rm *", "tool:*"]\ndeny = ["rm *", "tool:worktree_read"]')
    script = """
answers = [ask('Bash', command=command) for command in ('touch x', 'rm x')]
say(json.dumps([[answer and answer['allowed'] for answer in answers], call_tool('worktree_read')]))
"""
    assert runs.run(script, driver="ruled", mode=mode, sandbox="off").state == "finished"

    said, tool = runs.said()
    assert said == answers
    assert tool["isError"] and "`tool:worktree_read` denies it" in str(tool)
    assert [data["rule"] for data in runs.data("approval.decided")] == logged
    assert runs.data("approval.requested") == []


def test_a_kept_rule_settles_what_waits_in_every_session_that_it_reaches(runs, monkeypatch):
    script = (
        "say(json.dumps([ask('Bash', command=c)['allowed'] for c in ('git log', 'pytest a', 'pytest b')]))"
    )
    for name in "ab":
        runs.start(script, name, driver="ruled")

    def waiting(count):
        runs.request(count)
        return {request.session: request for request in approve.pending(runs.repo)}

    reading = propose_always(runs.repo, waiting(2)["a"], "repo")
    assert (reading.rules, reading.warning) == (["@read-only"], None)
    with monkeypatch.context() as agent, pytest.raises(HarnessError, match="only the human"):
        agent.setenv("GZ_IA_SESSION", "a")
        keep_always(runs.repo, reading)
    keep_always(runs.repo, reading)
    eventually(lambda: [len(runs.data("approval.requested", name)) for name in "ab"] == [2, 2])

    testing = propose_always(runs.repo, waiting(2)["a"], "session")
    assert testing.rules == ["pytest *"] and "the live run of a has no sandbox" in testing.warning
    keep_always(runs.repo, testing)

    assert runs.ended("a").state == "finished" and runs.said("a") == [True] * 3
    assert [data["rule"] for data in runs.data("approval.decided", "a")] == [
        "@read-only",
        "pytest *",
        "pytest *",
    ]
    assert waiting(1)["b"].input == {"command": "pytest a"}
