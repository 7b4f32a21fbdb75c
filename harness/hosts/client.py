"""Run the program that reaches a host, such as ssh or podman, for one short answer."""

import subprocess
from collections.abc import Sequence

from harness.core.errors import HarnessError


def run_client(host: str, argv: Sequence[str], *, seconds: float) -> subprocess.CompletedProcess[str]:
    """It has no terminal to ask on. The exit code is the caller's to judge."""
    try:
        return subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
            start_new_session=True,
        )
    except FileNotFoundError:
        message = f"the host {host} needs {argv[0]}, which is not installed"
        raise HarnessError("not_installed", message, f"install {argv[0]}, or put it on your PATH") from None
    except subprocess.TimeoutExpired:
        raise HarnessError("unreachable", f"{host} did not answer in {seconds:g} seconds") from None


def complaint(stderr: str) -> str:
    """The end of what the program said, on one line. Warnings come before the cause."""
    return " ".join(" ".join(stderr.strip().splitlines()[-2:]).split())[-500:]
