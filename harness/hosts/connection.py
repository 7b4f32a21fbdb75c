"""Talk to the gz-ia in a place, through its back end's command. Nothing here waits without a limit."""

import math
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, TypeVar, get_args

from pydantic import TypeAdapter, ValidationError

from harness import __version__
from harness.core.error_kinds import ErrorKind
from harness.core.errors import HarnessError, InputError
from harness.core.model import Model
from harness.core.secrets import mask
from harness.core.text import one_line, printable
from harness.hosts import wire
from harness.hosts.host import Host
from harness.worktrees.shell import Progress, silent

_START_SECONDS = 45.0
_SILENT_SECONDS = 15.0
_MOST_LINES_BEFORE_GREETING = 200  # a login script may print some

T = TypeVar("T")


class _Greeting(Model):
    protocol: int
    version: str


class _Refusal(Model):
    kind: str
    message: str
    hints: list[str]
    usage: bool


class Connection:
    def __init__(self, host: Host, place: str, project: str) -> None:
        self.host, self.place = host, place
        self._awaits_answer = False
        self._errors, self.received = wire.new_payload(), wire.new_payload()
        argv = host.backend.command(place, [host.settings.program, "host", "serve", project])
        # Not pipes, which have no time limit, and which ssh's shared connection may hold open.
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                argv,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
                cwd="/",
                start_new_session=True,
            )
        self._stream: Any = self._socket.makefile("rwb")
        try:
            with self._talking(_START_SECONDS, greeted=False):
                greeting = self._greeting()
            self.version = one_line(printable(greeting.version), 40)
            if greeting.protocol != wire.PROTOCOL:
                raise self._other_version()
        except BaseException:
            self.close()
            raise

    def require_same_version(self) -> None:
        """For whatever starts work. A run that is live is followed as long as the protocol allows."""
        if self.version != __version__:
            raise self._other_version()

    def ask(
        self,
        request: str,
        answer: type[T] | Any = Any,
        payload: IO[bytes] | None = None,
        progress: Progress = silent,
        at_most: float = math.inf,
        **arguments: Any,
    ) -> T:
        """The result, checked against the type `answer`. Any bytes that came with it are in `received`.

        `at_most` ends, after so many seconds, a request that shows signs of life and never an answer.
        """
        deadline = time.monotonic() + at_most
        if self._awaits_answer:  # what comes next would be the rest of an answer about another session
            raise self._unreachable("its last answer was not understood")
        with self._talking(_SILENT_SECONDS):
            self._awaits_answer = True
            wire.send(self._stream, {"request": request, "arguments": arguments}, payload)
            while not {"result", "error"} & (reply := wire.receive_line(self._stream)).keys():
                if time.monotonic() > deadline:
                    raise self._unreachable(f"it has not answered within {at_most:g} s")
                if "progress" in reply:
                    progress(printable(mask(str(reply["progress"]))))
            self.received.close()
            self.received = wire.receive_payload(self._stream, reply)
            self._awaits_answer = False
            if "error" in reply:
                raise self._refusal(_Refusal.model_validate(reply["error"]))
            result: T = TypeAdapter(answer).validate_python(mask(reply["result"]))
            return result

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(OSError):
            self._stream.close()
        self._process.kill()
        self._process.wait()
        for each in (self._socket, self._errors, self.received):
            each.close()

    def _greeting(self) -> _Greeting:
        for _ in range(_MOST_LINES_BEFORE_GREETING):
            if not (line := self._stream.readline(1 << 16)):
                raise EOFError
            if wire.GREETING + b"{" in line:
                return _Greeting.model_validate_json(line.partition(wire.GREETING)[2])
        raise ValueError("it prints something else than gz-ia would")

    @contextmanager
    def _talking(self, seconds: float, *, greeted: bool = True) -> Iterator[None]:
        self._socket.settimeout(seconds)
        try:
            yield
        except TimeoutError:
            raise self._unreachable(f"it was silent for {seconds:g} s") from None
        except (EOFError, ConnectionError):
            raise self._ended(greeted) from None
        except (ValueError, RecursionError) as error:
            problem = error.errors()[0] if isinstance(error, ValidationError) else None
            why = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" if problem else str(error)
            message = f"the answer of host {self.host.name} makes no sense: {one_line(printable(why), 200)}"
            raise HarnessError("host", message, self._check_hint) from None

    def _ended(self, greeted: bool) -> HarnessError:
        code = None
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(2)
        self._errors.seek(0)
        said = printable(mask(self._errors.read(1 << 16).decode(errors="replace"))).strip()
        name, program = self.host.name, self.host.settings.program
        if not greeted and code == 2:  # it knows no such command
            self.version = "an older one"
            return self._other_version()
        if not greeted and (code in (126, 127) or "executable file not found" in said):
            return HarnessError(
                "host_version",
                f"host {name} cannot run {program}: {one_line(said, 200)}",
                f'install gz-ia {__version__} there, or say where it is in [hosts.{name}]: program = "/path"',
            )
        error = self._unreachable(one_line(said[-300:], 300) or "the connection was closed")
        if self.host.settings.ssh and code:
            from harness.hosts.ssh import explain, failure

            if not greeted and code == 255 and (refusal := failure(name, said, code)).kind == "host":
                return refusal
            error.hints[:0] = explain(said, code)
        return error

    def _unreachable(self, why: str) -> HarnessError:
        return HarnessError("unreachable", f"host {self.host.name} does not answer: {why}", self._check_hint)

    def _other_version(self) -> HarnessError:
        theirs = "another build" if self.version == __version__ else self.version
        return HarnessError(
            "host_version",
            f"this is gz-ia {__version__}, and host {self.host.name} has {theirs}",
            "install the same version on both" if self.host.settings.ssh else "build the image again",
        )

    def _refusal(self, refusal: _Refusal) -> HarnessError:
        known = refusal.kind in get_args(ErrorKind) and refusal.kind != "unreachable"
        kind: Any = refusal.kind if known else "host"
        message, *hints = (printable(mask(text)) for text in (refusal.message, *refusal.hints[:8]))
        return (InputError if refusal.usage else HarnessError)(
            kind, f"on {self.host.name}: {message}", *hints
        )

    @property
    def _check_hint(self) -> str:
        return f"see what is wrong: gz-ia host check {self.host.name}"


def connect(host: Host, place: str, project: str) -> closing[Connection]:
    return closing(Connection(host, place, project))
