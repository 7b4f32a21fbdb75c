"""Move git objects as packs. No ref travels with them: each side sets its own."""

import subprocess
from collections.abc import Iterable
from typing import IO

from harness.core.errors import HarnessError
from harness.core.text import one_line, printable
from harness.git.runner import Git, GitError

_LONGEST_LISTING = 128 << 20


def write_pack(git: Git, wanted: Iterable[str], known: Iterable[str], pack: IO[bytes]) -> None:
    """All that `wanted` needs, less what `known` holds. A `known` object that we lack is passed over."""
    # git leaves out a known commit's files only if it is a parent of a wanted one, so name its tree too.
    names = [name for oid in known for name in (oid, f"{oid}^{{tree}}")]
    lines = [*wanted, *(f"^{oid}" for oid, kind in _kinds(git, names) if kind in ("commit", "tree"))]
    command = ("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset")
    _run(git, *command, input=_lines(lines), stdout=pack)


def store_pack(git: Git, pack: IO[bytes]) -> None:
    """On the host, which trusts us."""
    _run(git, "index-pack", "--stdin", stdin=pack, stdout=subprocess.DEVNULL)


def store_checked(git: Git, pack: IO[bytes], wanted: dict[str, str], host: str) -> None:
    """Refuse a malformed object, and any of `wanted` that is not whole or not of the kind given."""
    try:
        _run(git, "unpack-objects", "--strict", "-q", stdin=pack)
        if _kinds(git, list(wanted)) != list(wanted.items()):
            raise GitError("cat-file", b"an object is missing, or is of another kind")
        git.run("rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", stdin=_lines(wanted))
    except GitError as error:
        raise HarnessError(
            "host", f"git refuses what host {host} sent: {one_line(printable(error.stderr), 300)}"
        ) from error
    for tree in (oid for oid, kind in wanted.items() if kind == "tree"):
        _require_sane_size(git, tree, host)


def _require_sane_size(git: Git, tree: str, host: str) -> None:
    """A few small trees can name billions of files, and listing those would fill the memory."""
    argv, env = git.command_line("ls-tree", "-r", "-t", "-z", "--name-only", tree)
    with subprocess.Popen(argv, cwd=git.cwd, env=env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        size = len(process.stdout.read(_LONGEST_LISTING))
        process.kill()
    if size == _LONGEST_LISTING:
        raise HarnessError("host", f"host {host} sent a tree with millions of files")


def _kinds(git: Git, names: list[str]) -> list[tuple[str, str]]:
    found = git.text("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=_lines(names))
    return [(oid, kind) for oid, _, kind in (line.partition(" ") for line in found.splitlines())]


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()


def _run(git: Git, *args: str, **streams: object) -> None:
    argv, env = git.command_line(*args)
    done = subprocess.run(argv, cwd=git.cwd, env=env, stderr=subprocess.PIPE, **streams)  # type: ignore[call-overload]
    if done.returncode:
        raise GitError(args[0], done.stderr)
