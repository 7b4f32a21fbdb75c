"""Read what a git directory holds: the host's directly, and the sandbox's from inside a sandbox.

As a program, this takes a JSON request on stdin, and prints the `GitState` on one line and then a pack.
It imports little, since it starts whenever the agent commits or stages. A supervisor that began before
an upgrade still starts it, so its path, its request and its output must stay compatible.
"""

import json
import os
import re
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import HarnessError
from harness.git.refs import list_refs, special_refs
from harness.git.runner import Git

OID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
# An unfinished merge, cherry-pick or revert. These files are only data.
MERGE_FILES = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD")
# Those of them that are refs, and so are no files in a reftable repository.
MERGE_REFS = ("MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD")
# An unfinished series of steps, which can name commands to run and branches to move.
SERIES_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer")


@dataclass
class GitState:
    head: str | None
    """The ref that HEAD is on."""
    commit: str | None
    branches: dict[str, str]
    index: list[str]
    """Each entry as `ls-files --stage -t` prints it."""
    files: dict[str, str]
    """Those of `MERGE_FILES` that exist, and what is in `SERIES_FOLDERS`."""
    stash: list[str]
    """Newest first: an object id, a space and the subject."""

    def commits(self) -> set[str]:
        """The commits that this state needs."""
        named = [text for name, text in self.files.items() if name.endswith(("_HEAD", "/onto"))]
        found = {self.commit, *self.branches.values(), *OID.findall(" ".join(named)), *self.stashed()}
        return {oid for oid in found if oid}

    def stashed(self) -> list[str]:
        automatic = " ".join(text for name, text in self.files.items() if name.lower().endswith("autostash"))
        return [line.partition(" ")[0] for line in self.stash] + OID.findall(automatic)


def read_state(git: Git, git_dir: Path) -> GitState:
    paths = [git_dir / name for name in MERGE_FILES]
    paths += [path for folder in SERIES_FOLDERS for path in (git_dir / folder).glob("*")]
    refs = {name: f"{oid}\n" for name, oid in special_refs(git, *MERGE_REFS).items()}
    return GitState(
        head=git.maybe("symbolic-ref", "--quiet", "HEAD"),
        commit=git.maybe("rev-parse", "--quiet", "--verify", "HEAD"),
        branches=list_refs(git, "refs/heads/"),
        index=_index(git),
        files=refs | {str(p.relative_to(git_dir)): os.fsdecode(p.read_bytes()) for p in paths if p.is_file()},
        stash=[],
    )


def entries_by_path(index: list[str]) -> dict[str, list[str]]:
    entries = defaultdict(list)
    for entry in index:
        entries[entry.partition("\t")[2]].append(entry)
    return entries


def new_blobs(index: list[str], earlier: list[str]) -> set[str]:
    fields = (entry.split(" ", 3) for entry in set(index) - set(earlier))
    return {oid for _, mode, oid, _ in fields if mode != "160000"}


def link_worktrees(git_dir: Path, common_dir: Path, shared_view: Path) -> None:
    """Link in the other worktrees' git directories, so that git can read those worktrees in the sandbox."""
    for admin in (common_dir / "worktrees").glob("*"):
        with suppress(OSError):  # it is the agent's own, or linked already
            (git_dir / "worktrees" / admin.name).symlink_to(shared_view / "worktrees" / admin.name)


def _index(git: Git) -> list[str]:
    """The index without the entries of `git add -N`, which would look like staged empty files."""
    entries = git.fields("ls-files", "--stage", "-t", "-z")
    nothing = git.text("hash-object", "-t", "tree", "--stdin")
    options = ("--cached", "--ita-invisible-in-index", "--ignore-submodules=none", "--name-only", "-z")
    staged = set(git.fields("diff-index", *options, nothing))
    return [entry for entry in entries if entry.partition("\t")[2] in staged]


def _export(admin: Path, known: list[str], index: list[str], follow: list[str], shared: list[str]) -> bytes:
    git_dir = admin.parents[1]
    link_worktrees(git_dir, *map(Path, shared))
    git = Git(admin, admin).with_settings("core.bare=false", "log.showSignature=false")
    if follow and git.maybe("symbolic-ref", "--quiet", "HEAD") != follow[0]:
        git.run("update-ref", *follow, check=False)
    state = read_state(git, admin)
    if (git_dir / "logs/refs/stash").is_file():
        stash = git.maybe("log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--") or ""
        state.stash = list(filter(None, stash.split("\n")))
    wanted = [*state.commits() - set(known), *new_blobs(state.index, index)]
    pack = b""
    if wanted:
        checked = git.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join([*known, ""]).encode())
        revisions = [*wanted, *(f"^{line}" for line in checked.split("\n") if OID.fullmatch(line)), ""]
        options = ("--revs", "--local", "--missing=allow-any", "--quiet", "--stdout")
        pack = git.run("pack-objects", *options, stdin="\n".join(revisions).encode()).stdout
    return json.dumps(vars(state)).encode() + b"\n" + pack


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_export(Path.cwd(), **json.load(sys.stdin)))
    except (HarnessError, OSError) as error:
        sys.exit(str(error))
