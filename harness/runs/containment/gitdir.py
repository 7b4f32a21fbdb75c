"""Build the sandbox's own git directory. It borrows the shared objects, and copies everything else."""

import os
import shutil
import stat
from pathlib import Path

from harness.files import private_dir
from harness.git.runner import Git
from harness.runs.containment import gitconfig
from harness.runs.containment.export import GitState
from harness.sessions.layout import delete_folder

_NAMESPACES = ("refs/heads/", "refs/tags/", "refs/remotes/", "refs/notes/", "refs/replace/")
# These describe the shared directory's layout, not the project.
_NOT_COPIED = (
    *("core.bare", "core.worktree"),
    *("extensions.worktreeconfig", "extensions.refstorage", "extensions.relativeworktrees"),
)
# Submodules that the agent added exist nowhere else, so they outlast the run.
_LASTING = "modules"


def build_git_dir(target: Path, git: Git, common_dir: Path, state: GitState, guards: Path) -> set[str]:
    """Make `target` look like the worktree's own git directory. Returns the commits that it borrows."""
    assert git.git_dir
    empty_git_dir(private_dir(target))
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
        (target / folder).mkdir(parents=True)
    (target / "hooks").symlink_to(common_dir / "hooks")

    for name in ("shallow", "info/exclude", "info/attributes", "info/grafts"):
        _copy(common_dir, target, name)
    shared_indexes = [path.name for path in git.git_dir.glob("sharedindex.*")]
    for name in ("index", "ORIG_HEAD", "info/sparse-checkout", *shared_indexes):
        _copy(git.git_dir, target, name)

    config = gitconfig.in_force(git, "local", "worktree")
    config = [(key, value) for key, value in config if not (key in _NOT_COPIED or gitconfig.is_include(key))]
    # Included here as well, so that the guard rails hold for a tool that clears its environment.
    (target / "config").write_bytes(gitconfig.render([*config, ("include.path", str(guards))]))

    files = {
        "objects/info/alternates": f"{common_dir / 'objects'}\n",
        "HEAD": f"ref: {state.head}\n" if state.head else f"{state.commit}\n",
        **state.files,
        **_stash_files(state.stash),
    }
    packed, borrowed = [], set()
    listed = git.text(
        "for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(symref)", *_NAMESPACES
    )
    for ref, oid, kind, points_to in (line.split(" ") for line in listed.split("\n") if line):
        if points_to:
            files[ref] = f"ref: {points_to}\n"
        else:
            packed.append(f"{oid} {ref}\n")
        if kind == "commit":
            borrowed.add(oid)
    for name, text in {**files, "packed-refs": "".join(packed)}.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(os.fsencode(text))
    return borrowed | state.commits()


def empty_git_dir(target: Path) -> None:
    """Delete what the agent left there, following no link."""
    target.chmod(0o700)
    for path in target.iterdir():
        if path.name == _LASTING:
            continue
        if stat.S_ISDIR(path.lstat().st_mode):
            delete_folder(path)
        else:
            path.unlink()


def _copy(source: Path, target: Path, name: str) -> None:
    # With its time, by which git tells whether an index can be trusted about a file.
    if (source / name).is_file():
        shutil.copy2(source / name, target / name)


def _stash_files(stash: list[str]) -> dict[str, str]:
    if not stash:
        return {}
    entries = [line.partition(" ") for line in reversed(stash)]
    log = [f"{'0' * len(oid)} {oid} gz-ia <gz-ia@localhost> 1 +0000\t{text}\n" for oid, _, text in entries]
    return {"refs/stash": f"{entries[-1][0]}\n", "logs/refs/stash": "".join(log)}
