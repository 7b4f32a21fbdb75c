"""The hosts that tests run sessions on. Each has a network of its own, which reaches nothing else."""

import os
import shlex
import shutil

import pytest

from tests import support
from tests.agents.model import Model
from tests.agents.network import NoNamespace
from tests.hosts.podman import BUILT, Podman, current_image
from tests.hosts.sshd import SSHD, Sshd, add_host


def start_inside(enter, names, folder, monkeypatch):
    """From here on, these programs start after that prefix. Once inside, they are the plain ones."""
    inside = [*enter, "env", f"PATH={os.environ['PATH']}"]
    for name in names:
        if program := shutil.which(name):
            support.Checkout(folder).script(name, f'exec {shlex.join([*inside, program])} "$@"')
    monkeypatch.setattr(support, "GZ_IA", str(folder / "gz-ia"))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.fixture
def box(request, tmp_path, home, monkeypatch):
    """The SSH host `box`. From here on `gz-ia`, `ssh` and `tmux` start on the near machine, which reaches it.

    That holds for `repo` and `human` alike. An indirect parameter is the far user's shell.
    """
    if not SSHD.exists():
        pytest.skip("needs sshd: run scripts/install-engines")
    try:
        box = Sshd(tmp_path / "box", home, os.environ["PATH"], getattr(request, "param", "/bin/sh"))
    except NoNamespace as error:
        pytest.skip(f"needs Linux namespaces: {error}")
    start_inside(box.near.enter, ["gz-ia", "ssh", "tmux"], tmp_path / "near-bin", monkeypatch)
    yield box
    for lock in tmp_path.glob("*/.git/harness/.hosts/*.follower"):
        lock.unlink()  # which ends a follower that `human` has started, outside the near machine
    box.close()


@pytest.fixture
def box_model(box):
    """The stand-in model, on the loopback of `box`."""
    model = Model(box.listener)
    yield model
    model.close()


@pytest.fixture
def jail(tmp_path, home, monkeypatch):
    """The container host `jail`, as the last table of the user's file. `podman` on the PATH is its engine."""
    if not BUILT.exists():
        pytest.skip("needs podman and an image: run scripts/install-engines")
    try:
        image = current_image()
        jail = Podman(tmp_path / "jail")
    except NoNamespace as error:
        pytest.skip(f"needs Linux namespaces: {error}")
    jail.image = image
    add_host(home, f'[hosts.jail]\nimage = "{image}"\nengine = "podman"\n')
    support.Checkout(tmp_path).script("jail-bin/podman", f'exec {shlex.join(jail.argv)} "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "jail-bin"), prepend=os.pathsep)
    yield jail
    jail.close()


@pytest.fixture
def jail_model(jail):
    """The stand-in model, on the loopback of every container of `jail`."""
    model = Model(jail.listener)
    yield model
    model.close()
