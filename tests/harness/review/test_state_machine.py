"""Random histories against a plain model: no byte is lost, and no conflict is false.

The agent owns one line of each shared file and the human another, so every merge has one right answer.
"""

import itertools
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support import InProcess, make_repository

SHARED = ("a.txt", "b.txt")
AGENTS_FILES = (*SHARED, "dir/own.txt")
present = precondition(lambda self: not self.removed)


def text(agent, human):
    return f"agent {agent}\n" + "".join(f"fixed {n}\n" for n in range(8)) + f"human {human}\n"


def render(agent, human):
    """The files, given each side's value for each. The agent's own file is absent at 0."""
    files = {name: text(agent[name], human[name]) for name in SHARED}
    return files | ({"dir/own.txt": f"own {agent['dir/own.txt']}\n"} if agent["dir/own.txt"] else {})


def on_disk(checkout):
    return {name: checkout.read(name) for name in AGENTS_FILES if (checkout / name).exists()}


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.fresh = itertools.count(1)
        self.work = dict.fromkeys(AGENTS_FILES, 0)  # the agent's values, in the session
        self.landed = dict(self.work)  # and in the human's checkout
        self.committed = dict.fromkeys(SHARED, 0)  # the human's values, in HEAD
        self.typed = dict(self.committed)  # in the human's files
        self.synced = dict(self.committed)  # and in the session
        self.before_get = None
        self.removed = False
        self.human = make_repository(Path(self.folder.name, "repo"), InProcess)
        self.human.commit(files=render(self.work, self.committed))
        self.agent = self.human.session("s")
        self.human_stages()

    def teardown(self):
        self.folder.cleanup()

    def dirty(self, names):
        return any(self.typed.get(name) != self.committed.get(name) for name in names)

    @present
    @rule(name=st.sampled_from(AGENTS_FILES), back=st.booleans(), commit=st.booleans())
    def agent_edits(self, name, back, commit):
        self.work[name] = 0 if back and self.work[name] else next(self.fresh)
        if content := render(self.work, self.synced).get(name):
            self.agent.write(name, content)
        else:
            (self.agent / name).unlink()
        self.agent.write(".env", str(self.work))
        if commit:
            self.agent.git("add", "-A")
            self.agent.git("commit", "-q", "--allow-empty", "-m", "Work")

    @rule(name=st.sampled_from(SHARED), commit=st.sampled_from([True, True, False]))
    def human_edits(self, name, commit):
        self.typed[name] = next(self.fresh)
        self.human.write(name, render(self.landed, self.typed)[name])
        if commit:
            self.human.git("commit", "-qm", "Mine", "--", *SHARED)
            self.committed = dict(self.typed)

    @rule()
    def human_stages(self):
        self.notes = str(next(self.fresh))
        self.human.write("notes.txt", self.notes)
        self.human.git("add", "notes.txt")
        self.human.write("notes.txt", f"{self.notes} and more")

    @present
    @rule(flag=st.sampled_from(["--latest", "--merge", "--no-commit"]))
    def get(self, flag):
        self.land([name for name in AGENTS_FILES if self.work[name] != self.landed[name]], flag)

    @precondition(lambda self: not self.removed and self.work != self.landed)
    @rule(data=st.data())
    def get_part(self, data):
        name = data.draw(
            st.sampled_from([name for name in AGENTS_FILES if self.work[name] != self.landed[name]])
        )
        self.land([name], f"--path={name}")

    def land(self, names, flag):
        if self.dirty(names):
            assert self.human.get("s", flag, code=1)["error"]["kind"] == "would_overwrite"
            return
        assert self.human.get("s", flag)["results"][0]["files"] == names
        if names:
            self.before_get = dict(self.landed)
            self.landed |= {name: self.work[name] for name in names}
            if flag == "--no-commit":
                self.human.git("commit", "-qm", "Staged work", "--", *names)

    @precondition(lambda self: self.before_get)
    @rule()
    def undo(self):
        if self.dirty(name for name in AGENTS_FILES if self.before_get[name] != self.landed[name]):
            assert self.human.error("session", "undo", "s", "--yes")["kind"] == "would_overwrite"
            return
        assert self.human.json("session", "undo", "s", "--yes")["undone"]
        self.landed, self.before_get = self.before_get, None

    @present
    @rule()
    def sync(self):
        self.human.gz("session", "sync", "s")
        self.synced = dict(self.committed)

    @present
    @rule()
    def rm(self):
        self.at_removal = self.agent.everything()
        if self.work != self.landed:
            assert self.human.error("session", "rm", "s")["kind"] == "unlanded_work"
        self.human.gz("session", "rm", "s", *(["--force"] if self.work != self.landed else []))
        self.human.git("reflog", "expire", "--expire=now", "--all")
        self.human.git("prune", "--expire=now")
        self.removed = True

    @precondition(lambda self: self.removed)
    @rule()
    def restore(self):
        self.human.gz("session", "restore", "s")
        assert self.agent.everything() == self.at_removal
        self.removed = False

    @invariant()
    def both_sides_hold_what_the_model_says(self):
        assert on_disk(self.human) == render(self.landed, self.typed)
        dirty = [f" M {name}" for name in SHARED if self.dirty([name])]
        assert self.human.status.split("\n") == [*dirty, "AM notes.txt"]
        assert self.human.git("show", ":notes.txt") == self.notes
        assert on_disk(self.agent) == ({} if self.removed else render(self.work, self.synced))


def test_no_lost_byte_and_no_false_conflict(request):
    examples = request.config.getoption("--histories")
    run_state_machine_as_test(Histories, settings=settings(max_examples=examples, stateful_step_count=30))
