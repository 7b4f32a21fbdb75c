"""A scratch repository, and the real `gz-ia` command to run in it."""

import io
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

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

    def edit(self, number, text, name="app.txt"):
        """Replace one line, counted from 1."""
        lines = self.read(name).splitlines()
        lines[number - 1] = text
        self.write(name, "".join(f"{line}\n" for line in lines))

    def line(self, number, name="app.txt"):
        return self.read(name).splitlines()[number - 1]

    def script(self, name, body):
        self.write(name, f"#!/bin/sh\n{body}\n").chmod(0o755)

    def configure(self, text):
        """Write the team's file, and trust it."""
        self.write(".harness/config.toml", text)
        self.gz("trust", "--yes")

    def files(self):
        """Every file's bytes and executable bit, or a link's target."""
        found = {}
        for folder, folders, names in os.walk(self.path):
            folders[:] = [name for name in folders if name not in (".git", ".harness")]
            for path in (Path(folder, name) for name in (*names, *folders) if name != ".git"):
                name = str(path.relative_to(self.path))
                if path.is_symlink():
                    found[name] = os.readlink(path)
                elif path.is_file():
                    found[name] = (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        return found

    def everything(self):
        """All that a command which touches nothing must leave as it is."""
        return self.head, self.git("branch", "--show-current"), self.git("ls-files", "--stage"), self.files()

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
        result = self._run([str(arg) for arg in args], env or {}, stdin)
        assert "Traceback" not in result.stderr, result.stderr
        assert code in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}{result.stderr}"
        return result

    def _run(self, args, env, stdin):
        options = {"cwd": self.path, "env": {**os.environ, **env}, "capture_output": True, "text": True}
        return subprocess.run([GZ_IA, *args], input=stdin, **options)

    def json(self, *args, **options):
        at = args.index("--") if "--" in args else len(args)
        return json.loads(self.gz(*args[:at], "--json", *args[at:], **options).stdout)

    def error(self, *args, code=1, **options):
        return self.json(*args, code=code, **options)["error"]

    def session(self, name, *args):
        """Create a session that has never run, and return its worktree."""
        made = self.json("session", "new", "--name", name, "--driver", "shell", "--no-start", *args)
        return type(self)(made["path"])

    def get(self, *args, code=0):
        return self.json("session", "get", *args, "--yes", code=code)

    def changed(self, name, *args):
        """The session's changed files, asked in a way that is no review."""
        found = self.json("session", "diff", name, "--stat", *args)["files"]
        return {file["path"]: file["status"] for file in found}

    def state(self, name):
        return self.json("session", "show", name)["state"]

    def events(self, name, type=None):
        lines = (self.path / ".git/harness" / f"{name}.events.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if type in (None, event["type"])]


class InProcess(Checkout):
    """Runs the same commands without starting Python again. Not for those that start an agent."""

    def as_process(self):
        return Checkout(self.path)

    def _run(self, args, env, stdin):
        from harness.cli.main import run

        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in "12")
        with chdir(self.path), patch.dict(os.environ, env), redirect_stdout(out), redirect_stderr(err):
            code = run(args)
        return subprocess.CompletedProcess(
            args, code, *(os.fsdecode(s.buffer.getvalue()) for s in (out, err))
        )


def make_repository(path, kind=Checkout):
    path.mkdir(parents=True)
    checkout = kind(path)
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
