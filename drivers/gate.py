"""Shell commands that take an agent's hook payloads to the supervisor."""

import json
import shlex
import sys

from drivers.interface import Intent

LONGEST_WAIT = 7 * 24 * 3600
"""Seconds that a gate waits for a decision before it denies."""
GATE_FAILED = "gz-ia: the gate failed, so this was refused"
SERVER_STARTED = {"type": "server started"}

# macOS has no `timeout`. An alarm survives exec.
_DEADLINE = "import os, sys, _signal; _signal.alarm(int(sys.argv[1])); os.execvp(sys.argv[2], sys.argv[2:])"


def gate_command(intent: Intent, seconds: int | None = None) -> str:
    """For a hook that must agree before the agent goes on.

    Agents carry on when a hook crashes or outlasts their own limit, and stop only for exit code 2.
    """
    waiting = shlex.join([sys.executable, "-ISc", _DEADLINE, str(seconds or LONGEST_WAIT), *intent.hook])
    return f"{waiting} || {{ echo {shlex.quote(GATE_FAILED)} >&2; exit 2; }}"


def report_command(intent: Intent) -> str:
    """For a hook that only reports. Exit code 2 at the end of a turn would mean "keep working"."""
    return f"{shlex.join(intent.hook)} || exit 1"


def announcing_server(intent: Intent) -> tuple[str, ...]:
    """The MCP command, which also reports its start: some agents give no other sign of being ready."""
    if not intent.interactive or intent.prompt:
        return intent.mcp
    announce = f"echo {shlex.quote(json.dumps(SERVER_STARTED))} | {shlex.join(intent.hook)} >/dev/null"
    return ("/bin/sh", "-c", f"{announce}; exec {shlex.join(intent.mcp)}")


def hook_timeout() -> int:
    """The agent's own limit for a gate, which must never be the first to run out."""
    return LONGEST_WAIT + 60
