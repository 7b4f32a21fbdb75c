"""Find the ways in which a program in a worktree would still load the checkout's own code."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from urllib.parse import unquote

from harness.core.errors import HarnessError, listing
from harness.core.files import is_cache
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import worktree_path
from harness.sessions.schema import Record
from harness.worktrees.environment import command_environment

HINTS = (
    "give each worktree its own packages: name .venv/ or node_modules/ in .worktreeinclude, "
    "or install them in `setup`",
    'Node also searches the folders above; to leave those, set: worktrees = "~/worktrees/{repo}"',
)


def checkout_code_warning(repo: Repository, record: Record) -> list[str]:
    """For a session whose worktree has just been made ready."""
    if record.runs_nothing_here or record.is_strict:  # the strict sandbox hides the checkout
        return []
    worktree, commands = worktree_path(repo, record), []
    with suppress(HarnessError):  # not trusted yet
        commands = load_config(repo).check
    env = command_environment(repo, worktree, record.port)
    found = find_checkout_code(repo, worktree, env, record.provisioned.copied, commands)
    heading = "this worktree can still load your checkout's code, and no check passes while it can:"
    return [f"{listing(heading, found)}\n  to fix it, {HINTS[0]}"] if found else []


def find_checkout_code(
    repo: Repository, worktree: Path, env: Mapping[str, str], copied: Sequence[str], commands: Sequence[str]
) -> list[str]:
    """One line for each way. `commands` are those of `check`, which may name an environment."""
    found = []
    for source, path in (*_node_links(worktree, env), *_python_paths(repo, worktree, env, copied, commands)):
        if _is_own_code(repo, worktree, real := Path(os.path.realpath(path))):
            found.append(f"{source} leads to {real}")
    for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
        for real in (Path(os.path.realpath(entry)) for entry in _search_path(env, name, worktree)):
            if _is_own_code(repo, worktree, real) and _has_tracked_files(repo, real):
                found.append(f"{name} leads to {real}")
    return list(dict.fromkeys(found))


def _is_own_code(repo: Repository, worktree: Path, path: Path) -> bool:
    """In the checkout, but neither in this worktree nor among installed packages."""
    if not path.is_relative_to(repo.checkout) or path.is_relative_to(worktree) or not os.path.exists(path):
        return False
    inner = path.relative_to(repo.checkout)
    return not any(is_cache(repo.checkout / folder) for folder in (inner, *inner.parents) if folder.name)


def _has_tracked_files(repo: Repository, folder: Path) -> bool:
    return bool(repo.git.maybe("--literal-pathspecs", "ls-files", "--", str(folder)))


def _search_path(env: Mapping[str, str], name: str, worktree: Path) -> list[Path]:
    return [worktree / entry for entry in env.get(name, "").split(os.pathsep) if entry]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)
    return []


def _node_links(worktree: Path, env: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    """The linked packages and programs that Node would take: for each name, the first on its way up."""
    upwards = [folder / "node_modules" for folder in (worktree, *worktree.parents)]
    folders = [f for f in (*upwards, *_search_path(env, "NODE_PATH", worktree)) if os.path.isdir(f)]
    for at, folder in enumerate(folders):
        top = _entries(folder)
        groups = [entry for entry in top if entry.name.startswith("@") or entry.name == ".bin"]
        for entry in (*top, *(inner for group in groups for inner in _entries(Path(group.path)))):
            if entry.is_symlink():
                name = os.path.relpath(entry.path, folder)
                if not any(os.path.exists(nearer / name) for nearer in folders[:at]):
                    yield entry.path, Path(entry.path)


def _python_paths(
    repo: Repository, worktree: Path, env: Mapping[str, str], copied: Sequence[str], commands: Sequence[str]
) -> Iterator[tuple[str, Path]]:
    """What the editable and local installs point at, in every environment that may be used."""
    near = [
        *(entry.path for entry in _entries(worktree) if entry.is_dir()),
        *(f"{worktree}/{c}" for c in copied),
    ]
    own = [Path(folder) for folder in near if os.path.exists(f"{folder}/pyvenv.cfg")]
    active = any(env.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    if not (commands or own or active or any(map(_is_python_project, (str(worktree), *near)))):
        return  # so that `new` costs other projects nothing
    prefixes = {*own, *_prefixes_in_use(repo, worktree, env, commands, own)}
    for site in sorted({site for prefix in prefixes for site in _site_folders(prefix, env)}):
        for entry in _entries(site):
            with suppress(OSError, ValueError, KeyError, TypeError):
                yield from ((entry.path, site / path) for path in _paths_in(entry))


def _prefixes_in_use(
    repo: Repository, worktree: Path, env: Mapping[str, str], commands: Sequence[str], own: Sequence[Path]
) -> Iterator[Path]:
    words = [word for line in commands for word in re.findall(r"[^\s'\";&|()=]+", _expanded(line, env))]
    if not (commands and all(_uses_own_environment(line, worktree, own) for line in commands)):
        words += ["python", "python3", "pytest"]
        yield from (Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name))
    else:
        words = [word for word in words if "/" in word]
    if env.get("UV_PROJECT_ENVIRONMENT"):
        yield worktree / env["UV_PROJECT_ENVIRONMENT"]
    for word in dict.fromkeys(words):
        found = (
            worktree / os.path.expanduser(word) if "/" in word else shutil.which(word, path=env.get("PATH"))
        )
        folder = Path(os.path.normpath(found)).parent if found else None
        if folder and folder.name == "bin":
            yield folder.parent
        elif folder and folder.name == "shims" and word == "python":
            yield from _ask_prefix(repo, folder / word)


def _expanded(command: str, env: Mapping[str, str]) -> str:
    return Template(command).safe_substitute(env)


def _uses_own_environment(command: str, worktree: Path, own: Sequence[Path]) -> bool:
    """Whether it plainly does, so that the Python on PATH is of no account. In doubt, it does not."""
    if match := re.match(r"(?:\.|source) +(\S+/activate) *&&", command):
        return (worktree / match[1]).parents[1] in own
    if re.search(r"[;&|`\n]|\$\(|--active", command) or not (words := command.split()):
        return False
    return bool(own) and (words[:2] == ["uv", "run"] or (worktree / words[0]).parent.parent in own)


def _is_python_project(folder: Path | str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py", "setup.cfg"))


def _ask_prefix(repo: Repository, shim: Path) -> Iterator[Path]:
    """pyenv, asdf and mise choose a Python only as it starts. Asking is slow, so only in a Python project."""
    if _is_python_project(repo.checkout):
        with suppress(OSError, subprocess.SubprocessError):
            argv = [str(shim), "-I", "-S", "-c", "import sys; print(sys.executable)"]
            said = subprocess.check_output(argv, cwd=repo.checkout, stderr=subprocess.DEVNULL, timeout=10)
            yield Path(os.fsdecode(said).strip()).parent.parent


def _site_folders(prefix: Path, env: Mapping[str, str]) -> Iterator[Path]:
    prefixes, sees_system = [prefix], True
    with suppress(OSError):
        settings = (prefix / "pyvenv.cfg").read_text(errors="replace")
        sees_system = bool(re.search(r"(?mi)^include-system-site-packages *= *true", settings))
        if sees_system:
            prefixes += [Path(home).parent for home in re.findall(r"(?m)^home *= *(.*)", settings)]
    if sees_system:  # where `pip install` goes without an environment, and with --user
        prefixes += [*(base / "local" for base in prefixes), Path(env.get("HOME", "/"), ".local")]
        prefixes += Path(env.get("HOME", "/"), "Library/Python").glob("*")
    for library in (entry for base in prefixes for entry in _named(base / "lib", ("python", "pypy"))):
        yield from _named(library, ("site-packages", "dist-packages"))


def _named(folder: Path, starts: tuple[str, ...]) -> Iterable[Path]:
    with suppress(OSError):
        return [folder / name for name in os.listdir(folder) if name.startswith(starts)]
    return ()


def _paths_in(entry: os.DirEntry[str]) -> Iterator[str]:
    if entry.name.endswith(".dist-info"):
        origin = json.loads(Path(entry.path, "direct_url.json").read_bytes())
        if "dir_info" in origin and origin["url"].startswith("file://"):
            yield unquote(origin["url"].removeprefix("file://"))
    elif entry.name.endswith((".pth", ".egg-link")) or ("editable" in entry.name and entry.is_file()):
        text = os.fsdecode(Path(entry.path).read_bytes()).replace("\0", "")
        yield from re.findall(r"(?m)^(?:/|\.\./).*?(?=\s*$)|(?<=['\"])/[^'\"\n]+", text)
    elif entry.is_symlink():
        yield entry.name
