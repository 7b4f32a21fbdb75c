"""Codex runs a hook only when it is told that hook's hash, and skips the others in silence."""

import contextlib
import json
import os
import signal
import subprocess
import threading
from collections.abc import Sequence

from drivers.interface import Intent, Unsupported
from drivers.native import Json, items, parse, text

_LIMIT = 60  # seconds


def hook_trust(intent: Intent, options: Sequence[str], *, expected: int) -> Json:
    """The `hooks.state` table that trusts the hooks given in `options`, for this run only."""
    listed = [
        hook for folder in items(_list_hooks(intent, options), "data") for hook in items(folder, "hooks")
    ]
    ours = [hook for hook in listed if text(hook, "source") == "sessionFlags"]
    if len(ours) != expected:
        raise Unsupported(
            f"Codex did not accept the hooks that {intent.mode} mode needs",
            "check that it starts, and that no managed policy forbids hooks: codex doctor",
        )
    return {text(hook, "key"): {"enabled": True, "trusted_hash": text(hook, "currentHash")} for hook in ours}


def _list_hooks(intent: Intent, options: Sequence[str]) -> object:
    """Ask Codex's own server, because how it hashes is not documented. This starts no conversation."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "gz-ia", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": ["/"]}},
    ]
    try:
        server = subprocess.Popen(
            ["codex", "app-server", *options],
            cwd="/",  # this is outside the sandbox, so it must load nothing that an agent wrote
            env=intent.outside_env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except OSError as error:
        raise Unsupported(
            f"cannot start codex: {error.strerror}", "check that it runs: codex doctor"
        ) from error

    def end() -> None:
        with contextlib.suppress(OSError):
            os.killpg(server.pid, signal.SIGKILL)  # npm's `codex` is a wrapper around the real one

    deadline = threading.Timer(_LIMIT, end)
    deadline.start()
    complaint = b"it gave no answer"
    with server:
        assert server.stdin and server.stdout
        try:
            with contextlib.suppress(BrokenPipeError):
                server.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
            for line in server.stdout:
                answer = parse(line)
                if answer.get("id") == 2 and "result" in answer:
                    return answer["result"]
                complaint = line if line.strip() else complaint
                if "error" in answer:
                    break
        finally:
            deadline.cancel()
            deadline.join()  # once the server is reaped, its pid may be anyone's
            end()
    cause = complaint.decode(errors="replace").strip()
    raise Unsupported(f"Codex could not list its hooks: {cause}", "check its settings: codex doctor")
