"""Hand the variables that are named for this host to an `exec`, which comes by a command of its own.

They pass through a named pipe, so no value is in a file or on a command line.
"""

import json
import os
import threading
from pathlib import Path

from harness.on_host.exchange import Exchange
from harness.sessions.socket_folder import runtime_dir


def offer_variables(exchange: Exchange, env: dict[str, str]) -> str:
    """Returns the pipe, which is read once."""
    os.mkfifo(pipe := runtime_dir() / f"variables-{os.urandom(6).hex()}", 0o600)
    threading.Thread(target=pipe.write_text, args=[json.dumps(env)], daemon=True).start()
    return str(pipe)


def take_variables(pipe: str) -> None:
    os.environ.update(json.loads(Path(pipe).read_bytes()))
    os.unlink(pipe)
