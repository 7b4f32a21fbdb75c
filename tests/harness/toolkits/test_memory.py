"""Notes: proposed by an agent, decided by the human, and kept in one file."""

import json

import pytest

from harness.project.repository import find_repository
from harness.toolkits.memory import notes_for_agents
from tests.support import GZ_IA

FILE = ".harness/memory.md"


def remember(human, text, session="s", code=0):
    return human.json("tool", "call", "remember", json.dumps({"text": text}), "--session", session, code=code)


def notes(human, **options):
    return {note["text"]: note for note in human.json("memory", "list", **options)["memories"]}


@pytest.mark.slow
def test_a_note_waits_for_the_human_and_outlasts_its_session(human, agent, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2-hunter2")
    human.session("other")
    for text in ("Use\n# TZ=UTC \x1b[8m\U000e0041", "The key is hunter2-hunter2", "Wrong", "Wrong"):
        remember(human, text)
    for text in (" ", "x" * 1001):
        assert remember(human, text, code=None)["error"]["kind"] == "invalid_input"
    zone, key, wrong = notes(human).values()
    assert zone["text"] == r"Use # TZ=UTC \x1b[8m\U000e0041" and "hunter2" not in key["text"]
    assert human.status == "" and notes_for_agents(find_repository(human.path)) == ([], [])

    as_other = {"env": {"GZ_IA_SESSION": "other"}}
    assert notes(human, **as_other) == {} and human.json("read", "s", **as_other)["memories"] == []
    for words in (("keep", wrong["id"]), ("add", "Mine"), ("drop", wrong["id"])):
        assert human.error("memory", *words, **as_other)["kind"] == "human_only"

    agent.write("new.txt", "x\n")
    assert "3 notes proposed" in human.gz("get", "s", "--yes", "--rm").stderr
    for words in (("keep", key["id"]), ("keep", key["id"]), ("keep", zone["id"], "--text", "Use UTC")):
        human.gz("memory", *words)
    for note in (wrong, key, wrong, key):
        human.gz("memory", "drop", note["id"])

    assert [(text, note["state"]) for text, note in notes(human).items()] == [("Use UTC", "kept")]
    assert human.read(FILE).endswith("\n\n- Use UTC\n") and human.status == f"?? {FILE}"
    assert human.error("memory", "keep", wrong["id"], code=2)["kind"] == "unknown_memory"


def test_the_file_may_be_edited_by_hand_and_has_a_limit(human, home):
    human.write(FILE, "# Ours\r\n\r\n* Héron  \r\nPlain".encode("utf-16"))
    human.gz("memory", "add", "New")
    assert (human / FILE).read_bytes().decode("utf-16") == "# Ours\r\n\r\n* Héron  \r\nPlain\r\n- New\r\n"
    assert list(notes(human)) == ["Héron", "Plain", "New"]

    human.write(FILE, "".join(f"- {number:0>1000}\n" for number in range(18)))
    assert human.error("memory", "add", "More")["kind"] == "memory_full"
    given, (warning,) = notes_for_agents(find_repository(human.path))
    assert list(map(int, given)) == list(range(2, 18)) and "2 of its notes are left out" in warning

    (human / FILE).unlink()
    (human / FILE).symlink_to(home / ".gitconfig")
    assert human.error("memory", "list")["kind"] == human.error("memory", "add", "x")["kind"] == "in_the_way"


@pytest.mark.slow
def test_get_asks_about_each_on_a_terminal(human, agent, terminal):
    agent.write("new.txt", "x\n")
    for text in ("First", "Second"):
        remember(human, text)

    terminal.start(human.path, GZ_IA, "get", "s")

    for text, keys in {
        "Land this": ["y"],
        "Decide later": ["Down", "Down", "Enter"],
        "Note: First": [" one", "Enter"],
        "Second\n? Keep it?": ["Up", "Enter"],
    }.items():
        terminal.expect(text)
        terminal.press(*keys)
    terminal.expect("[exit 0]")
    assert [(text, note["state"]) for text, note in notes(human).items()] == [("First one", "kept")]
