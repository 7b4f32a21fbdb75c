"""`new` and `resume`: what is refused, what is remembered, and what the agent is told."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.core.errors import HarnessError
from harness.runs.spec import RunOptions
from harness.workflows import control
from harness.workflows.agents import list_drivers
from harness.workflows.send import send_message
from harness.workflows.start import prepare_new, prepare_resume, start_detached

pytestmark = pytest.mark.slow

AIDER = """\
[drivers.aider]
command = ["sh", "-c", 'printf "%s|" "$@"', "sh"]
prompt = ["--message", "{prompt}"]
modes.autonomous = ["--yes"]
"""


def configure(home, text):
    (home / ".config/gz-ia").mkdir(parents=True)
    (home / ".config/gz-ia/config.toml").write_text(text)


def assert_nothing_was_made(repo):
    assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert not (repo / ".harness").exists()
    assert not (repo / ".git/harness").exists()


@pytest.mark.parametrize(
    ("options", "hidden", "kind", "words"),
    [
        ({"driver": "scriptd"}, None, "unknown_driver", "did you mean scripted?"),
        ({"driver": "absent"}, None, "not_installed", "npm install no-such-agent"),
        ({"driver": "broken"}, None, "unsupported", "failed to load"),
        ({"driver": "wary", "mode": "readonly"}, None, "unsupported", "--mode supervised"),
        ({"prompt": None}, None, "usage", "--prompt-file"),
        ({"driver": "shell"}, None, "unsupported", "needs a command"),
        (
            {"driver": "shell", "mode": "readonly", "sandbox": "off"},
            None,
            "sandbox_required",
            "--sandbox repo",
        ),
        ({"sandbox": "repo"}, "bwrap", "sandbox_unavailable", "bubblewrap"),
        ({"interactive": True, "detach": True}, "tmux", "tmux_missing", "--headless"),
    ],
)
def test_a_refusal_comes_before_anything_is_made(runs, repo, hide_program, options, hidden, kind, words):
    if hidden:
        hide_program(hidden)
    with pytest.raises(HarnessError) as refusal:
        prepare_new(runs.repo, RunOptions(**{"driver": "scripted", "prompt": "go", **options}), name="s")
    assert refusal.value.kind == kind
    assert words in " ".join([refusal.value.message, *refusal.value.hints])
    assert_nothing_was_made(repo)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["fix the bug"], "after -p"),
        (["--mode", "yolo"], "'readonly', 'supervised', 'autonomous'"),
        (["-p", "a", "--prompt-file", "b"], "two prompts"),
        (["--prompt-file", "missing.md"], "cannot read missing.md"),
        (["-p", " "], "empty"),
        (["--timeout", "soon"], "length of time"),
        (["--interactive"], "needs a terminal"),
        (["--no-start", "--detach"], "--no-start"),
    ],
)
def test_bad_usage_exits_2(repo, args, words):
    error = repo.error("session", "new", *args, code=2)
    assert words in " ".join([error["message"], *error["hints"]])
    assert_nothing_was_made(repo)


def test_the_default_driver_is_the_configured_one_then_an_agent_then_the_shell(runs, home, monkeypatch):
    def made(name):
        prepared = prepare_new(runs.repo, RunOptions(), name=name, start=False)
        return runs.record(name).driver, " ".join(prepared.notices)

    assert made("a") == ("shell", "using the shell driver: no agent is installed (choose with --driver)")
    (home / "codex").touch(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{home}")
    assert made("b") == (
        "codex",
        "using the codex driver: it is the first agent found (choose with --driver)",
    )
    configure(home, 'driver = "scripted"\n')
    assert made("c") == ("scripted", "")


def test_new_with_the_same_name_reports_the_session_and_starts_nothing(runs, repo):
    command = (
        "session",
        "new",
        "--name",
        "s",
        "--driver",
        "shell",
        "--",
        "sh",
        "-c",
        "echo x >> count; echo hi",
    )
    first = repo.gz(*command)
    assert first.stdout == "hi\n✓ session s finished: 1 file changed, +1 -0\n"
    again = repo.json(*command)
    assert (again["state"], again["stage"], again["sandbox"]) == ("finished", "FINISH", "off")
    assert runs.worktree().read("count") == "x\n"


def test_a_session_made_without_starting_keeps_its_task_and_arguments(runs, repo):
    repo.write("task é.md", "\ufeff-first\r\n@second\r\n".encode("utf-16-le"))
    options = ("--no-start", "--driver", "shell", "--prompt-file", "task é.md")
    made = repo.json("session", "new", "--name", "s", *options, "--", "sh", "-c", "cat > told")
    assert (made["state"], made["stage"]) == ("ready", None)
    assert runs.resume().state == "finished"
    assert runs.worktree().read("told") == "-first\n@second\n"
    assert runs.record().args == []


def test_a_long_prompt_arrives_whole(runs, repo):
    prompt = "/cost " + "é word\n" * 30_000
    options = ("--driver", "shell", "--detach", "--prompt-file", "-")
    repo.gz("session", "new", "--name", "s", *options, "--", "sh", "-c", "cat > told", stdin=prompt)
    assert runs.wait().task == prompt
    assert runs.worktree().read("told") == prompt


def test_resume_and_send_continue_the_conversation_as_recorded(runs):
    script = "print(json.dumps({'remember': {'cost': 3}})); repeat()"
    runs.run(script, mode="autonomous", model="small", sandbox="off")
    assert send_message(runs.repo, "s", "more").delivery == "resumed"
    assert runs.wait().run.sandbox == "off"
    told = runs.said()
    assert (told["prompt"], told["conversation"], told["memory"]) == ("more", "talk+", {"cost": 3})
    assert (told["mode"], told["model"]) == ("autonomous", "small")

    record = runs.resume(prompt="again", mode="supervised")
    assert (runs.said()["mode"], runs.said()["conversation"]) == ("supervised", "talk++")
    assert (record.task, record.run.n, record.totals.turns) == ("go", 3, 3)
    assert runs.closing()["run"] == 3


def test_another_driver_is_handed_the_task_the_last_message_and_the_files(runs):
    script = "emit('Conversation', id='mine'); Path('new.py').write_text('x'); say('Half done.')"
    runs.run(script, prompt="Fix the login", model="small")
    assert runs.resume(driver="other", prompt="Add a test").driver == "other"
    told = runs.said()
    assert (told["conversation"], told["model"]) == (None, None)
    for words in ("Fix the login", "Half done.", "- new.py", "Add a test"):
        assert words in told["prompt"]
    assert runs.record().conversations == {"scripted": "mine", "other": "talk+"}


def test_an_agent_that_never_heard_the_task_hears_it_on_resume(runs):
    runs.run("sys.exit(1)", prompt="Fix the login")
    assert prepare_resume(runs.repo, "s", RunOptions()).spec.prompt == "Fix the login"
    assert prepare_resume(runs.repo, "s", RunOptions(prompt="Now")).spec.prompt == "Fix the login\n\nNow"


def test_resume_without_a_prompt_goes_on_only_with_what_was_cut_short(runs):
    runs.run("repeat(); sys.exit(1)")
    assert runs.resume().state == "finished"
    assert "Carry on" in runs.said()["prompt"]
    with pytest.raises(HarnessError, match="needs a prompt"):
        runs.resume()


def test_a_fresh_conversation_is_told_the_work_so_far(runs, repo):
    runs.run("print(json.dumps({'remember': {'cost': 3}})); repeat()", prompt="Fix the login")
    repo.gz("session", "resume", "s", "--fresh")
    told = runs.said()
    assert (told["conversation"], told["memory"], "Fix the login" in told["prompt"]) == (None, {}, True)


def test_arguments_after_the_dashes_are_never_taken_for_the_session(runs):
    prepare_new(runs.repo, RunOptions(driver="shell"), name="s", start=False)
    assert runs.worktree().gz("session", "resume", "--", "echo", "--", "-p").stdout.startswith("-- -p\n")


def test_a_session_has_one_run_at_a_time(runs):
    spec = prepare_new(runs.repo, RunOptions(driver="shell", args=("sleep", "600")), name="s").spec

    def attempt(_):
        try:
            return start_detached(runs.repo, spec)
        except HarnessError as error:
            return error.kind

    with ThreadPoolExecutor() as pool:
        assert sorted(map(str, pool.map(attempt, range(3)))) == ["True", "running", "running"]
    for act in (lambda: runs.resume(args=("true",)), lambda: send_message(runs.repo, "s", "hi")):
        with pytest.raises(HarnessError, match="running"):
            act()
    assert len(runs.data("run.started")) == 1


def test_the_agent_gets_its_variables_and_never_the_write_token(runs, repo, monkeypatch):
    monkeypatch.setenv("GZ_IA_GITHUB_WRITE_TOKEN", "ghp_write_0123456789")
    monkeypatch.setenv("GIT_DIR", str(repo / ".git"))
    monkeypatch.setenv("MINE", "kept")
    script = "say(json.dumps({**os.environ, 'cwd': os.getcwd()}))"
    repo.gz("session", "new", "--name", "s", "--driver", "scripted", "-p", "go", "--", script)
    env, path = runs.said(), str(runs.worktree().path)
    assert (env["GZ_IA_SESSION"], env["GZ_IA_PORT"], env["MINE"]) == ("s", str(runs.record().port), "kept")
    assert env["cwd"] == env["PWD"] == env["GZ_IA_WORKTREE"] == path
    assert not {"GZ_IA_GITHUB_WRITE_TOKEN", "GIT_DIR"} & env.keys()


def test_an_agent_cannot_start_stop_or_message_runs(runs, monkeypatch):
    prepare_new(runs.repo, RunOptions(driver="scripted"), name="s", start=False)
    monkeypatch.setenv("GZ_IA_SESSION", "s")
    for act in (
        lambda: runs.start(name="t"),
        lambda: runs.resume(prompt="go"),
        lambda: send_message(runs.repo, "s", "hi"),
        lambda: control.stop(runs.repo, ["s"]),
        lambda: control.attach_argv(runs.repo, "s"),
    ):
        with pytest.raises(HarnessError, match="only the human"):
            act()


def test_a_configured_driver_runs_in_the_modes_that_it_names(runs, home):
    configure(home, AIDER)
    with pytest.raises(HarnessError, match="cannot enforce supervised"):
        runs.start(driver="aider")
    record = runs.run(driver="aider", mode="autonomous", sandbox="off", prompt="-x y", args=("--extra",))
    assert record.last_message == "--yes|--extra|--message|-x y|"


def test_driver_list_covers_every_kind_of_driver(runs, repo, home, monkeypatch):
    configure(home, AIDER)
    (home / "claude").write_text("#!/bin/sh\necho '0.1.2 (Claude Code)'\n")
    (home / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{home}")
    found = {report.name: report for report in list_drivers(runs.repo)}
    assert (found["claude"].version, found["claude"].default) == ("0.1.2", True)
    assert "too old" in found["claude"].problem
    assert (found["absent"].installed, found["absent"].hints) == (False, ["npm install no-such-agent"])
    assert found["wary"].modes == {"readonly": None, "supervised": "by script", "autonomous": None}
    assert found["aider"].configured and "--yes" in found["aider"].modes["autonomous"]
    assert "failed to load" in found["broken"].problem

    assert "agy  not installed, unverified" in repo.gz("driver", "list").stdout
    outside = json.loads(repo.gz("-C", home, "driver", "list", "--json").stdout)
    assert [driver["name"] for driver in outside["drivers"]] == list(found)
