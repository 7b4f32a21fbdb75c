"""What the sandbox sees: the machine as it is, with the repository read-only and the sockets hidden."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from harness.core import platforms
from harness.core.errors import HarnessError
from harness.core.files import private_dir, user_config_dir, user_state_dir
from harness.project.repository import Repository
from harness.sessions.paths import sandbox_git_dir, shared_view
from harness.sessions.socket_folder import runtime_dir
from harness.worktrees.folders import worktrees_folder

Mount = tuple[str, Path | None]
"""Bubblewrap's option, and the folder to show if it is not the one that is there."""

# What `--dev` provides afresh, and the consoles.
_SKIPPED_DEVICES = re.compile(
    r"null|zero|full|u?random|std(in|out|err)|fd|core|pts|ptmx|console|tty\d*|vcs.*"
)


def agent_mounts(
    read_only: Iterable[Path], writable: Iterable[Path], moved: Mapping[Path, Mount]
) -> list[str]:
    """Bubblewrap's arguments for the whole machine, with these paths made read-only or writable.

    `moved` maps a path to another folder that is shown there. Where paths nest, the innermost wins.
    If one path is named twice, `moved` wins over `writable`, and that over `read_only`.
    """
    wanted: dict[Path, Mount] = {}
    for option, paths in (("--ro-bind-try", filter(os.path.exists, read_only)), ("--bind", writable)):
        wanted |= dict.fromkeys(map(_real, paths), (option, None))
    wanted |= {_real(path): mount for path, mount in moved.items()}
    mounts, made = ["--dev-bind", "/", "/", *_devices()], dict[Path, Mount]()
    for path, (option, source) in sorted(wanted.items()):
        if (option, source) != next((made[parent] for parent in path.parents if parent in made), None):
            made[path] = option, source
            mounts += [option, str(source or path), str(path)]
    view = runtime_dir() / "machine"
    # `_pin_parents` mounts on this path, which is then hidden but still listed in the mount table.
    # Codex's own sandbox fails if a listed path does not exist, so a link takes its place.
    view_link = ["--symlink", os.path.relpath("/", view.parent), str(view)]
    return [*mounts, *_pin_parents(made, view), *hidden_sockets(), *view_link]


def committing_mounts(
    repo: Repository, session: str, worktree: Path, admin: Path, read_only: list[Path]
) -> list[str]:
    """`agent_mounts`, with a writable worktree, and the sandbox's git directory over the shared one."""
    common = repo.common_dir
    copied = {common / "config", common / "config.worktree", admin / "config.worktree"}
    # A submodule's `.git` names this folder, so the host must find there what the agent adds.
    modules = admin / "modules"
    modules.mkdir(exist_ok=True)
    kept = [repo.state, common / "hooks", common / "modules", worktree / ".git", *git_dirs_in(modules)]
    moved: dict[Path, Mount] = {
        common: ("--bind", sandbox_git_dir(repo, session)),
        shared_view(repo, session): ("--ro-bind", common),
    }
    return agent_mounts({*read_only, *kept} - copied, [worktree, modules], moved)


def repository_paths(repo: Repository, worktree: Path) -> Iterator[Path]:
    """Every checkout and session, present or future, and what decides how gz-ia treats them."""
    yield from working_copies(repo, worktree)
    for folder in (user_config_dir(), user_state_dir()):
        with suppress(OSError):  # made now, or the agent could make it
            yield private_dir(folder)
    yield user_config_dir() / "config.toml"  # which may be a link to somewhere else
    yield from _global_git_config()


def working_copies(repo: Repository, worktree: Path) -> Iterator[Path]:
    """Every checkout and session, the folders that later sessions will be in, and the git directory."""
    yield from (repo.common_dir, repo.checkout, worktree)
    for field in repo.git.fields("worktree", "list", "--porcelain", "-z"):
        if field.startswith("worktree "):
            yield Path(field.removeprefix("worktree "))
    yield from (folder for folder in _session_folders(repo, worktree) if not _holds_home_or_tmp(folder))


def hidden_sockets() -> list[str]:
    """Mounts that cover other runs and tmux. A read-only mount would still let a socket be used."""
    folders = {runtime_dir()}
    for parent in filter(None, ("/tmp", os.environ.get("TMUX_TMPDIR"))):
        with suppress(OSError):  # made now, so that a server that starts later is hidden too
            folder = _real(Path(parent, f"tmux-{os.getuid()}"))
            folder.mkdir(mode=0o700, exist_ok=True)
            folders.add(folder)
    mounts = [word for folder in sorted(folders) for word in ("--perms", "0700", "--tmpfs", str(folder))]
    for socket in sorted({_real(path) for path in _tmux_sockets()}):
        with suppress(OSError):
            if folders.isdisjoint(socket.parents) and socket.is_socket():
                mounts += ["--ro-bind", os.devnull, str(socket)]
    return mounts


def _devices() -> Iterator[str]:
    """The machine's devices, such as a GPU, but not its disks and not the human's terminals."""
    yield from ("--dev", "/dev")
    for path in Path("/dev").iterdir():
        with suppress(OSError):
            if not (_SKIPPED_DEVICES.fullmatch(path.name) or path.is_block_device()) and path.exists():
                yield from ("--dev-bind-try", str(path), str(path))


def git_dirs_in(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        if "HEAD" in files:
            folders.clear()
            yield Path(folder)


def _global_git_config() -> list[Path]:
    """Git on the host would run a filter defined there. A file must exist to be protected, so it is made."""
    paths = [Path.home() / ".gitconfig", user_config_dir().with_name("git") / "config"]
    if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
        paths = [Path(chosen)]
    # Where only the second exists, an empty first would hide it from `git config --global`.
    if not os.path.lexists(paths[-1]):
        with suppress(OSError):
            for path in (path for path in paths if not os.path.lexists(path)):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
    return [path for path in paths if os.path.isfile(path)]


def _pin_parents(mounted: Iterable[Path], view: Path) -> list[str]:
    """Keep the agent from renaming a folder above a protected one, and putting its own in its place.

    The kernel renames no folder that has a mount on it anywhere in the namespace. So these mounts go on a
    second view of the machine, which `hidden_sockets` then covers. In the first view they would make
    ordinary renames and hard links fail as crossing devices.
    """
    paths = set(mounted)
    parents = {parent for path in paths if paths.isdisjoint(path.parents) for parent in path.parents[:-1]}
    pins = [word for parent in sorted(parents, reverse=True) for word in ("--tmpfs", f"{view}{parent}")]
    return ["--tmpfs", str(view.parent), "--dev-bind", "/", str(view), *pins]


def _session_folders(repo: Repository, worktree: Path) -> Iterator[Path]:
    yield worktree.parent
    with suppress(HarnessError, OSError):  # an untrusted or unusable folder gets no sessions
        folder = worktrees_folder(repo)
        if not folder.is_relative_to(repo.checkout):
            folder.mkdir(parents=True, exist_ok=True)
        yield folder


def _holds_home_or_tmp(folder: Path) -> bool:
    """Such a folder cannot be made read-only, since the agent has to write there."""
    needed = (Path.home(), Path("/tmp"), Path(tempfile.gettempdir()))
    return any(_real(path).is_relative_to(_real(folder)) for path in needed)


def _tmux_sockets() -> Iterator[Path]:
    """The sockets of running servers, wherever `tmux -S` put them."""
    if around_us := os.environ.get("TMUX"):
        yield Path(around_us.rsplit(",", 2)[0])
    yield from map(Path, platforms.sockets_held_by("tmux: server"))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
