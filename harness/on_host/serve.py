"""`gz-ia host serve PROJECT`: answer requests on stdin until it closes. No run depends on this process."""

import json
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from harness import __version__
from harness.core.bugs import as_harness_error
from harness.core.files import hosted_folder
from harness.core.this_release import keep_this_release
from harness.hosts import wire
from harness.on_host import leaving, project, report, runs, sessions, variables
from harness.on_host.exchange import Exchange

_SIGN_OF_LIFE = 2.0
_IDLE_SECONDS = 3600  # a closed laptop may never close its connection

_REQUESTS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(project.configure, project.store_part, project.list_commits, project.store_objects),
        *(sessions.create, sessions.update, sessions.list_sessions, variables.offer_variables),
        *(runs.start, runs.queue, runs.stop, runs.send, runs.mode, runs.check, runs.examine),
        *(report.report, report.wait_for_change, leaving.pack_up, leaving.delete),
    )
}


def serve(key: str) -> int:
    keep_this_release()
    folder = hosted_folder(key)
    # No program that we start may read or write the conversation.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    signal.signal(signal.SIGHUP, lambda *_: None)  # finish what was begun, even if the link is cut
    greeting = {"protocol": wire.PROTOCOL, "version": __version__}
    with suppress(EOFError, ConnectionError):
        answers.write(wire.GREETING + json.dumps(greeting).encode() + b"\n")
        answers.flush()
        while True:
            signal.alarm(_IDLE_SECONDS)
            message = wire.receive_line(requests)
            signal.alarm(0)
            _answer(folder, message, requests, answers)
    return 0


def _answer(folder: Path, message: dict[str, Any], requests: IO[bytes], answers: IO[bytes]) -> None:
    writing, done = threading.Lock(), threading.Event()

    def say(words: dict[str, Any]) -> None:
        with writing, suppress(OSError):
            wire.send(answers, words)

    def show_life() -> None:
        while not done.wait(_SIGN_OF_LIFE):
            say({})

    threading.Thread(target=show_life, daemon=True).start()
    with wire.receive_payload(requests, message) as received, wire.new_payload() as reply:
        exchange = Exchange(folder, received, reply, lambda line: say({"progress": line}))
        try:
            answer = {"result": _REQUESTS[message["request"]](exchange, **message["arguments"])}
        except Exception as raised:
            error = as_harness_error(raised)
            answer = {"error": {**error.as_json(), "usage": error.exit_code == 2}}
        done.set()
        with writing:
            wire.send(answers, answer, reply)
