"""What travels between two gz-ia: a line of JSON, and after it any bytes that the line announces.

The host greets, then answers one request at a time. While it works it sends `{}` as a sign of life, and
`{"progress": …}`. Raise `PROTOCOL` whenever either side would misread the other.
"""

import json
import math
import os
import tempfile
from typing import IO, Any

PROTOCOL = 1
GREETING = b"gz-ia host "
LONGEST_LINE = 64 << 20
_LARGEST_PAYLOAD = 16 << 30
_BLOCK = 1 << 16


def send(stream: IO[bytes], message: dict[str, Any], payload: IO[bytes] | None = None) -> None:
    size = payload.seek(0, os.SEEK_END) if payload else 0
    stream.write(json.dumps({**message, "bytes": size} if size else message).encode() + b"\n")
    if payload and size:
        payload.seek(0)
        _copy(payload, stream, size)
    stream.flush()


def receive_line(stream: IO[bytes]) -> dict[str, Any]:
    """Raises EOFError if the other side has gone, and ValueError if it speaks nonsense."""
    line = stream.readline(LONGEST_LINE)
    if len(line) < LONGEST_LINE and not line.endswith(b"\n"):
        raise EOFError
    if not isinstance(message := json.loads(line, parse_float=_finite, parse_constant=str), dict):
        raise ValueError("it is no JSON object")
    return message


def receive_payload(stream: IO[bytes], message: dict[str, Any]) -> IO[bytes]:
    """In a file with no name, since it may be a project's whole history."""
    size = message.get("bytes", 0)
    if not isinstance(size, int) or not 0 <= size <= _LARGEST_PAYLOAD:
        raise ValueError("it announces an impossible number of bytes")
    _copy(stream, payload := new_payload(), size)
    payload.seek(0)
    return payload


def _finite(text: str) -> float | str:
    """Any other number would make our log and `--json` unreadable to most programs."""
    return number if math.isfinite(number := float(text)) else text


def new_payload() -> IO[bytes]:
    return tempfile.TemporaryFile()


def _copy(source: IO[bytes], target: IO[bytes], size: int) -> None:
    while size:
        if not (block := source.read(min(size, _BLOCK))):
            raise EOFError
        size -= target.write(block)
