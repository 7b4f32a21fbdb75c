"""Get the state and the objects of the sandbox's git directory, without running host git on it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import sha256
from harness.isolation.bubblewrap import sandboxed_command
from harness.isolation.mounts import hidden_sockets
from harness.isolation.private_git import export
from harness.isolation.private_git.export import MERGE_FILES, OID, SERIES_FOLDERS, GitState, new_blobs
from harness.isolation.private_git.state import ImportState, was_strict
from harness.project.repository import Repository
from harness.sessions.paths import sandbox_git_dir, shared_view

_ENTRY = re.compile(rf"[HSM] (?:100644|100755|120000|160000) {OID.pattern} [0-3]\t[^\0]+")
_SERIES_FILE = re.compile(rf"(?:{'|'.join(SERIES_FOLDERS)})/\w[\w.-]*")
_FILES_OF_OIDS = [name for name in MERGE_FILES if name.endswith(("_HEAD", "_AUTOSTASH"))]
_BRANCH = re.compile(r"refs/heads/[^\0-\x20]+")
_STASH = re.compile(rf"{OID.pattern} .*")
# The agent's git config can make git run a command there, and it must not find our tokens.
_PASSED_VARIABLES = ("PATH", "HOME", "LD_LIBRARY_PATH", "PYTHONPATH", "GIT_EXEC_PATH", "GZ_IA_GIT_TIMEOUT")
_UNPACK_LIMIT = 100  # as for `git fetch`
_TIMEOUT = 600


def receive(
    repo: Repository, session: str, progress: ImportState, known: list[str], follow: list[str]
) -> GitState:
    """Copy what is new in the sandbox's git directory to the shared objects, and return its state.

    `follow` is empty, or the arguments of an `update-ref` to make there first.
    """
    git, last = repo.git, progress.synced
    shared = [str(repo.common_dir), str(shared_view(repo, session))]
    request = {"known": known, "index": last.index, "follow": follow, "shared": shared}
    header, _, pack = _export(repo, session, progress.admin, request).partition(b"\n")
    state = _checked(header)
    if count := int.from_bytes(pack[8:12], "big"):
        store = ("unpack-objects", "-q") if count < _UNPACK_LIMIT else ("index-pack", "--stdin")
        git.run(*store, stdin=pack, patient=True)
    # A ref to a history with a gap in it would break the human's `gc` and `fetch`.
    if wanted := (state.commits() - set(known)) | new_blobs(state.index, last.index):
        options = ("--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all")
        git.run("rev-list", *options, stdin="".join(f"{oid}\n" for oid in wanted).encode())
    return state


def _export(repo: Repository, session: str, admin: str, request: dict[str, list[str]]) -> bytes:
    git_dir = sandbox_git_dir(repo, session)
    if was_strict(repo, session):
        from harness.isolation.strict.sandbox import export_mounts

        mounts = export_mounts(repo, session)
    else:
        mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", str(git_dir), str(git_dir)]
        mounts += hidden_sockets()
    try:
        result = subprocess.run(
            sandboxed_command(mounts, git_dir / admin, [sys.executable, "-P", export.__file__]),
            input=json.dumps(request).encode(),
            env={name: os.environ[name] for name in _PASSED_VARIABLES if name in os.environ},
            capture_output=True,
            start_new_session=True,
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired as error:
        raise HarnessError("sandbox", f"reading them took more than {_TIMEOUT} s") from error
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise HarnessError("sandbox", reason or f"reading them failed with exit code {result.returncode}")
    return result.stdout


def _checked(header: bytes) -> GitState:
    """The agent controls what comes out of the sandbox, and parts of it become arguments and paths."""
    try:
        state = GitState(**json.loads(header))
        valid = (
            all(map(OID.fullmatch, state.commits()))
            and all(map(_BRANCH.fullmatch, [*state.branches, *filter(None, [state.head])]))
            and all(map(_ENTRY.fullmatch, state.index))
            and all(map(_STASH.fullmatch, state.stash))
            and all(name in MERGE_FILES or _SERIES_FILE.fullmatch(name) for name in state.files)
            and all(
                OID.fullmatch(oid) for name in _FILES_OF_OIDS for oid in state.files.get(name, "").split()
            )
            and all(isinstance(text, str) for text in state.files.values())
        )
    except (ValueError, TypeError, AttributeError, RecursionError):
        valid = False
    if not valid:
        raise HarnessError("sandbox", "its git directory is damaged")
    return state


def import_lfs_objects(repo: Repository, git_dir: Path) -> None:
    """Call once the agent is dead. It follows no link, and takes a file only if its name is its hash."""
    source = git_dir / "lfs"
    if source.is_symlink():
        return
    for folder, _, names in os.walk(source):
        for name in filter(re.compile("[0-9a-f]{64}").fullmatch, names):
            path, target = Path(folder, name), repo.common_dir / "lfs/objects" / name[:2] / name[2:4] / name
            if not (target.exists() or path.is_symlink()) and path.is_file() and sha256(path) == name:
                target.parent.mkdir(parents=True, exist_ok=True)
                # A copy, since the agent may have linked the file to somewhere that it can write later.
                partial = target.with_suffix(".tmp")
                shutil.copyfile(path, partial)
                partial.replace(target)
