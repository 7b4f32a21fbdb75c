"""Write and compare the trees of many worktrees with one git for all, and with no index."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.git.runner import Git
from harness.git.trees import Entry, FileChange, parse_numstat, temporary_index, tree_of

_BRANCH = "refs/gz-ia/never-written"
_THROWAWAY = ("core.fsync=none", "pack.compression=0", "fastimport.unpackLimit=0", "core.ignoreCase=false")


class Content(NamedTuple):
    mode: str
    data: bytes


Edits = Mapping[str, Entry | Content | None]
"""None removes a path. No path may need quoting."""


class Written(NamedTuple):
    commit: str
    tree: str


def commit_each(git: Git, edited: Sequence[tuple[str, Edits]]) -> list[Written]:
    """For each commit, a child with those edits. It leaves a pack, so `git` must use scratch objects."""
    stream = []
    for parent, edits in edited:
        stream.append(f"commit {_BRANCH}\nmark :1\ncommitter <> 0 +0000\ndata 0\nfrom {parent}\n".encode())
        # Removals go first, so that a file can take the place of a folder.
        stream += (f"D {path}\n".encode() for path, new in edits.items() if new is None)
        for path, new in edits.items():
            if isinstance(new, Content):
                stream += f"M {new.mode} inline {path}\ndata {len(new.data)}\n".encode(), new.data, b"\n"
            elif new:
                stream.append(f"M {new.mode} {new.oid} {path}\n".encode())
        stream.append(f'ls ""\n\nget-mark :1\nreset {_BRANCH}\n'.encode())
    # Without the pad, glibc gives zlib's buffers back after each object, which doubles the time.
    quick = git.with_settings(*_THROWAWAY).with_env(MALLOC_TOP_PAD_="4000000")
    answers = quick.text("fast-import", "--quiet", "--depth=0", stdin=b"".join(stream)).split()
    return [Written(*pair) for pair in zip(answers[3::4], answers[2::4], strict=True)]


def changed_files_of_each(git: Git, pairs: Sequence[tuple[str, str]]) -> list[list[FileChange]]:
    """`changed_files` for each (old, new) pair of commit ids."""
    options = ("--stdin", "--always", "-r", "-M", "--ignore-submodules=none", "-z", "--raw", "--numstat")
    fields = git.fields("diff-tree", *options, stdin="".join(f"{new} {old}\n" for old, new in pairs).encode())
    starts = [-1]
    for _, new in pairs:  # each answer opens with that id
        starts.append(fields.index(new, starts[-1] + 1))
    ends = [*starts[2:], len(fields)]
    return [parse_numstat(fields[start + 1 : end]) for start, end in zip(starts[1:], ends, strict=True)]


def survives_the_index(git: Git, commit: str) -> bool:
    """False if its trees hold what an index drops, such as an empty folder or a mode that old tools wrote."""
    with temporary_index(git) as (scratch, _):
        scratch.run("read-tree", commit, commit)  # given only one, git would remember the trees' ids
        return scratch.text("write-tree") == tree_of(git, commit)
