"""Snapshots of the main screens. After a deliberate change: pytest tests/harness/tui --snapshot-update"""

import os
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from harness.core.files import locked
from harness.review.get import get, preview_get
from harness.review.plan import GetOptions
from harness.sessions import approvals, schema
from harness.sessions.log import log_event
from harness.sessions.paths import run_lock
from harness.sessions.records import editing
from harness.tui import wording
from harness.tui.app import Dashboard
from harness.tui.dialogs import run_form
from tests.harness.tui.driving import User

pytestmark = pytest.mark.slow

REPORTS = os.environ["TEXTUAL_SNAPSHOT_TEMPDIR"]  # the plugin's, read before a test's environment is sealed
SMALL, LARGE = (80, 24), (200, 60)
CART = 'def total(items):\n    """In dollars."""\n    return sum(item.price for item in items)\n'


class Clock(datetime):
    """Moves only when it is told to."""

    time = None

    @classmethod
    def now(cls, tz=None):
        return cls.time


@pytest.fixture
def fixed(sessions, monkeypatch):
    """Nothing on screen may come from this machine: its time, its zone or what it has installed."""
    Clock.time = datetime(2030, 1, 1, 9, tzinfo=UTC)
    monkeypatch.setattr(schema, "datetime", Clock)
    monkeypatch.setattr(wording, "datetime", Clock)
    monkeypatch.setattr("harness.tui.status.FADE_AFTER", 3600)
    drivers = run_form.list_drivers
    monkeypatch.setattr(
        run_form,
        "list_drivers",
        lambda *a, **k: [d for d in drivers(*a, **k) if d.name in ("builtin", "shell")],
    )
    monkeypatch.setenv("GZ_IA_DRIVER", "builtin")
    monkeypatch.setenv("TEXTUAL_SNAPSHOT_TEMPDIR", REPORTS)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield sessions
    time.tzset()


@pytest.fixture
def busy(fixed):
    """A session in each main state. The worktrees are real; the runs are records, which keeps them still."""
    repo = fixed.repo
    fixed.checkout.commit("Add the cart", {"cart.py": CART})
    with ExitStack() as locks:

        def add(name, state, task, files, sandbox="repo", reason=None, **fields):
            Clock.time += timedelta(minutes=7)
            fixed.add(name, files, task, driver="shell")
            with editing(repo, name) as record:
                record.run = schema.Run(
                    n=1, started=schema.now(), interactive=False, sandbox=sandbox, reason=reason
                )
                for field, value in {
                    "state": state,
                    "driver": "claude",
                    "mode": "autonomous",
                    **fields,
                }.items():
                    setattr(record, field, value)
            if state in schema.LIVE_STATES:
                locks.enter_context(locked(run_lock(repo, name)))

        add("guide", "finished", "Write the guide", {"GUIDE.md": "# Guide\n"})
        get(repo, preview_get(repo, ["guide"], GetOptions()))
        add(
            "flaky",
            "failed",
            "Find the flaky test",
            {},
            reason="the model's API answered 429",
            mode="readonly",
        )
        add(
            "coupons",
            "running",
            "Add coupons",
            {"cart.py": CART + "\nCOUPONS = {}\n"},
            activity="Bash: pytest",
        )
        cents = {"cart.py": CART.replace("dollars", "cents").replace("price", "cents"), "NEWS.md": "Cents.\n"}
        add(
            "cents",
            "needs_approval",
            "Keep prices in cents, so that totals add up exactly",
            cents,
            sandbox="off",
            mode="supervised",
            last_message="The total is in cents now. The stored prices still need converting.",
            totals=schema.Totals(cost_usd=0.42),
        )
        asked = {"id": "a1b2c3", "tool": "Bash", "input": {"command": "python manage.py migrate"}}
        for stage, kind, data in (
            ("READ", "run.started", {"driver": "claude", "mode": "supervised"}),
            ("PENDING", "tool.started", {"id": "1", "tool": "Edit", "input": {"path": "cart.py"}}),
            ("PENDING", "tool.finished", {"id": "1", "tool": "Edit", "ok": True}),
            ("PENDING", "approval.requested", asked),
        ):
            Clock.time += timedelta(seconds=2.5)
            with editing(repo, "cents") as record:
                record.stage = stage
            log_event(repo, "cents", kind, **data)
        approvals.post(repo, approvals.Approval(session="cents", ts=schema.now(), **asked))
        yield fixed


def using(steps):
    async def run_before(pilot):
        user = User(pilot)
        await user.counted()
        await user.until(
            lambda: not (user.main_screen.detail.page.reading or user.main_screen.detail.side_page.reading)
        )
        await pilot.pause()
        await steps(user)

    return run_before


async def look(user):
    pass


async def review(user):
    await user.press("d")
    await user.sees("+    return sum(item.cents", "this is now your review")
    view = user.main_screen.detail.diff.view
    await user.until(lambda: view._colours[0], "colours")
    await user.press("end", "i")
    await user.asked("Note on")
    await user.type("Round here")
    await user.press("enter", *["vertical_line", "T"] * (user.app.size == LARGE))
    await user.sees("✎")


async def answer(user):
    await user.press("a")
    await user.asked("y allow")


async def fill_in(user):
    await user.press("n")
    await user.asked("Driver")
    await user.type("Speed up the search")
    await user.sees("--headless")


@pytest.mark.parametrize(
    ("steps", "size"),
    [(look, SMALL), (look, LARGE), (review, SMALL), (review, LARGE), (answer, SMALL), (answer, LARGE)],
    ids=lambda value: getattr(value, "__name__", None) or "{}x{}".format(*value),
)
def test_at_work(snap_compare, busy, steps, size):
    assert snap_compare(Dashboard(busy.repo), terminal_size=size, run_before=using(steps))


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "200x60"])
@pytest.mark.parametrize("steps", [look, fill_in])
def test_first_use(snap_compare, fixed, steps, size):
    assert snap_compare(Dashboard(fixed.repo), terminal_size=size, run_before=using(steps))
