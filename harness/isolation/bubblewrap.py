"""Whether bubblewrap works here, what to do if it does not, and its command line."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.core import platforms
from harness.core.errors import HarnessError
from harness.core.model import AppliedSandbox, Mode, Sandbox

# What root needs to install packages and to nest an agent's own sandbox, by the kernel's numbers.
# None of them can undo a mount or get around one.
_ROOT_CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "NET_BIND_SERVICE": 10,
    "SETFCAP": 31,
}
_SYS_ADMIN = 21
# Otherwise Ctrl-C or `stop` would kill bubblewrap, and the agent with it. enter.py restores the signals.
IGNORE_SIGNALS = ("/bin/sh", "-c", 'trap "" HUP INT QUIT TERM; exec "$@"', "sh")
ENTER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("enter.py")))
STRICT_NAMESPACES = ("--unshare-net", "--unshare-ipc", "--unshare-uts")
_USE_A_CONTAINER = (
    'to use a container instead, put image = "gz-ia" under [hosts.NAME] in your own configuration, '
    "and start the session with: --host NAME --sandbox auto"
)
_ONLY_WALL = "to have the {} as the only wall, with an open network, start the session with: --sandbox auto"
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
# Kernel settings, each with the value that forbids user namespaces.
_BLOCKING_SETTINGS = {
    ("user/max_user_namespaces", "0"): _LIMIT,
    ("kernel/unprivileged_userns_clone", "0"): _SYSCTL.format("kernel.unprivileged_userns_clone=1"),
    ("kernel/apparmor_restrict_unprivileged_userns", "1"): _APPARMOR,
}


def choose_sandbox(
    setting: Sandbox, mode: Mode, *, required: bool, has_allow_rules: bool = False
) -> tuple[AppliedSandbox, str | None]:
    """The sandbox for a run, and a notice if `auto` had to go without.

    `required` says that the driver can enforce `mode` only in the sandbox. With allow rules, a
    supervised agent may run code that no human has seen.
    """
    if place := only_wall():
        return "off", _go_without(place, setting, mode, required, has_allow_rules)
    if setting == "off" and required:
        raise HarnessError(
            "sandbox_required",
            f"this driver can enforce {mode} mode only in the sandbox, which is turned off",
            "repeat the command with --sandbox repo",
        )
    if setting == "off" or (setting == "auto" and mode == "supervised" and not (required or has_allow_rules)):
        return "off", None
    if setting == "strict":
        require_strict_sandbox("the run")
        return "strict", None
    problem = sandbox_problem()
    if not problem:
        return "repo", None
    if required:
        message = f"this driver can enforce {mode} mode only in the sandbox, but {problem}"
        raise HarnessError(
            "sandbox_unavailable", message, *sandbox_remedies(problem), "or choose another --driver"
        )
    if setting == "repo":
        message = f"the run needs the sandbox, but {problem}"
        raise HarnessError(
            "sandbox_unavailable", message, *sandbox_remedies(problem), "to go without: --sandbox off"
        )
    advice = "; to see how to fix that: gz-ia doctor" if platforms.is_linux() else ""
    return "off", f"running without the sandbox: {problem}{advice}"


def only_wall() -> str | None:
    """`container` or `pod`, if this is a session's own, and no sandbox can start in it."""
    place = os.environ.get(platforms.PLACE)
    return place if place and sandbox_problem() else None


def _go_without(
    place: str, setting: Sandbox, mode: Mode, required: bool, has_allow_rules: bool
) -> str | None:
    """Refuse what the container or pod alone cannot hold. Returns a notice of what holds less there."""
    none = f"no sandbox can start in its {place}"
    if required:
        message = f"this driver can enforce {mode} mode only in the sandbox, and {none}"
        raise HarnessError("sandbox_unavailable", message, "choose another --driver or --mode")
    if setting in ("repo", "strict"):
        message = f'the session has sandbox = "{setting}", but {none}'
        raise HarnessError("sandbox_unavailable", message, _ONLY_WALL.format(place))
    if setting == "auto" and mode == "readonly":
        return f"{none}, so readonly mode rests on the agent's own limits"
    if setting == "auto" and mode == "supervised" and has_allow_rules:
        return f"{none}, so what runs unasked can change anything there, its approvals too"
    return None


def require_strict_sandbox(what: str) -> None:
    if problem := sandbox_problem(strict=True):
        place = os.environ.get(platforms.PLACE)
        hints = [_ONLY_WALL.format(place)] if place else [*sandbox_remedies(problem), _USE_A_CONTAINER]
        raise HarnessError("sandbox_unavailable", f"{what} needs the strict sandbox, but {problem}", *hints)


def sandbox_problem(*, strict: bool = False) -> str | None:
    """Why there can be no sandbox here, in one line. It starts one, since only that is proof."""
    if not platforms.is_linux():
        return "bubblewrap runs only on Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    mounts = ["--dev-bind", "/", "/", "--dev", "/dev", "--perms", "0700", "--tmpfs", "/tmp"]
    mounts += STRICT_NAMESPACES if strict else ()
    try:
        tried = subprocess.run(
            sandboxed_command(mounts, Path("/"), ["/bin/sh", "-c", ":"]),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start: {error}"
    if not tried.returncode:
        return None
    reason = os.fsdecode(tried.stderr).strip().partition("\n")[0] or f"exit code {tried.returncode}"
    return f"bubblewrap does not work here ({reason})"


def sandboxed_command(mounts: Sequence[str], cwd: Path, argv: Sequence[str]) -> list[str]:
    """A command that sees these mounts and no process outside, and that dies with its parent."""
    return [
        os.path.abspath(found) if (found := shutil.which("bwrap")) else "bwrap",
        *mounts,
        *("--unshare-pid", "--proc", "/proc", "--die-with-parent", "--chdir", str(cwd)),
        *_capabilities(),
        "--",
        *argv,
    ]


def sandboxed_agent_command(mounts: Sequence[str], cwd: Path, argv: Sequence[str]) -> list[str]:
    """The same for an agent, which must get the signals and the terminal that were meant for it."""
    return [*IGNORE_SIGNALS, *sandboxed_command(mounts, cwd, [*ENTER, *argv])]


def _capabilities() -> list[str]:
    if os.getuid():
        return []
    held = platforms.capabilities()
    kept = [name for name, bit in _ROOT_CAPABILITIES.items() if held >> bit & 1]
    # Bubblewrap assumes that root can mount. In a container it seldom can, outside a user namespace.
    options = [] if held >> _SYS_ADMIN & 1 else ["--unshare-user"]
    return [*options, "--cap-drop", "ALL", *(word for name in kept for word in ("--cap-add", f"CAP_{name}"))]


def sandbox_remedies(problem: str, root: Path = Path("/")) -> list[str]:
    """Hints for what `sandbox_problem` said: a fix for each cause found, or else for the usual ones."""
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
    for (setting, refusing), fix in _BLOCKING_SETTINGS.items():
        with suppress(OSError):
            if (root / "proc/sys" / setting).read_text().strip() == refusing:
                found.append(fix)
    if "ENOSPC" in problem and _LIMIT not in found:  # the limit may be that of a namespace around ours
        found.append(_LIMIT)
    return found or [_APPARMOR, _CONTAINER, _LIMIT]
