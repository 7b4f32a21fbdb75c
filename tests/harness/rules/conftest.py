import os

import pytest

from drivers import Call
from harness.rules.decide import Rules, decide
from harness.rules.paths import Worktree
from harness.rules.syntax import parse_rule

SECRET = "what lies outside"


class Place:
    """A linked worktree with traps in it, beside a folder that is none of its business."""

    def __init__(self, repo, tmp_path):
        self.repo, self.path, self.outside = repo, tmp_path / "tree", tmp_path / "outside"
        repo.commit("More", {"src/a.py": "one\ntwo\n", "src/deep/b.py": "three\n"})
        repo.git("worktree", "add", "-q", str(self.path))
        self.worktree = Worktree(self.path, repo / ".git/worktrees/tree")
        self.outside.mkdir()
        (self.outside / "secret").write_text(f"one {SECRET}\n")
        (self.path / "src/a.py").write_text("one\nchanged\n")
        links = {"out": self.outside, "leak": "../outside/secret", "inner": "src/deep", "loop": "loop"}
        for name, target in links.items():
            (self.path / name).symlink_to(target)
        os.link(self.outside / "secret", self.outside / "twin")
        # A repository made of plain files, in which `git status` runs a command.
        config = (
            f"[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\nfsmonitor=touch {tmp_path}/ran\n"
        )
        files = {"HEAD": "ref: refs/heads/x\n", "config": config, "objects/_": "", "refs/_": "", "sub/_": ""}
        for name, content in files.items():
            (self.path / "embedded" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / "embedded" / name).write_text(content)

    def rules(self, allow=(), deny=(), checks=()):
        return Rules(tuple(map(parse_rule, allow)), tuple(map(parse_rule, deny)), tuple(checks))

    def command(self, text, folder="."):
        return Call(command=text, folder=folder and os.path.normpath(self.path / folder))

    def edit(self, *paths):
        return Call(edits=paths, folder=str(self.path))

    def decide(self, call, *allow, **more):
        call = self.command(call) if isinstance(call, str) else call
        return decide(call, self.rules(allow, **more), self.worktree)

    def allowed(self, calls, *allow, **more):
        return [call for call in calls if self.decide(call, *allow, **more).decision == "allow"]


@pytest.fixture
def place(repo, tmp_path):
    return Place(repo, tmp_path)
