"""Take some hunks, and discard others."""

import os
import random

import pytest

from harness.git.trees import Entry, edit_tree, write_blob
from harness.project.repository import find_repository
from harness.review.hunks import apply_hunks, split_hunks
from tests.support import GZ_IA

pytestmark = pytest.mark.slow


def hunks(human, *flags):
    return human.json("diff", "s", "--hunks", *flags)["hunks"]


def edited(checkout):
    return [line for line in checkout.read("app.txt").splitlines() if not line.startswith("line")]


@pytest.fixture
def three(agent):
    for number, text in ((1, "first"), (10, "second"), (20, "third")):
        agent.edit(number, text)


def test_numbers_hold_while_the_agent_writes_and_the_rest_follows(human, agent, three):
    assert human.get("s", "--hunk", 1, code=2)["error"]["kind"] == "unknown_hunk"
    assert [(hunk["n"], hunk["path"]) for hunk in hunks(human, "-U", 20)] == [
        (n, "app.txt") for n in (1, 2, 3)
    ]
    assert hunks(human, "-U0")[1]["patch"].endswith("\n-line 10\n+second\n")
    agent.write("README.md", "written since\n")
    agent.edit(10, "second, again")
    human.git("gc", "-q", "--prune=now")
    for flags in (["--hunk=4"], ["--hunk=0"], ["--hunk=1", "--merge"], ["--hunk=1", "--latest"]):
        human.get("s", *flags, code=2)
    human.gz("diff", "s", "--hunks", "-w", code=2)
    assert human.get("s", "--patch", code=1)["error"]["kind"] == "confirmation_required"

    human.get("s", "--hunk", 2)
    assert not human.get("s", "--hunk", 2)["landed"]
    human.get("s", "--hunk", 3, "--hunk", 2)
    assert (edited(human), human.read("README.md")) == (["second", "third"], "# demo\n")
    assert "partly landed, 2 files +3 -3 left" in human.gz("list").stdout
    assert human.json("show", "s")["left"] == {"files": 2, "added": 3, "deleted": 3}
    assert [file["added"] for file in human.json("read", "s")["left"]] == [1, 2]
    human.gz("undo", "s", "--yes")
    assert edited(human) == ["second"]

    assert human.get("s", code=1)["error"]["kind"] == "changed_since_review"
    assert ["+second, again" in hunk["patch"] for hunk in hunks(human, "--since-review")] == [False, True]
    human.get("s", "--hunk", 2, "--no-commit")
    assert len(hunks(human)) == 3 and human.json("show", "s")["partly_landed"]
    human.commit()
    assert human.get("s", "--exclude", "app.text", code=2)["error"]["kind"] == "unknown_path"
    assert human.get("s", "--exclude", "README.md")["results"][0]["files"] == ["app.txt"]
    human.get("s")
    assert human.files() == agent.files() and hunks(human) == [] and not human.json("show", "s")["left"]


def test_every_kind_of_change_lands_and_goes_by_itself(human):
    text, odd = "".join(f"{n}\r\n" for n in range(20)) + "end", os.fsdecode(b'a "b"\n\xc3\xa9 @@ -.txt')
    human.git("config", "filter.turn.clean", "tr 0-9 1-90")
    human.git("config", "filter.turn.smudge", "tr 1-90 0-9")
    files = {".gitattributes": "*.key filter=turn\ncrlf.txt eol=crlf\nlock -merge\n", "logo.bin": b"\0a"}
    texts = (odd, "crlf.txt", "a.key", "lock", "run.sh")
    human.commit(files=files | dict.fromkeys(texts, text) | {"old/only": "moved\n" * 30, "link": "file\n"})
    agent = human.session("s")
    for name in texts:
        agent.write(name, text.replace("0\r", "zéro\f\r", 1).encode("latin-1") + b" and more")
    (agent / "run.sh").chmod(0o755)
    agent.git("mv", "old", "new")
    agent.write("new/only", "top\n" + "moved\n" * 30 + "bottom\n")
    (agent / "link").unlink()
    (agent / "link").symlink_to("app.txt")
    (agent / "README.md").unlink()
    agent.write("logo.bin", b"\0b")
    agent.write("empty", "")
    before, after = human.files(), agent.files()
    found = hunks(human)
    paths = [hunk["path"] for hunk in found]
    whole = dict.fromkeys(["README.md", "a.key", "empty", "link", "logo.bin", "new/only"], 1)
    assert {path: paths.count(path) for path in paths} == whole | {
        odd: 2,
        "crlf.txt": 2,
        "lock": 2,
        "run.sh": 3,
    }

    odds, evens = ([f"--hunk={hunk['n']}" for hunk in found[start::2]] for start in (0, 1))
    human.get("s", *odds)
    saved = human.json("discard", "s", *evens, "--yes")["saved_as"]
    assert before != human.files() == agent.files() != after
    human.gz("rewind", "s", saved)
    human.get("s", *evens)
    assert human.files() == agent.files() == after


