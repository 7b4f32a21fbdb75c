"""What holds for every command."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from harness.cli.main import build
from harness.cli.tree import COMMANDS, Group
from tests.support import GZ_IA, InProcess

EVERY_COMMAND = [
    (name, *leaf)
    for name, entry in COMMANDS.items()
    for leaf in (zip(entry.commands) if isinstance(entry, Group) else [()])
]


@pytest.mark.parametrize("words", EVERY_COMMAND, ids=" ".join)
def test_help_has_examples_that_parse(tmp_path, words):
    text = InProcess(tmp_path).gz(*words, "--help").stdout
    examples = [line.strip() for line in text.partition("Examples:")[2].splitlines()]
    own = [
        shlex.split(re.split(" [|<] ", line)[0])
        for line in examples
        if line.startswith(f"gz-ia {' '.join(words)}")
    ]
    assert any(examples)
    command = build()
    for word in words:
        command = command.commands[word]
    for example in own:
        assert command.make_context(words[-1], example[len(words) + 1 :]).args == []


def test_errors_are_json_on_stdout_or_text_on_stderr(human, agent):
    plain = human.gz("session", "show", "nope", code=2)
    assert plain.stdout == "" and "  s\n" in plain.stderr and "hint: " in plain.stderr
    assert set(human.error("session", "show", "nope", code=2)) == {"kind", "message", "hints"}
    assert "Did you mean 'list'?" in human.error("session", "lsit", code=2)["message"]
    assert "session get --help" in human.error("session", "get", "--bogus", code=2)["hints"][0]
    assert "name a session: s" in human.error("session", "diff", code=2)["message"]


def test_a_prefix_must_be_unique(human):
    for name in ("fix-a", "fix-b", "other"):
        human.session(name)
    assert human.json("session", "show", "o")["id"] == "other"
    assert "fix-a\n  fix-b" in human.error("session", "show", "fix", code=2)["message"]


def test_it_works_from_elsewhere_and_beside_a_folder_called_harness(repo, tmp_path):
    repo.commit(
        files={f"{name}/__init__.py": "raise SystemExit(99)\n" for name in ("harness", "drivers", "orchy")}
    )
    outside = type(repo)(tmp_path)
    outside.gz(
        "-C", "repo/harness", "session", "new", "--name", "s", "--driver", "shell", "--", "touch", "made"
    )
    path = outside.gz("-C", repo.path, "session", "path", "s").stdout.strip()
    assert type(repo)(path).gz("session", "diff", "--name-only").stdout == "made\n"
    assert outside.error("-C", "missing", "session", "list", code=2)["hints"]


def test_exec_runs_in_the_worktree_and_passes_on_the_exit_code(repo):
    shown = repo.json("session", "new", "--name", "s", "--no-start", "--driver", "shell")
    result = repo.gz(
        "session",
        "exec",
        "s",
        "--",
        "sh",
        "-c",
        'echo $PWD $GZ_IA_WORKTREE $GZ_IA_PORT "$0"; exit 7',
        "--json",
        code=7,
    )
    assert result.stdout.split() == [shown["path"], shown["path"], str(shown["port"]), "--json"]
    assert "cannot run nope" in repo.gz("session", "exec", "s", "--", "nope", code=1).stderr


def test_an_agent_may_only_report(human, agent):
    agent.write("work.txt", "w\n")
    env = {"GZ_IA_SESSION": "s", "GZ_IA_WORKTREE": str(agent.path)}
    for command in ("list", "show s", "read s", "diff s", "path s", "overlap", "checkpoints s"):
        assert agent.json("session", *command.split(), env=env)
    theirs = (
        "get s --yes",
        "undo s --yes",
        "rm s -f",
        "restore s",
        "sync s",
        "check s",
        "rewind s 1",
        "prune --yes",
    )
    for command in (
        *(f"session {words}" for words in theirs),
        "session new --no-start",
        "trust --yes",
        "init",
    ):
        assert agent.error(*command.split(), env=env)["kind"] == "human_only"
    assert human.status == ""


def test_counts_in_the_list_are_always_fresh(human, agent, monkeypatch):
    monkeypatch.setattr(
        "harness.worktrees.counts._SETTLED_NS", 0
    )  # so that the counts are remembered at once

    def counts():
        return tuple(human.json("session", "list")["sessions"][0]["changes"].values())

    agent.write("a.txt", "1\n2\n")
    assert counts() == counts() == (1, 2, 0)
    agent.write("a.txt", "123\n")
    assert counts() == (1, 1, 0)
    agent.commit()
    agent.edit(1, "edited")
    assert counts() == (2, 2, 1)
    agent.git("reset", "-q", "--hard", "HEAD^")
    assert counts() == (0, 0, 0)


def test_logs_follow_until_the_run_ends(repo, tmp_path):
    wait = f"until test -e {tmp_path}/go; do sleep 0.1; done; echo late"
    repo.gz("session", "new", "--name", "s", "--driver", "shell", "--detach", "--", "sh", "-c", wait)
    argv = [GZ_IA, "session", "logs", "s", "-f", "--json"]
    with subprocess.Popen(argv, cwd=repo.path, stdout=subprocess.PIPE, text=True) as follower:
        first = follower.stdout.readline()
        (tmp_path / "go").touch()
        followed = [json.loads(line) for line in (first, *follower.stdout)]
    assert followed == repo.events("s") and followed[-1]["type"] == "run.finished"
    assert "stdout: late" in repo.gz("session", "logs", "s").stdout


def test_completion_offers_commands_and_session_ids(repo):
    repo.session("fix-login")

    def complete(line):
        words = {
            "COMP_WORDS": line,
            "COMP_CWORD": str(len(line.split()) - 1),
            "_GZ_IA_COMPLETE": "complete_bash",
        }
        return repo.gz(env=words).stdout.split()

    assert complete("gz-ia session re") == ["resume", "read", "resolve", "rewind", "restore"]
    assert complete("gz-ia session diff fi") == ["fix-login"]


def test_doctor_reports_and_fails_only_for_what_is_needed(human):
    checks = {check["name"]: check for check in human.json("doctor")["checks"]}
    assert (checks["git"]["status"], checks["claude"]["status"]) == ("ok", "note")
    assert "npm install" in checks["claude"]["hints"][0] and "Jest" in checks["worktrees"]["message"]
    human.git("branch", "harness")
    assert "the branch harness is in the way" in human.gz("doctor", code=1).stdout
    human.write(".harness/config.toml", "mdoe = 1")
    assert "did you mean mode?" in human.gz("doctor", code=1).stdout


def test_everyday_commands_leave_heavy_libraries_unloaded(repo):
    heavy = "{'rich', 'textual', 'httpx2', 'psutil', 'asyncio', 'questionary'}"
    commands = [
        "--version",
        "session new --name s --no-start --driver shell",
        "session list",
        "session diff s",
    ]
    script = f"import sys; from harness.cli.main import run; codes = [run(c.split()) for c in {commands}]"
    script += f"; print(codes, {heavy} & set(sys.modules))"
    result = subprocess.run([sys.executable, "-c", script], cwd=repo.path, capture_output=True, text=True)
    assert result.stdout.endswith(f"{[0] * len(commands)} set()\n"), result.stdout + result.stderr
