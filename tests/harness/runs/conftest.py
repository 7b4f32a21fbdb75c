import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from drivers import registry
from harness.core.errors import HarnessError
from harness.isolation.bubblewrap import sandbox_problem
from harness.sessions.paths import all_ids
from harness.workflows import control
from tests.harness.runs.driving import Runs

ENTRY_POINTS = """\
[gz_ia.drivers]
scripted = scripted_driver:Scripted
other = scripted_driver:Scripted
ruled = scripted_driver:Ruled
wary = scripted_driver:Wary
absent = scripted_driver:Absent
buggy = scripted_driver:Buggy
broken = scripted_driver:Missing
"""


@pytest.fixture
def runs(repo, tmp_path, monkeypatch):
    """Installs the scripted drivers as a package would, and ends whatever the test leaves running."""
    metadata = tmp_path / "site" / "scripted-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: scripted\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    folders = [str(metadata.parent), str(Path(__file__).with_name("scripted"))]
    played = {str(Path(__file__).with_name("macos"))}.intersection(sys.path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([*folders, *played]))
    for folder in folders:
        monkeypatch.syspath_prepend(folder)
    registry._entry_points.cache_clear()
    runs = Runs(repo)
    yield runs
    registry._entry_points.cache_clear()
    monkeypatch.delenv("GZ_IA_SESSION", raising=False)
    with suppress(HarnessError):
        control.stop(runs.repo, all_ids(runs.repo))


@pytest.fixture
def sandbox(home):
    if problem := sandbox_problem():
        pytest.skip(problem)


@pytest.fixture
def hide_program(tmp_path, programs, monkeypatch):
    def hide(name):
        folder = tmp_path / "bin"
        folder.mkdir()
        for program in {"git", "sh", "tmux", "bwrap"} - {name}:
            (folder / program).symlink_to(programs / program)
        monkeypatch.setenv("PATH", str(folder))

    return hide
