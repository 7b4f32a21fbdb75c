"""What to do when bubblewrap does not work. Its own complaint seldom names the cause."""

import shutil
from contextlib import suppress
from pathlib import Path

from harness.core import platforms

_INSTALLERS = ("apt install", "dnf install", "pacman -S", "zypper install", "apk add")
_CONTAINER = (
    "a container must be started with: --security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined"
)
_APPARMOR = (
    "on Ubuntu 24.04, let AppArmor allow it: sudo apt install apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
_SYSCTL = "the kernel must allow user namespaces: sudo sysctl -w {} (and add that to /etc/sysctl.conf)"
_LIMIT = _SYSCTL.format("user.max_user_namespaces=15000")
# Kernel settings, each with the value at which it refuses.
_REFUSING = {
    ("user/max_user_namespaces", "0"): _LIMIT,
    ("kernel/unprivileged_userns_clone", "0"): _SYSCTL.format("kernel.unprivileged_userns_clone=1"),
    ("kernel/apparmor_restrict_unprivileged_userns", "1"): _APPARMOR,
}


def sandbox_remedies(problem: str, root: Path = Path("/")) -> list[str]:
    """Hints for what `sandbox_problem` said: the cure for each cause found, or else for the usual ones."""
    if not platforms.is_linux():
        return []
    if not shutil.which("bwrap"):
        installer = next((words for words in _INSTALLERS if shutil.which(words.split()[0])), _INSTALLERS[0])
        return [f"install it: sudo {installer} bubblewrap"]
    if "Unknown option" in problem:
        return ["upgrade bubblewrap to 0.5 or newer"]
    found = (
        [_CONTAINER] if any((root / mark).exists() for mark in (".dockerenv", "run/.containerenv")) else []
    )
    for (setting, refusing), cure in _REFUSING.items():
        with suppress(OSError):
            if (root / "proc/sys" / setting).read_text().strip() == refusing:
                found.append(cure)
    if "ENOSPC" in problem and _LIMIT not in found:  # the limit may be that of a namespace around ours
        found.append(_LIMIT)
    return found or [_APPARMOR, _CONTAINER, _LIMIT]
