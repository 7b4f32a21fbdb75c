"""A run on a host, in the foreground of a real terminal."""

import os
import shutil

import pytest

from tests import support
from tests.harness.runs.conftest import runs  # noqa: F401
from tests.support import eventually

pytestmark = [pytest.mark.slow, pytest.mark.linux]

ASKS = """
for name in ("one", "two", "three"):
    answer = ask("Bash", command=f"touch {name}")
    open(name, "w").write(json.dumps(answer))
"""


def test_it_asks_here_tells_of_a_cut_link_and_outlives_its_terminal(repo, box, runs, terminal):  # noqa: F811
    site, scripts = os.environ["PYTHONPATH"].split(":")
    box.export({"PYTHONPATH": f"{shutil.copytree(site, box.home / 'site')}:{scripts}"})
    run = ("--host", "box", "--name", "s", "--driver", "ruled", "--headless", "-p", "Go", "--", ASKS)
    terminal.start(repo.path, support.GZ_IA, "new", *run, size=(120, 100))

    def asked(count):
        eventually(lambda: terminal.screen.count("Allow? [y]es") == count, lambda: terminal.screen)

    asked(1)
    terminal.press("y", "Enter")
    asked(2)
    box.cut(silently=False)
    terminal.expect("the run goes on there")
    assert "box, heard" in repo.gz("list").stdout
    assert "as last fetched" in repo.gz("diff", "s").stderr
    box.mend()
    terminal.expect("box is back")
    asked(3)
    terminal.press("n not that", "Enter")
    asked(4)
    terminal.press("C-c")
    terminal.expect("[exit 130]")
    assert runs.record().state == "stopped"
    assert '"allowed": true' in runs.worktree().read("one") and "not that" in runs.worktree().read("two")

    again = (
        "resume",
        "s",
        "--driver",
        "shell",
        "--",
        "sh",
        "-c",
        "id -un; until [ -e ~/go ]; do sleep 0.1; done",
    )
    terminal.start(repo.path, support.GZ_IA, *again)
    terminal.expect("Ctrl-Q detaches")
    terminal.expect("far")
    terminal.close()
    box.home.write("go", "")
    eventually(lambda: runs.record().state == "finished")
