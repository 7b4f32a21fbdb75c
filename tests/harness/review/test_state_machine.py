"""Random histories against a model in which every line has one owner.

The human and two sessions each own some lines of the shared files, and one file. So every merge has one right
answer: any conflict is false, and a step may change no line but those that it is meant to bring.
"""

import itertools
import random
import re

import pytest

pytestmark = pytest.mark.slow

HUMAN, SESSIONS = "human", ("s", "t")
OWNERS = (HUMAN, *SESSIONS)
SHARED = ("a.txt", "a.txt end", "b.txt")  # two places in one file make two hunks
STEPS = 60


def places_of(owner):
    return (*SHARED, f"{owner}/own.txt")


def file_of(place):
    return place.split()[0]


def render(lines):
    """The files, given a value for each (owner, place). An owner's own file is absent at 0."""
    gap = "".join(f"fixed {n}\n" for n in range(6))
    own = [(owner, places_of(owner)[-1]) for owner in OWNERS]
    files = {}
    for owner, place in [*((o, place) for place in SHARED for o in OWNERS), *filter(lines.get, own)]:
        files.setdefault(file_of(place), []).append(f"{owner} {lines[owner, place]} in {place}\n")
    return {name: gap.join(texts) for name, texts in files.items()}


def on_disk(checkout):
    names = {file_of(place) for owner in OWNERS for place in places_of(owner)}
    return {name: checkout.read(name) for name in names if (checkout / name).exists()}


def write(checkout, lines, place):
    name = file_of(place)
    if content := render(lines).get(name):
        checkout.write(name, content)
    else:
        (checkout / name).unlink()


def owned(lines, owner, names=None):
    return {
        key: value
        for key, value in lines.items()
        if key[0] == owner and (not names or file_of(key[1]) in names)
    }


def differing(one, other):
    return sorted({file_of(key[1]) for key in one if one[key] != other[key]})


class Session:
    def __init__(self, human, name, lines):
        self.name, self.tree, self.lines = name, human.session(name), dict(lines)
        self.checkpoints = {}  # the lines that each holds
        self.last_get = None  # its own lines in the checkout, before and after
        self.at_removal = None


