"""The last handler and `--debug`, in real processes."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SECRET = "it's-a-long-secret"


@pytest.fixture
def broken(tmp_path):
    """An environment in which every Python process raises when it starts a program with that argument."""

    def environment(word):
        (tmp_path / "sitecustomize.py").write_text(
            "import os, sys\n"
            "def hook(event, args):\n"
            f"    if event == 'subprocess.Popen' and {word!r} in args[1]:\n"
            "        raise ValueError('oops ' + os.environ['SOME_TOKEN'])\n"
            "sys.addaudithook(hook)\n"
        )
        return {"PYTHONPATH": str(tmp_path), "SOME_TOKEN": SECRET}

    return environment


def test_a_bug_exits_70_and_names_a_masked_log(repo, broken):
    error = repo.error("session", "list", code=70, env=broken("rev-parse"))
    assert error["kind"] == "internal" and "ValueError(oops [masked SOME_TOKEN])" in error["message"]
    log = Path(error["log"])
    text = log.read_text()
    assert all(part in text for part in ("gz-ia 0.", "Python 3.", "git version", "typer 0.", "Traceback"))
    assert SECRET not in text + json.dumps(error) and log.stat().st_mode & 0o077 == 0

    result = repo.gz("session", "list", code=70, env=broken("rev-parse"))
    assert str(log) in result.stderr and not result.stdout
    assert list(log.parent.iterdir()) == [log]


def test_a_bug_in_mcp_keeps_stdout_for_the_protocol(repo, broken):
    result = repo.gz("mcp", code=70, env=broken("rev-parse"))
    assert not result.stdout and "/bugs/" in result.stderr


def test_with_nowhere_to_log_the_error_holds_the_traceback(repo, broken):
    error = repo.error("session", "list", code=70, env=broken("rev-parse") | {"XDG_STATE_HOME": "/dev/null"})
    assert "Traceback" in error["message"] and SECRET not in error["message"] and "log" not in error


@pytest.mark.parametrize(
    ("before", "after", "env"), [(["--debug"], [], {}), ([], ["--debug"], {}), ([], [], {"GZ_IA_DEBUG": "1"})]
)
def test_debug_traces_each_program_with_secrets_masked(human, before, after, env):
    human.session("s")
    command = [*before, "session", "exec", "s", *after, "--", "echo", SECRET, "--debug"]
    result = human.as_process().gz(*command, env=env | {"SOME_TOKEN": SECRET})
    assert result.stdout == f"{SECRET} --debug\n"
    assert " rev-parse " in result.stderr and "long-secret" not in result.stderr
    assert result.stderr.count(" echo '[masked SOME_TOKEN]' --debug\n") == 1


def test_nothing_is_traced_unless_asked(repo):
    assert "debug:" not in repo.gz("session", "list", env={"GZ_IA_DEBUG": "0"}).stderr
