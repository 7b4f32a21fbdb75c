from pathlib import Path

import pytest

from tests.support import eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("flags", [[], ["--detach"]])
def test_a_bug_in_a_run_closes_it_and_exits_70(runs, repo, flags):
    error = repo.error("session", "new", "--name", "s", "--driver", "buggy", "-p", "go", *flags, code=70)
    log = error["log"]
    assert error["kind"] == "internal" and "KeyError: 'oops'" in Path(log).read_text()
    assert repo.state("s") == "failed" and log in runs.closing()["reason"]
    assert "KeyError('oops')" in runs.closing()["reason"]


def test_a_detached_run_traces_to_its_log(repo):
    repo.gz(
        "--debug",
        "session",
        "new",
        "--name",
        "s",
        "--driver",
        "shell",
        "--headless",
        "--detach",
        "--",
        "true",
        "x1",
    )
    eventually(lambda: repo.state("s") == "finished")
    assert "true x1  (in " in repo.read(".git/harness/s.d/supervisor.log")
