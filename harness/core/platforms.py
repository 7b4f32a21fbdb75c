"""Everything that differs between Linux and macOS.

The keeper loads this at every start, so it imports only a little of the standard library.
"""

import os
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

PLACE = "GZ_IA_PLACE"
"""The variable that says `container` or `pod` in one that was made for a session."""

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def is_linux() -> bool:
    return sys.platform == "linux"


def adopt_orphans() -> bool:
    """Become the parent of every descendant whose own parent dies. Returns False on macOS."""
    return _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def let_event_loops_read_any_terminal() -> None:
    """macOS's kqueue and poll both refuse /dev/tty, which is stdin under fzf or in a git hook.

    This changes the default selector, because prompt_toolkit creates event loops of its own.
    """
    if not is_linux():
        import selectors

        selectors.DefaultSelector = selectors.SelectSelector  # type: ignore[misc, assignment]


def longest_typed_line() -> int:
    """The most bytes of one line that a terminal in canonical mode accepts. It drops the rest."""
    return 4095 if is_linux() else 1023


def cloning_cp() -> list[str]:
    """The command that copies a tree as it is, sharing blocks where the file system can."""
    return ["cp", "-a", "--reflink=auto"] if is_linux() else ["cp", "-cRPp"]


def desktop_notice(title: str, text: str) -> list[str]:
    """The command that shows a notice. `text` is shown as it is, whatever it holds; `title` is ours."""
    if not is_linux():
        script = (
            "on run argv",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "end run",
        )
        return ["osascript", *(word for line in script for word in ("-e", line)), "--", title, text]
    # notify-send expands backslash escapes, and the desktop then reads markup.
    for special, escaped in (("\\", "\\\\"), ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        text = text.replace(special, escaped)
    return ["notify-send", "--app-name=gz-ia", "--", title, text]


def capabilities() -> int:
    """This process's effective capabilities, as bits. Linux only."""
    return int(_read("/proc/self/status").partition("CapEff:")[2].split()[0], 16)


def sockets_held_by(name: str) -> Iterator[str]:
    """The paths of the Unix sockets of every process whose name begins with `name`. Linux only."""
    for process in (f"/proc/{pid}" for pid in os.listdir("/proc") if pid.isdigit()):
        with suppress(OSError):
            if _read(f"{process}/comm").startswith(name):
                links = (f"{process}/fd/{number}" for number in os.listdir(f"{process}/fd"))
                held = {os.path.basename(os.path.realpath(link)) for link in links}
                for line in _read(f"{process}/net/unix").split("\n")[1:]:
                    inode_and_path = line.split(maxsplit=7)[6:]
                    if len(inode_and_path) == 2 and f"socket:[{inode_and_path[0]}]" in held:
                        yield os.path.join(process, "cwd", inode_and_path[1])


def socket_files() -> Iterator[str]:
    """The paths of the Unix sockets that are bound in our network namespace. Linux only."""
    for fields in (line.split(maxsplit=7) for line in _read("/proc/net/unix").split("\n")):
        if fields[7:] and fields[7].startswith("/"):
            yield fields[7]


def reads_our_output(pid: int) -> bool:
    """Whether that process's stdin is a pipe from our stdout or stderr. Only Linux can tell."""
    try:
        theirs = os.stat(f"/proc/{pid}/fd/0")
        return stat.S_ISFIFO(theirs.st_mode) and any(os.path.samestat(theirs, os.fstat(n)) for n in (1, 2))
    except OSError:
        return False


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def _prctl(option: int, value: int) -> bool:
    if not is_linux():
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) == 0)


def lower_priority() -> None:
    """For a process that leads a session of its own. Its children inherit it."""
    os.nice(10)  # at the very lowest, busy agents would keep it from ever finishing
    # Linux may share the processor out between sessions first, and `nice` then counts only within one.
    with suppress(OSError), open("/proc/self/autogroup", "r+") as group:
        group.write("10")
