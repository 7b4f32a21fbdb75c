"""The files that a strict sandbox has, as bubblewrap's arguments."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.core import platforms
from harness.isolation.bubblewrap import STRICT_NAMESPACES

SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store")
# Root could read these.
_SYSTEM_SECRETS = (
    *("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "pki/tls/private", "krb5.keytab"),
    *("gitconfig", "environment", "apt/auth.conf", "apt/auth.conf.d", "NetworkManager", "wireguard"),
    *("kubernetes", "rancher", "letsencrypt"),
)
_MOST_LINKS = 40


class View:
    """Where paths nest, the innermost wins. What is hidden or replaced is never shown at the same path."""

    def __init__(self) -> None:
        self._shown: set[Path] = set()
        self._hidden: set[Path] = set()
        self._replaced: dict[Path, tuple[str, ...]] = {}
        self._links: dict[Path, str] = {}
        self.show(*map(Path, SYSTEM), Path("/sys/devices/system/cpu"), Path("/sys/fs/cgroup"))
        self.hide(*(Path("/etc", name) for name in _SYSTEM_SECRETS))
        for folder in (Path("/tmp"), Path("/var/tmp"), Path.home()):
            self.scratch(folder)

    def show(self, *paths: Path) -> None:
        """Read-only, and with the links that lead there. What does not exist is left out."""
        self._shown.update(self._follow(path) for path in paths if os.path.exists(path))

    def show_with_targets(self, folder: Path) -> None:
        """A folder of the user's, whose entries may be links to where they keep such things."""
        self.show(folder)
        with suppress(OSError):
            self.show(*filter(Path.is_symlink, folder.iterdir()))

    def hide(self, *paths: Path) -> None:
        """Keep these out, even if a folder around them is shown."""
        self._hidden.update(Path(os.path.realpath(path)) for path in paths if os.path.exists(path))

    def scratch(self, folder: Path) -> None:
        """An empty folder in memory."""
        self._replaced[self._follow(folder)] = ("--tmpfs",)

    def bind(self, source: Path, seen_at: Path, *, writable: bool = False) -> None:
        """If it exists when the sandbox starts."""
        self._replaced[seen_at] = ("--bind-try" if writable else "--ro-bind-try", str(source))

    def arguments(self) -> list[str]:
        self.hide(*map(Path, set(platforms.socket_files())))  # even read-only, a socket can be used
        made: dict[Path, tuple[str, ...]] = {}
        for path in sorted({*self._shown, *self._hidden, *self._replaced, *self._links}):
            outer = next((parent for parent in path.parents if parent in made), None)
            visible = outer is not None and made[outer] == ("--ro-bind-try", str(outer))
            if path in self._replaced:
                made[path] = self._replaced[path]
            elif path in self._links:
                if outer is None or made[outer] == ("--tmpfs",):
                    made[path] = ("--symlink", self._links[path])
            elif path in self._hidden:
                if visible:
                    made[path] = ("--tmpfs",) if path.is_dir() else ("--dev-bind", os.devnull)
            elif not visible:
                made[path] = ("--ro-bind-try", str(path))
        return [
            *STRICT_NAMESPACES,
            *("--dev", "/dev", "--dir", "/proc"),
            *(word for path, mount in made.items() for word in (*mount, str(path))),
            *("--remount-ro", "/"),
        ]

    def _follow(self, path: Path) -> Path:
        self._links |= {link: os.readlink(link) for link in links_to(path)}
        return Path(os.path.realpath(path))


def links_to(path: Path) -> Iterator[Path]:
    """Each symbolic link that is passed on the way to a path."""
    here, ahead, passed = "/", list(path.parts[1:]), 0
    while ahead and passed < _MOST_LINKS:
        step = os.path.normpath(os.path.join(here, ahead.pop(0)))
        if os.path.islink(step):
            yield Path(step)
            ahead[:0], passed = Path(os.readlink(step)).parts, passed + 1
        else:
            here = step
