"""A project whose tasks are shell scripts, for the tests of the queue."""

import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module

import psutil

from harness.workflows import dispatcher
from tests.support import eventually

DRIVER = """
driver = "sh"
mode = "autonomous"
sandbox = "off"
[drivers.sh]
command = ["sh"]
prompt = ["-c", "{prompt}"]
modes.autonomous = []
"""


class Queue:
    def __init__(self, human, home):
        self.human, self.home = human, home
        self.configure()

    def configure(self, text=""):
        (self.home / ".config/gz-ia").mkdir(parents=True, exist_ok=True)
        (self.home / ".config/gz-ia/config.toml").write_text(text + DRIVER)

    def task(self, name, then="true"):
        """Notes that it began, then waits while its gate exists."""
        return f"echo {name} >> ~/began; while test -e ~/{name}.gate; do sleep 0.05; done; {then}"

    def hold(self, *names):
        for name in names:
            (self.home / f"{name}.gate").touch()

    def release(self, *names):
        for name in names:
            (self.home / f"{name}.gate").unlink()

    @property
    def began(self):
        return (self.home / "began").read_text().split() if (self.home / "began").exists() else []

    def has_begun(self, count):
        eventually(lambda: len(self.began) >= count, lambda: f"{count} to begin: {self.sessions()}")
        return self.began

    def sessions(self, *filters):
        return {each["id"]: each for each in self.human.json("list", *filters)["sessions"]}

    def states(self, *filters):
        return {id: each["state"] for id, each in self.sessions(*filters).items()}

    def processes(self, module):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if module in process.cmdline() and process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found


def fork_instead_of_spawning(monkeypatch):
    """The queue's processes run the same code in a fork of this one, which spares each Python's start."""

    for module in ("cli.start_queued", "workflows.prompts", "tools.github", "tools.session"):
        import_module(f"harness.{module}")

    class Forked:
        def __init__(self, argv, *, env, pass_fds, **_):
            reading, writing = os.pipe()
            self._pid, self._code = os.fork(), None
            if self._pid:
                os.close(reading)
                self.stdin = open(writing, "wb")  # noqa: SIM115
                return
            try:
                os.setsid()
                for descriptor in map(int, os.listdir("/dev/fd")):
                    if descriptor > 2 and descriptor not in (reading, *pass_fds):
                        with suppress(OSError):  # not closed, or a new file would get an old object's number
                            os.dup2(0, descriptor)
                os.environ.clear()
                os.environ.update(env)
                sys.stdin, sys.stdout, sys.stderr = open(reading), sys.__stdout__, sys.__stderr__  # noqa: SIM115
                sys.modules[argv[3]].main()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)

        def poll(self):
            if self._code is None and os.waitpid(self._pid, os.WNOHANG)[0]:
                self._code = 0
            return self._code

        def wait(self):
            pass

    monkeypatch.setattr(dispatcher, "Popen", Forked)
