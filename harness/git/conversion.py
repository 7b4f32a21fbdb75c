"""Find files that line-ending conversion or a filter turns into a blob other than the stored one.

git calls such a file modified as soon as it doubts its timestamp, although nobody has touched it.
"""

import filecmp
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.git.filters import attributes
from harness.git.runner import Git
from harness.git.trees import Entry, set_entries, temporary_index

_ALWAYS_CONVERT = ("filter", "ident", "working-tree-encoding", "crlf")


def converted_paths(git: Git, paths: Sequence[str]) -> list[str]:
    """Those that git may store differently each time. `text=auto` leaves old line endings alone."""
    return [
        path
        for path, found in attributes(git, paths, "text", "eol", *_ALWAYS_CONVERT).items()
        if found.get("text", "set" if "eol" in found else "unset") not in ("auto", "unset")
        or any(found.get(name, "unset") != "unset" for name in _ALWAYS_CONVERT)
    ]


def still_holding(git: Git, entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """The entries whose file has the very bytes that are stored, or that a checkout of them writes."""
    entries = {path: entry for path, entry in entries.items() if (git.cwd / path).is_file()}
    if not entries:
        return {}
    # A large file's pointer is stable, so there is no need to fetch what it points at.
    with temporary_index(git.with_env(GIT_LFS_SKIP_SMUDGE="1")) as (scratch, index):
        set_entries(scratch, entries, like=next(iter(entries.values())).oid)
        fresh = index.with_name("files")
        scratch.run("checkout-index", "--all", f"--prefix={fresh}/", check=False)
        return {
            path: entry
            for path, entry in entries.items()
            if _same_bytes(git.cwd / path, fresh / path) or _is_blob(git.cwd / path, entry.oid)
        }


def _same_bytes(one: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False


def _is_blob(path: Path, oid: str) -> bool:
    """As when the file was written before its attribute was set."""
    try:
        header = b"blob %d\0" % path.stat().st_size
        with path.open("rb") as file:
            algorithm = "sha1" if len(oid) == 40 else "sha256"
            return hashlib.file_digest(file, lambda: hashlib.new(algorithm, header)).hexdigest() == oid
    except OSError:
        return False