def test_hunks_of_repetitive_files_add_up_in_any_order(human):
    repo, chance = find_repository(human.path), random.Random(1)
    git, sides = repo.git, ({}, {})
    for name in map(str, range(8)):
        old = chance.choices([b"x\n", b"x\n", b"y\r\n", b"\n", b"diff --git \r@@ -1\n"], k=60)
        new = [chance.choice([b"", line * 2, b"y\n"]) if chance.random() < 0.08 else line for line in old]
        for side, lines in zip(sides, (old, new), strict=True):
            side[name] = Entry("100644", write_blob(git, b"".join(lines) + chance.choice([b"", b"x"])))
    old, new = (edit_tree(git, human.head, side) for side in sides)
    found = split_hunks(repo, old, new)
    chance.shuffle(numbers := [hunk.n for hunk in found])
    places, tree = [hunk.place for hunk in found], old
    for start in range(0, len(numbers), 7):
        tree = apply_hunks(git, (old, new), places, numbers[start : start + 7], tree).tree
        assert tree == apply_hunks(git, (old, new), places, numbers[start + 7 :], new, reverse=True).tree
    assert tree == new and len(found) > 16


def test_a_file_and_the_folder_that_replaces_it_go_together(human, agent):
    (agent / "README.md").unlink()
    agent.write("README.md/index.md", "new\n")
    hunks(human)
    for flags in (["--hunk", 2], ["--path", "README.md/index.md"]):
        assert "README.md" in human.get("s", *flags, code=2)["error"]["message"]
    human.get("s", "--hunk", 1, "--hunk", 2)
    assert human.files() == agent.files()


def test_what_is_discarded_is_not_offered_again(human, agent, three):
    agent.write(".gitignore", ".env\n*.secret\n")
    agent.commit()
    agent.write("notes/plan.md", "plan\n")
    agent.write("a.secret", "ignored\n")
    assert [hunk["path"] for hunk in hunks(human)] == [".gitignore", *["app.txt"] * 3, "notes/plan.md"]
    before = agent.everything()
    assert human.error("discard", "s")["kind"] == "confirmation_required"
    human.gz("discard", "s", "--path", "nothing", "--yes", code=2)
    human.get("s", "--hunk", 2)
    assert "has landed" in human.error("discard", "s", "--hunk", 2, "--yes", code=2)["message"]
    assert agent.everything() == before

    mine, flags = human.everything(), ("--hunk", 3, "--path", "notes", "--yes")
    assert human.json("discard", "s", *flags)["files"] == ["app.txt", "notes/plan.md"]
    assert not human.json("discard", "s", "--hunk", 3, "--yes")["discarded"]
    assert edited(agent) == ["first", "third"] and human.everything() == mine
    human.get("s", "--exclude", ".gitignore")  # which needs no new review
    agent.edit(20, "rewritten")
    assert human.error("discard", "s", "--hunk", 4, "--yes")["kind"] == "stale_hunks"
    assert human.error("rm", "s")["kind"] == "unlanded_work"
    assert human.json("discard", "s", "--yes")["files"] == [".gitignore", "app.txt"]
    assert edited(agent) == edited(human) == ["first", "third"] and agent.read("a.secret") == "ignored\n"
    assert not human.get("s", "--reviewed")["landed"]
    human.gz("rm", "s")
    human.gz("restore", "s")
    human.gz("rewind", "s", 1)
    assert agent.files() == before[-1]


def test_patch_asks_about_each_hunk(human, agent, three, terminal):
    terminal.start(human.path, GZ_IA, "get", "s", "--patch")
    for number, answer in enumerate(["y", "n", "y"], 1):
        terminal.expect(f"({number}/3) Take this hunk?")
        agent.edit(20, "too late")
        terminal.press(answer, "Enter")
    terminal.expect("Land this on main?")
    terminal.press("y")
    terminal.expect("[exit 0]")
    assert edited(human) == ["first", "third"] and "see what is left" in terminal.screen
