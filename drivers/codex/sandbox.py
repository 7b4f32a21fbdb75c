"""Codex's own sandbox, which on Linux is bubblewrap too, and fails where user namespaces are refused."""

import subprocess
import tempfile
from collections.abc import Iterable, Mapping

from drivers.arguments import values_of
from drivers.interface import Intent, Unsupported

NO_SANDBOX = "danger-full-access"
NETWORK_ON = "--config=sandbox_workspace_write.network_access=true"


def chosen_sandbox(intent: Intent) -> str | None:
    return next(iter(values_of(intent.args, "-s", "--sandbox")), None)


def sandbox_for(intent: Intent) -> str:
    if intent.mode == "readonly":
        return "read-only"
    # Inside our sandbox, caches and installs work as they do for the other agents.
    return chosen_sandbox(intent) or (NO_SANDBOX if intent.sandboxed else "workspace-write")


def require_working_sandbox(intent: Intent) -> None:
    """Or else every command would fail, and Codex would still end its turn as if all were well."""
    sandbox, settings = sandbox_for(intent), values_of(intent.args, "-c", "--config")
    if sandbox == NO_SANDBOX:
        return
    if not (cause := complaint(intent.outside_env, sandbox, settings, nested=intent.sandboxed)):
        return
    if intent.mode == "readonly":
        hints = ["readonly mode rests on that sandbox: choose another --mode or --driver"]
    else:
        hints = [f"to go without it, end `session new` or `session resume` with: -- --sandbox {NO_SANDBOX}"]
    if intent.sandboxed:
        hints.append("it may only be unable to start inside gz-ia's sandbox: try --sandbox off")
    raise Unsupported(
        f"Codex could run no command here, because its own sandbox does not start ({cause})",
        *hints,
        "it needs user namespaces; to see how to allow them: gz-ia doctor",
    )


def complaint(
    env: Mapping[str, str], sandbox: str, settings: Iterable[str] = (), *, nested: bool = False
) -> str | None:
    """What bubblewrap says when Codex tries it. Any other failure is for the run itself to report."""
    argv = [
        *(["bwrap", "--dev-bind", "/", "/", "--unshare-user-try"] if nested else []),
        *("codex", "sandbox", f'--config=sandbox_mode="{sandbox}"', NETWORK_ON),
        *(f"--config={value}" for value in settings),
        *("--", "true"),
    ]
    try:
        with tempfile.TemporaryDirectory() as empty:  # so that it loads nothing that an agent wrote
            tried = subprocess.run(
                argv,
                cwd=empty,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=20,
            )
    except (OSError, subprocess.TimeoutExpired):
        return None
    lines = tried.stderr.decode(errors="replace").splitlines() if tried.returncode else []
    return next((line for line in lines if line.startswith("bwrap: ")), None)