class History:
    def __init__(self, human, seed):
        self.random, self.fresh, self.human = random.Random(seed), itertools.count(1), human
        self.typed = {(owner, name): 0 for owner in OWNERS for name in places_of(owner)}  # the human's files
        human.commit(files=render(self.typed))
        self.commits = [(human.head, dict(self.typed))]  # the branch, oldest first
        self.dropped = []  # branches as they were before a reset
        self.undid_a_commit = False
        self.sessions = [Session(human, name, self.typed) for name in SESSIONS]
        self.human_stages()

    @property
    def committed(self):
        return self.commits[-1][1]

    @property
    def dirty(self):
        return differing(self.typed, self.committed)

    def staged(self, owner):
        return owned(self.typed, owner) != owned(self.committed, owner)

    def chance(self, odds):
        return self.random.random() < odds

    def message(self):
        return f"Change {next(self.fresh)}"

    def gz(self, *args):
        print("   gz-ia session", *args)
        return self.human.json("session", *args, code=None)

    def git(self, *args):
        print("   git", *args)
        self.human.git(*args)

    def step(self):
        name = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
        session = self.sessions[self.chance(0.2)]
        if session.at_removal and name in (*NEED_A_WORKTREE, "rm"):
            name = "restore"
        print(name, session.name)
        getattr(self, name)(*([] if name.startswith("human") else [session]))
        assert on_disk(self.human) == render(self.typed)
        assert self.human.head == self.commits[-1][0]
        for session in self.sessions:
            assert on_disk(session.tree) == ({} if session.at_removal else render(session.lines))

    def finish(self):
        """Whatever happened, all of the work can still be got, and the human's staged file is untouched."""
        self.human_commits()
        for session in self.sessions:
            self.restore(session)
            self.land(session, "--latest")
            assert owned(self.typed, session.name) == owned(session.lines, session.name)
        assert on_disk(self.human) == render(self.typed)
        assert (self.human.status, self.human.git("show", ":notes.txt")) == ("AM notes.txt", self.notes)

    def agent_edits(self, session):
        key = (session.name, self.random.choice(places_of(session.name)))
        # Going back to a value that it had before is what makes gets look alike.
        values = {0, 1, 2, self.typed[key], next(self.fresh)} - {session.lines[key]}
        session.lines[key] = self.random.choice(sorted(values))
        print("  ", key, "=", session.lines[key])
        write(session.tree, session.lines, key[1])
        session.tree.write(".env", self.message())
        if self.chance(0.4):
            session.tree.git("add", "-A")
            session.tree.git("commit", "-q", "--allow-empty", "-m", self.message())

    def checkpoint(self, session):
        from harness.project.repository import find_repository
        from harness.worktrees.snapshots import add_checkpoint

        add_checkpoint(find_repository(self.human.path), session.name, "turn")
        self.note_checkpoints(session)

    def note_checkpoints(self, session):
        for event in self.human.events(session.name, "checkpoint"):
            session.checkpoints.setdefault(event["data"]["n"], dict(session.lines))

    def rewind(self, session):
        if session.checkpoints:
            n = self.random.choice(list(session.checkpoints))
            assert "error" not in self.gz("rewind", session.name, n)
            self.note_checkpoints(session)
            session.lines = dict(session.checkpoints[n])

    def sync(self, session):
        assert "error" not in self.gz("sync", session.name)
        self.note_checkpoints(session)
        session.lines = self.committed | owned(session.lines, session.name)

    def look(self, session):
        shown = self.gz("show", session.name)
        assert (shown["conflicts"], shown["warnings"]) == ([], [])
        work = owned(session.lines, session.name)
        assert not shown["landed"] or not (differing(work, self.typed) and differing(work, self.committed))
        patch = self.gz("diff", session.name)["patch"].splitlines()
        changed = {line[1:].split()[0] for line in patch if line[0] in "+-" and line[1] not in "+-"}
        assert changed <= {session.name}

    def get(self, session):
        self.land(session, "--latest", *self.random.choice([[], ["--merge"], ["--no-commit"]]))

    def get_part(self, session):
        if names := differing(owned(session.lines, session.name), self.typed):
            name = self.random.choice(names)
            flags = ["--latest", f"--path={name}", *["--no-commit"] * self.chance(0.5)]
            self.land(session, *flags, lines=owned(session.lines, session.name, [name]))

    def some_hunks(self, session):
        """The flags that choose them, and their lines. The hunks must be just what has not landed."""
        hunks = self.gz("diff", session.name, "--hunks")["hunks"]
        flags = {}
        for hunk in hunks:
            (place,) = set(re.findall(rf"^[-+]{session.name} \d+ in (.*)", hunk["patch"], re.MULTILINE))
            flags[session.name, place] = f"--hunk={hunk['n']}"
        left = [key for key, value in owned(session.lines, session.name).items() if value != self.typed[key]]
        assert sorted(flags) == sorted(left) and len(hunks) == len(left)
        keys = self.random.sample(left, min(len(left), self.random.choice([1, 1, 2])))
        return [flags[key] for key in keys], {key: session.lines[key] for key in keys}

    def get_hunks(self, session):
        flags, lines = self.some_hunks(session)
        if flags:
            if self.chance(0.3):
                self.agent_edits(session)
            self.land(session, *flags, *["--no-commit"] * self.chance(0.3), lines=lines)

    def discard(self, session):
        flags, lines = self.some_hunks(session) if self.chance(0.7) else ([], {})
        going = {key: self.typed[key] for key in lines or owned(session.lines, session.name)}
        assert self.gz("discard", session.name, "--yes", *flags)["files"] == differing(going, session.lines)
        self.note_checkpoints(session)
        session.lines |= going

    def land(self, session, *flags, lines=None):
        before = owned(self.typed, session.name)
        work = before | (lines or owned(session.lines, session.name))
        names = differing(work, before)
        result = self.gz("get", session.name, "--yes", *flags)
        if error := result.get("error"):
            assert {
                "would_overwrite": set(names) & set(self.dirty),
                "staged_work": self.staged(session.name),
                "foreign_history": "--merge" in flags and (self.dropped or self.undid_a_commit),
            }.get(error["kind"]), error
            assert not any("--since-review" in hint for hint in error["hints"]), error  # it chose a version
            return
        assert result["results"][0]["files"] == names
        if names:
            session.last_get = (before, work)
            self.typed |= work
            if "--no-commit" not in flags:
                self.commits.append((self.human.head, self.committed | work))

    def undo(self, session):
        before, after = session.last_get or ({}, {})
        names = differing(before, after)
        present = names and owned(self.typed, session.name) == after
        if names and not present and owned(self.typed, session.name) != before:
            return  # the human has taken some other part back, so there is no one right answer
        result = self.gz("undo", session.name, "--yes")
        if error := result.get("error"):
            assert error["kind"] in ("would_overwrite", "staged_work") and set(names) & set(self.dirty), error
        elif result["undone"]:
            restored = owned(before, session.name, names)
            self.typed |= restored
            if result["method"] == "reset":
                self.undid_a_commit = True  # a session may have synced with it
                self.commits.pop()
            elif result["commit"]:
                self.commits.append((self.human.head, self.committed | restored))
        else:
            # A get leaves no sign if it brought lines back to what the branch once had.
            assert not present or any(not differing(after, lines) for _, lines in self.commits)

    def rm(self, session):
        work = owned(session.lines, session.name)
        session.at_removal = session.tree.everything()
        refused = self.gz("rm", session.name).get("error")
        if refused:
            assert refused["kind"] == "unlanded_work" and differing(work, self.typed), refused
            assert "error" not in self.gz("rm", session.name, "--force")
        else:
            assert not (differing(work, self.typed) and differing(work, self.committed))

    def restore(self, session):
        if session.at_removal:
            assert "error" not in self.gz("restore", session.name)
            assert session.tree.everything() == session.at_removal
            self.note_checkpoints(session)
            session.at_removal = None

    def human_edits(self):
        name = self.random.choice(places_of(HUMAN))
        self.typed[HUMAN, name] = 0 if self.typed[HUMAN, name] and self.chance(0.3) else next(self.fresh)
        print("  ", name, "=", self.typed[HUMAN, name])
        write(self.human, self.typed, name)
        if self.chance(0.7):
            self.human_commits()

    def human_stages(self):
        self.notes = self.message()
        self.human.write("notes.txt", self.notes)
        self.human.git("add", "notes.txt")
        self.human.write("notes.txt", f"{self.notes} and more")

    def commit_all(self, *options):
        """All but the human's staged notes."""
        self.human.git("rm", "-qf", "--cached", "notes.txt")
        self.human.git("add", "-A", "--", ".", ":!notes.txt")
        self.git("commit", "-q", "--allow-empty", *options)
        self.commits.append((self.human.head, dict(self.typed)))
        self.human_stages()

    def human_commits(self):
        if self.dirty:
            self.commit_all("-m", self.message())

    def human_amends(self):
        if len(self.commits) > 1:
            self.dropped.append(list(self.commits))
            self.commits.pop()
            self.typed[HUMAN, SHARED[0]] = next(self.fresh)
            write(self.human, self.typed, SHARED[0])
            self.commit_all("--amend", *(["--no-edit"] if self.chance(0.5) else ["-m", self.message()]))

    def human_squashes(self):
        if len(self.commits) > 2:
            self.dropped.append(list(self.commits))
            del self.commits[-2:]
            self.git("reset", "-q", "--soft", self.commits[-1][0])
            self.commit_all("-m", self.message())

    def human_resets(self):
        """Back by up to three commits, or to where the branch was before an earlier rewrite."""
        earlier = self.commits[: max(1, len(self.commits) - self.random.randrange(4))]
        target = self.random.choice(self.dropped) if self.dropped and self.chance(0.2) else earlier
        if not self.human.git("cat-file", "-t", target[-1][0], check=False):
            return  # gc has taken it
        self.dropped.append(self.commits)
        self.commits = list(target)
        self.git("reset", "-q", "--hard", self.commits[-1][0])
        self.git("clean", "-qfd")
        self.typed = dict(self.committed)
        self.human_stages()

    def human_collects_garbage(self):
        self.human.git("reflog", "expire", "--expire=now", "--all")
        self.human.git("gc", "-q", "--prune=now")


NEED_A_WORKTREE = (
    "agent_edits",
    "checkpoint",
    "rewind",
    "sync",
    "look",
    "get",
    "get_part",
    "get_hunks",
    "discard",
)
WEIGHTS = {"agent_edits": 20, "checkpoint": 4, "rewind": 7, "sync": 9, "look": 3}
WEIGHTS |= {"get": 10, "get_part": 4, "get_hunks": 7, "discard": 3, "undo": 6, "rm": 2, "restore": 1}
WEIGHTS |= {"human_edits": 8, "human_commits": 6, "human_amends": 4, "human_squashes": 2, "human_resets": 5}
WEIGHTS |= {"human_stages": 1, "human_collects_garbage": 1}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--histories")))


def test_a_history_loses_no_line_and_has_no_conflict(human, seed):
    history = History(human, seed)
    for _ in range(STEPS):
        history.step()
    history.finish()
