"""One session of a real agent, seen through the `gz-ia` command."""

import contextlib
import json
import time

from tests.support import Checkout, eventually

NAME = "job"
PATIENCE = 120  # seconds; only ends a test that is broken
ENDED = ("finished", "failed", "stopped", "lost")
LONG_PROMPT = "@-" + "".join(f'line {number} says "héllo" $HOME \\n\n' for number in range(6500)) + "the end"


def press_until(terminal, keys, condition):
    """A dialog ignores keys for a moment after it appears, and gives no sign of when that is over."""
    for _ in range(8):
        time.sleep(0.7)
        terminal.press(*keys)
        with contextlib.suppress(AssertionError):
            return eventually(condition, seconds=15)  # long, or a second press might answer the next dialog
    raise AssertionError(f"{keys} had no effect on this screen:\n{terminal.screen}")


class Session:
    def __init__(self, repo, agent, name=NAME):
        self.repo, self.agent, self.name = repo, agent, name
        self.worktree = Checkout(repo / ".harness/worktrees" / name)
        self.terminal = None
        self._answered = set()

    def new_command(self, mode, *args, driver=None):
        driver, model = driver or self.agent.name, self.agent.model
        return [
            "session",
            "new",
            "--name",
            self.name,
            "--driver",
            driver,
            "--model",
            model,
            "--mode",
            mode,
            *args,
        ]

    def new(self, mode, *args, driver=None, **options):
        return self.repo.json(*self.new_command(mode, *args, driver=driver), **options)

    def do(self, command, *args, **options):
        return self.repo.json("session", command, self.name, *args, **options)

    def data(self, type):
        return [event["data"] for event in self._events() if event["type"] == type]

    def changed(self):
        return sorted(file["path"] for file in self.do("diff")["files"])

    def reach(self, state):
        """Wait for a state. This reads the record, since starting `gz-ia` over and over is slow."""
        record = self.repo / ".git/harness" / f"{self.name}.json"

        def settled():
            found = json.loads(record.read_text())["state"] if record.exists() else None
            return found if found in (state, *ENDED) else None

        assert self.until(settled) == state, self.story()

    def until(self, condition):
        return eventually(condition, lambda: f"what should follow this:\n{self.story()}", seconds=PATIENCE)

    def question(self):
        """The next request in the inbox."""
        self.until(lambda: self.data("approval.requested")[len(self._answered) :] or self._is_over())
        approvals = self.repo.json("approval", "list")["approvals"]
        assert len(approvals) == 1, self.story()
        self._answered.add(approvals[0]["id"])
        return approvals[0]

    def answer(self, about, decision, *args):
        question = self.question()
        assert about in json.dumps([question["tool"], question["input"]])
        assert question["answerable"]
        self.repo.gz("approval", decision, question["id"], *args)

    def story(self):
        events = [f"{event['type']} {event['data']}"[:400] for event in self._events()]
        return "\n".join([*events, self.terminal.screen if self.terminal else ""])

    def _is_over(self):
        return 0 < len(self.data("run.started")) == len(self.data("run.finished"))

    def _events(self):
        try:
            return self.repo.events(self.name)
        except (FileNotFoundError, json.JSONDecodeError):  # not made yet, or in the middle of a line
            return []
