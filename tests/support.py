"""A scratch repository, and the real `gz-ia` command to run in it."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

GZ_IA = str(Path(sys.executable).with_name("gz-ia"))


def eventually(condition, what="the condition", seconds=60):
    """Wait until `condition()` is truthy and return it. The limit only ends a test that is broken."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return result


class Checkout:
    """A human's checkout, or a session's worktree."""

    def __init__(self, path):
        self.path = Path(path)

    def __truediv__(self, name):
        return self.path / name

    def git(self, *args, check=True):
        result = subprocess.run(["git", *map(str, args)], cwd=self.path, capture_output=True, text=True)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result.stdout.rstrip("\n")

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, message="change", files=None):
        """Commit the given files, or else everything."""
        for name, content in (files or {}).items():
            self.write(name, content)
        self.git("add", "-A", "--", *(files or ()))
        self.git("commit", "-q", "-m", message, "--", *(files or ()))
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def status(self):
        return self.git("status", "--porcelain", "-uall")

    def gz(self, *args, code=0, env=None, stdin=""):
        """Run gz-ia without a terminal, and check its exit code unless that is None."""
        result = subprocess.run(
            [GZ_IA, *map(str, args)],
            cwd=self.path,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert code in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}{result.stderr}"
        return result

    def json(self, *args, **options):
        at = args.index("--") if "--" in args else len(args)
        return json.loads(self.gz(*args[:at], "--json", *args[at:], **options).stdout)

    def error(self, *args, code=1, **options):
        return self.json(*args, code=code, **options)["error"]

    def session(self, name, *args):
        """Create a session that has never run, and return its worktree."""
        made = self.json("session", "new", "--name", name, "--driver", "shell", "--no-start", *args)
        return Checkout(made["path"])

    def state(self, name):
        return self.json("session", "show", name)["state"]

    def events(self, name, type=None):
        lines = (self.path / ".git/harness" / f"{name}.events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if type in (None, event["type"])]


def make_repository(path):
    path.mkdir(parents=True)
    checkout = Checkout(path)
    checkout.git("init", "-q", "-b", "main")
    lines = "".join(f"line {number}\n" for number in range(1, 21))
    checkout.commit("Start", {"README.md": "# demo\n", "app.txt": lines, ".gitignore": ".env\nbuild/\n"})
    return checkout


class Terminal:
    """A real terminal: one pane in a tmux server of the test's own."""

    def __init__(self, socket):
        self.socket = str(socket)

    def tmux(self, *args):
        argv = ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *map(str, args)]
        return subprocess.run(argv, capture_output=True, text=True).stdout

    def start(self, cwd, *argv, size=(120, 40)):
        """Run a command. The screen shows `[exit N]` once it has ended."""
        script = f'trap : INT; {shlex.join(map(str, argv))}; echo "[exit $?]"; exec cat'
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", cwd, "sh", "-c", script)

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def expect(self, text):
        eventually(lambda: text in self.screen, lambda: f"{text!r} on this screen:\n{self.screen}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def close(self):
        self.tmux("kill-server")
