"""Sync, check, overlap, rewind, remove and restore."""

import pytest

from harness.worktrees.snapshots import add_checkpoint

pytestmark = pytest.mark.slow


async def test_sync(sessions):
    worktree = sessions.add("s", {"a.txt": "a\n"})
    sessions.checkout.commit("Meanwhile", {"b.txt": "b\n"})
    async with sessions.dashboard() as user:
        await user.sees("1 behind main")
        await user.press("b")
        await user.sees("merged main, which changed 1 file", "$ gz-ia session sync s")
        await user.until(lambda: "behind" not in user.screen)
    assert worktree.read("b.txt") == "b\n"


async def test_a_conflict_is_explained_and_can_be_handed_to_the_session(sessions):
    sessions.add("other", {"app.txt": "other\n"})
    worktree = sessions.add("s", {"app.txt": "session\n"})
    async with sessions.dashboard() as user:
        await user.press("o")
        await user.answer("✗ conflict  app.txt", "escape")
        sessions.checkout.commit("Meanwhile", {"app.txt": "human\n"})
        await user.press("g")
        await user.answer("conflicts with main", "b")
        await user.asked("left conflicts in the worktree", "B have its agent resolve it")
    assert "<<<<<<<" in worktree.read("app.txt") and sessions.checkout.read("app.txt") == "human\n"


async def test_check(sessions, home):
    sessions.configure(home, 'check = ["echo looking; test -f fixed"]')
    worktree = sessions.add("s", {"a.txt": "a\n"})
    async with sessions.dashboard() as user:
        await user.press("c")
        await user.asked("the check of s failed", "looking")
        await user.press("escape", "g")
        await user.answer("Get s into main?", "y")
        await user.answer("land it anyway", "f")
        await user.answer("--no-check", "escape")
        await user.sees("check failed")
        worktree.write("fixed", "")
        await user.press("c")
        await user.sees("✓ s: check passed", "· check passed")


async def test_a_slow_action_blocks_no_key_and_quitting_can_wait_for_it(sessions, home):
    sessions.configure(home, """check = ['echo waiting; until test -f "$HOME/go"; do sleep 0.1; done']""")
    sessions.add("s", {"a.txt": "a\n"})
    async with sessions.dashboard() as user:
        await user.press("c")
        await user.sees("… $ gz-ia session check s", "waiting")
        await user.press("5")
        await user.sees("THIS SESSION")
        await user.press("q")
        await user.answer("Still at work: gz-ia session check s", "w")
        assert user.app.return_code is None
        (home / "go").touch()
        await user.until(lambda: user.app.return_code == 0)
    assert sessions.record("s").checked.ok


async def test_rewind(sessions):
    worktree = sessions.add("s")
    for text in ("one", "two"):
        worktree.write("a.txt", text)
        add_checkpoint(sessions.repo, "s", f"turn {text}")
    async with sessions.dashboard() as user:
        await user.press("w")
        await user.asked("turn one", "turn two", "session rewind s 2")
        await user.press("down")
        await user.answer("session rewind s 1", "enter")
        await user.sees("back at checkpoint 1")
    assert worktree.read("a.txt") == "one"


async def test_remove_and_restore(sessions):
    worktree = sessions.add("s", {"a.txt": "a\n"})
    async with sessions.dashboard() as user:
        await user.press("x")
        await user.answer("Remove s?", "y")
        await user.answer("that you have not got", "y")
        assert worktree.path.exists()
        await user.press("f")
        await user.sees("removed s", "No sessions yet", ". show removed")
        assert not worktree.path.exists()
        await user.press("full_stop")
        await user.sees("× removed")
        await user.press("R")
        await user.sees("restored s", "○ ready")
    assert worktree.read("a.txt") == "a\n"
