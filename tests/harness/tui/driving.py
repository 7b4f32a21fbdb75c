"""Use the dashboard as a person does: press keys, and read the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from harness.runs.spec import RunOptions
from harness.tui.app import Dashboard
from harness.tui.dialogs.base import Dialog
from harness.workflows.start import prepare_new
from tests.support import Checkout


class Sessions:
    def __init__(self, runs):
        self.runs, self.repo, self.checkout = runs, runs.repo, runs.checkout
        self.record = runs.record

    def add(self, name="s", files=None, task=None, driver="scripted"):
        """A session that has never run, with these files in its worktree."""
        prepare_new(self.repo, RunOptions(driver=driver, prompt=task), name=name, start=False)
        worktree = self.runs.worktree(name)
        for path, content in (files or {}).items():
            worktree.write(path, content)
        return worktree

    def configure(self, home, text):
        Checkout(home).write(".config/gz-ia/config.toml", text)

    @asynccontextmanager
    async def dashboard(self, size=(100, 30)):
        app = Dashboard(self.repo)
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(pilot)
            await user.counted()
            yield user


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.main_screen = pilot, pilot.app, pilot.app.main_screen

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def dialog(self):
        return self.app.screen if isinstance(self.app.screen, Dialog) else None

    def row(self, name):
        region = self.main_screen.table.region
        return next((line for line in self.lines[region.y : region.bottom] if name in line), "")

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline, f"timed out waiting for {what}:\n{self.screen}"
            await asyncio.sleep(0.05)
        return result

    async def sees(self, *texts):
        await self.until(lambda: all(text in screen for screen in [self.screen] for text in texts), texts)

    async def counted(self):
        await self.until(self.main_screen.loaded.is_set, "the poller")
        counter, rows = self.main_screen.poller.counter, lambda: self.main_screen.table.rows
        await self.until(
            lambda: (
                counter.branch
                and counter.branch in self.lines[0]
                and all(row.session.snapshot or row.session.warnings or not row.present for row in rows())
            ),
            "git",
        )

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def asked(self, *texts):
        """Wait for a dialog that shows all of `texts` and is ready for an answer."""
        await self.until(
            lambda: (
                self.dialog
                and self.dialog.accepts_keys
                and getattr(self.dialog, "ready", True)
                and all(text in self.screen for text in texts)
            ),
            f"a dialog with {texts}",
        )

    async def answer(self, text, key):
        await self.asked(text)
        await self.press(key)

    async def fill(self, field, text):
        self.dialog.inputs[field].focus()
        await self.pilot.pause()
        await self.type(text)

    async def click(self, text, **options):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y), **options)
