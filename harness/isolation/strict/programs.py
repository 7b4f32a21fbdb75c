"""Show the programs on the user's PATH and what they need, but not the credentials beside them."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import drivers
import harness
import orchy
from harness.isolation.strict.view import SYSTEM, View, links_to

# Beside a `bin` folder, only these are shown. A list of what to hide could never be complete.
_PARTS = (
    *("bin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg", "conda-meta"),
    *("versions", "version", "plugins", "pyenv.d", "rbenv.d", "installs", "tools"),
)
_WHOLE_INSTALLS = ("go.env", "lib/jvm.cfg")  # the marks of Go and of Java, which need all of their folder
_WINDOWS_DRIVE = re.compile(r"/mnt/[a-z]/")


def show_programs(view: View, private: Sequence[Path], folders: Sequence[str], program: str | None) -> None:
    """No link in a `private` folder is followed: an agent may have made it. `folders` are those of PATH."""
    home, seen = Path.home().resolve(), set[Path]()
    starts = tuple(f"{folder}/" for folder in private)

    def is_usable(path: Path) -> bool:
        real = os.path.realpath(path)
        inside = any(f"{step}/".startswith(starts) for step in (*links_to(path), real))
        return not (inside or home.is_relative_to(real))

    def add_program(path: Path) -> None:
        if is_usable(path) and os.path.isfile(path) and os.access(path, os.X_OK):
            view.show(path)
            real = path.resolve()
            if packages := [folder for folder in real.parents if folder.name == "node_modules"]:
                view.show(packages[-1])
            elif real.parent.name == "bin":
                add_folder(real.parent)

    def add_folder(folder: Path) -> None:
        if not (os.path.isdir(folder) and is_usable(folder)):
            return
        view.show(folder)
        if (real := folder.resolve()) in seen or _is_system(str(real)):
            return
        seen.add(real)
        view.show(*filter(is_usable, _needed_beside(real, home)))
        with suppress(OSError), os.scandir(real) as entries:
            for entry in entries:
                if entry.is_symlink() and not _is_system(os.readlink(entry)):
                    add_program(Path(entry))

    for entry in folders:
        if os.path.isabs(entry) and not _WINDOWS_DRIVE.match(entry):
            add_folder(Path(entry))
    if program and os.path.isabs(program):
        add_program(Path(program))
    rustup = Path(os.environ.get("RUSTUP_HOME") or home / ".rustup")
    view.show(rustup / "toolchains", rustup / "settings.toml", uv_pythons(), home / ".tool-versions")
    _show_ourselves(view)


def uv_pythons() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or Path(data, "uv/python"))


def _needed_beside(folder: Path, home: Path) -> list[Path]:
    prefix = folder.parent
    if folder.name == ".bin" and prefix.name == "node_modules":
        return [prefix]
    if folder.name not in ("bin", "shims") or prefix == home:
        return []
    if prefix == home / ".local":  # its `share` holds every program's data, logins among them
        return [prefix / "lib"]
    if any(os.path.exists(prefix / mark) for mark in _WHOLE_INSTALLS):
        return [prefix]
    return [prefix / name for name in _PARTS if os.path.exists(prefix / name)]


def _show_ourselves(view: View) -> None:
    """Hooks, the `gz` server's client and the built-in agent run inside."""
    view.show(Path(sys.executable), *(Path(each.__path__[0]) for each in (harness, drivers, orchy)))
    view.show(*(Path(entry) for entry in sys.path if entry.endswith("-packages")))
    for prefix in {sys.prefix, sys.base_prefix}:
        view.show(*(Path(prefix, name) for name in ("bin", "lib", "lib64", "ssl", "pyvenv.cfg")))


def _is_system(path: str) -> bool:
    return path.startswith(tuple(f"{folder}/" for folder in SYSTEM))
