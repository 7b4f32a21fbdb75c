"""`git lfs prune` takes nothing that a session can still need."""

import hashlib
import os
import shutil

import pytest

from harness.project.repository import find_repository
from harness.worktrees.snapshots import add_checkpoint

pytestmark = pytest.mark.slow


@pytest.fixture
def human(human, tmp_path):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs: install it with your package manager")
    human.git("lfs", "install")
    human.git("lfs", "track", "*.bin")
    human.write("base.bin", "base\n")
    human.commit()
    human.git("init", "-q", "--bare", tmp_path / "origin")
    human.git("remote", "add", "origin", tmp_path / "origin")
    human.git("push", "-qu", "origin", "main")
    for key in ("fetchrecentrefsdays", "pruneoffsetdays"):
        human.git("config", f"lfs.{key}", 0)
    return human


def copies(human, content):
    return list((human / ".git").rglob(hashlib.sha256(content.encode()).hexdigest()))


def prune(human, content, store="lfs"):
    """Prune, and make sure that it took `content`."""
    human.git("lfs", "prune")
    assert not [path for path in copies(human, content) if path.is_relative_to(human / ".git" / store)]


@pytest.mark.parametrize("store", ["lfs", "elsewhere"])
def test_a_removed_session_keeps_every_version(human, store):
    human.git("config", "lfs.storage", store)
    (human / ".git/lfs").rename(human / ".git" / store)
    agent = human.session("s")
    agent.commit(files={"model.bin": "first\n"})
    agent.commit(files={"model.bin": "second\n"})
    agent.write("model.bin", "staged\n")
    agent.git("add", "model.bin")
    agent.write("model.bin", "loose\n")
    human.gz("session", "rm", "s", "--force")
    prune(human, "loose\n", store)
    assert human.json("session", "restore", "s")["warnings"] == []
    assert agent.read("model.bin") == "loose\n"
    versions = [agent.git("cat-file", "--filters", f"{at}:model.bin") for at in ("", "HEAD", "HEAD^")]
    assert versions == ["staged", "second", "first"]


def test_a_checkpoint(human, agent):
    agent.write("model.bin", "first\n")
    add_checkpoint(find_repository(human.path), "s", "turn")
    agent.write("model.bin", "second\n")
    prune(human, "first\n")
    human.gz("session", "rewind", "s", 1)
    assert agent.read("model.bin") == "first\n"


def test_a_review(human, agent):
    agent.write("model.bin", "reviewed\n")
    human.gz("session", "diff", "s")
    agent.write("model.bin", "later\n")
    prune(human, "reviewed\n")
    human.get("s", "--reviewed")
    assert human.read("model.bin") == "reviewed\n"


@pytest.mark.parametrize("then", ["rm", "get"])
def test_a_staged_file_whose_object_has_gone(human, agent, then):
    os.utime(agent.write("model.bin", "staged\n"), (1, 1))  # so that git trusts its index
    agent.git("add", "model.bin")
    for path in copies(human, "staged\n"):
        path.unlink()
    if then == "rm":
        human.gz("session", "rm", "s", "--force")
        human.gz("session", "restore", "s")
    else:
        human.get("s")
    assert (agent if then == "rm" else human).read("model.bin") == "staged\n"


@pytest.mark.parametrize("remote", [True, False])
def test_a_missing_object_is_named_and_the_rest_comes_back(human, agent, remote):
    agent.commit(files={"gone.bin": "gone\n"})
    agent.write("kept.bin", "kept\n")
    agent.edit(1, "edited")
    human.gz("session", "rm", "s", "--force")
    for path in copies(human, "gone\n"):
        path.unlink()
    if not remote:
        human.git("remote", "remove", "origin")
    (warning,) = human.json("session", "restore", "s")["warnings"]
    assert warning.endswith("git lfs pull\n  gone.bin")
    assert (agent.read("kept.bin"), agent.read("base.bin"), agent.line(1)) == ("kept\n", "base\n", "edited")
