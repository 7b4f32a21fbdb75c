"""The form's picker of toolkits, and the review of notes."""

import pytest

from harness.toolkits import memory
from tests.support import Checkout

pytestmark = pytest.mark.slow


async def test_toolkits_are_picked_and_notes_are_reviewed(sessions):
    checkout, repo = sessions.checkout, sessions.repo
    checkout.write(".harness/config.toml", 'driver = "builtin"\ntoolkits = ["always"]')
    checkout.write(".harness/toolkits/always/AGENTS.md", "x")
    checkout.write(".harness/toolkits/extra/toolkit.json", '{"description": "[b]Knots[/b]"}')
    sessions.add(files={"a.txt": "a\n"})
    for text in ("Tide at [b]noon", "Wrong", "Later"):
        memory.propose(repo, "s", text)

    async with sessions.dashboard((80, 24)) as user:
        await user.press("n")
        await user.asked("extra  [b]Knots[/b]")
        await user.press("tab", "tab", "tab", "tab", "down", "space")
        await user.sees("-T extra")
        await user.press("up", "space")
        await user.sees("-T none -T extra")
        await user.press("escape", "g")

        await user.answer("Get s into main?", "y")
        await user.answer("Tide at [b]noon", "e")
        await user.asked("Edit the note")
        await user.type(" sharp")
        await user.press("enter")
        await user.answer("Wrong", "x")
        await user.answer("Later", "escape")
        await user.sees("1 note left for later")

        await user.press("Y")
        await user.answer("proposed  Later", "enter")
        await user.answer("s proposes a note", "y")
        await user.asked("kept      Later")

    assert [note.text for note in memory.kept(repo)] == ["Tide at [b]noon sharp", "Later"]
    assert memory.proposed(repo) == []


async def test_secrets_are_listed_without_their_values(sessions, home, monkeypatch):
    monkeypatch.setenv("PLAIN", "swordfish-0123456789")
    sources = 'TOKEN = { env = "PLAIN" }\nOTHER = { command = ["touch", "asked"] }'
    async with sessions.dashboard() as user:
        await user.press("$")
        await user.asked("None yet")
        Checkout(home).write(".config/gz-ia/config.toml", f"[secrets]\n{sources}")
        await user.press("escape", "$")
        await user.sees("OTHER  command  touch asked", "TOKEN  env      PLAIN", "$ gz-ia secret list")
        assert "swordfish" not in str(user.lines) and not (home / "asked").exists()
