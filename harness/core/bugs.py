"""The last handler: any exception becomes a HarnessError, and a bug also leaves a log to report."""

import hashlib
import sys

from harness import __version__
from harness.core.disks import name_full_disk, system_error
from harness.core.errors import HarnessError
from harness.core.files import user_state_dir, write_atomically
from harness.core.secrets import mask, without_credentials
from harness.core.text import one_line


def as_harness_error(error: BaseException) -> HarnessError:
    """What to tell the user about an exception that nothing else handled."""
    if isinstance(error, HarnessError):
        return name_full_disk(error)
    if isinstance(error, OSError):
        return system_error(error)
    return _log_bug(error)


def _log_bug(error: BaseException) -> HarnessError:
    import traceback

    trace = _masked("".join(traceback.format_exception(error)))
    # Not repr(), whose escapes could keep a secret from being recognised.
    summary = one_line(_masked(f"{type(error).__name__}({error})"), 300)
    message = f"this is a bug in gz-ia or a plugin: {summary}"
    # Named by the lines that failed, so a bug that the dashboard meets every second fills no disk.
    lines = "".join(traceback.format_tb(error.__traceback__))
    name = hashlib.sha256(lines.encode(errors="replace")).hexdigest()[:8]
    try:
        log = user_state_dir() / "bugs" / f"{name}.log"
        write_atomically(log, f"{_versions()}\n\n{trace}".encode(errors="backslashreplace"), durable=False)
    except (OSError, RuntimeError) as failure:  # RuntimeError: there is no home folder
        hint = f"report it with this text, since no log could be written: {failure}"
        return HarnessError("internal", f"{message}\n{_versions()}\n{trace.rstrip()}", hint)
    return HarnessError("internal", message, f"report it, with the traceback in {log}", log=str(log))


def _masked(text: str) -> str:
    return without_credentials(mask(text))


def _versions() -> str:
    import platform
    import subprocess
    from importlib.metadata import distributions

    try:
        git = subprocess.run(["git", "--version"], capture_output=True, text=True, timeout=5).stdout.strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        git = f"git: {error}"
    packages = ", ".join(
        sorted({f"{found.name} {found.version}" for found in distributions()}, key=str.lower)
    )
    return "\n".join([f"gz-ia {__version__}", f"Python {sys.version}", platform.platform(), git, packages])
