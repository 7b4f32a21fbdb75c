"""A sandboxed agent cannot reach the next session through its spare."""

import pytest

from harness.core.files import is_locked
from tests.support import eventually

pytestmark = pytest.mark.slow


def test_an_agent_cannot_write_a_spare_and_is_not_blamed_for_its_making(repo, bubblewrap):
    repo.configure('spare = 2\nworktrees = "../trees"\n')
    repo.gz("prepare")
    write = "for s in ../.spare-*; do test -d $s && ! touch $s/planted $s/app.txt && echo refused; done"
    run = ("--driver", "shell", "--mode", "autonomous", "--sandbox", "repo", "--headless")

    result = repo.gz("new", "--name", "s", *run, "--", "sh", "-c", write)

    eventually(lambda: not is_locked(repo / ".git/harness/.spares.lock"))
    assert "refused" in result.stdout and not list((repo / "../trees").glob("*/planted"))
    assert repo.json("show", "s")["warnings"] == [] and repo.json("prepare")["made"] == 0
