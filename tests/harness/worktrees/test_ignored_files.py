"""A removal keeps or names every ignored file that we did not put there, however old it is."""

import os
import shutil

import pytest

pytestmark = pytest.mark.slow

BIG = b"x" * 20_000


@pytest.fixture
def human(human):
    human.commit(files={".gitignore": "data/\nbuild/\n*.db\n", ".worktreeinclude": "data/\n"})
    human.write("data/copied.csv", "copied\n")
    human.configure("keep_ignored_mb = 0.01")
    return human


def forget_what_was_provisioned(human):
    """As in a session from a release that kept no such list."""
    (human / ".git/harness/s.d/provisioned.json").unlink()


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("target", ["build", "data", "data/inner"])
def test_a_folder_that_was_moved_in_comes_back(human, tmp_path, target, listed):
    # The same name, size and time as the copied file that it may replace.
    old, copied = human.write(tmp_path / "old/copied.csv", "unique\n"), (human / "data/copied.csv").stat()
    os.utime(old, ns=(copied.st_atime_ns, copied.st_mtime_ns))
    agent = human.session("s")
    shutil.rmtree(agent / target, ignore_errors=True)
    old.parent.rename(agent / target)
    if not listed:
        forget_what_was_provisioned(human)
    before = agent.files()
    for _ in range(2):
        human.gz("session", "rm", "s")
        human.gz("session", "restore", "s")
        assert agent.files() == before


def test_a_large_file_inside_a_moved_folder_blocks_rm(human, tmp_path):
    old = human.write(tmp_path / "old/deep/only.db", BIG)
    old.parents[1].rename(human.session("s") / "tools")
    assert human.error("session", "rm", "s")["files"] == ["tools/deep/only.db"]


@pytest.mark.parametrize("since", ["changed in the checkout", "not listed"])
def test_an_untouched_copy_blocks_nothing(human, since):
    human.write("data/big.bin", BIG)
    agent = human.session("s")
    forget_what_was_provisioned(human) if since == "not listed" else human.write("data/big.bin", "newer")
    assert human.json("session", "rm", "s")["results"][0]["not_kept"] == []
    human.gz("session", "restore", "s")
    assert agent.read("data/big.bin") == human.read("data/big.bin")


def test_a_copy_is_kept_once_its_original_has_gone(human):
    agent = human.session("s")
    shutil.rmtree(human / "data")
    human.gz("session", "rm", "s")
    human.gz("session", "restore", "s")
    assert agent.read("data/copied.csv") == "copied\n"


def test_what_setup_made_blocks_nothing_but_what_joins_it_is_kept(human, tmp_path):
    human.configure('keep_ignored_mb = 0.01\nsetup = ["mkdir build; head -c 20000 /dev/zero > build/big"]')
    old = human.write(tmp_path / "old/only.txt", "only\n")
    agent = human.session("s")
    old.parent.rename(agent / "build/old")
    for _ in range(2):
        human.gz("session", "rm", "s")
        human.gz("session", "restore", "s")
        assert agent.read("build/old/only.txt") == "only\n"


def test_a_second_try_of_setup_does_not_claim_the_sessions_files(human):
    human.configure('setup = ["test -e mine.db"]')
    human.gz("session", "new", "--name", "s", "--driver", "shell", "--no-start", code=1)
    mine = human.write(".harness/worktrees/s/mine.db", "mine\n")
    human.as_process().gz("session", "resume", "s", "--", "true")
    human.gz("session", "rm", "s")
    human.gz("session", "restore", "s")
    assert mine.read_text() == "mine\n"
