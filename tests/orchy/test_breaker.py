import asyncio
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from orchy import Kernel, ToolError, breaker, tool


class Order(BaseModel):
    do: str


@pytest.fixture
def rig(monkeypatch):
    rig = SimpleNamespace(now=0, ran=0, changes=[], kernel=Kernel(cool_down=30))
    monkeypatch.setattr(breaker, "time", SimpleNamespace(monotonic=lambda: rig.now))

    async def obey(order: Order) -> Order:
        """Does as it is told."""
        rig.ran += 1
        if order.do == "crash":
            raise OSError("the disk is gone")
        if order.do == "miss":
            raise ToolError("not_found", "no such thing")
        if order.do == "hang":
            await asyncio.Event().wait()
        return order

    def do(*orders, name="flaky"):
        results = [asyncio.run(rig.kernel.call(name, {"do": order})) for order in orders]
        return results[-1]

    rig.kernel.register(tool("read", name="flaky")(obey), tool("read", name="other")(obey))
    rig.kernel.subscribe("tool.health", lambda _, data: rig.changes.append(data["state"]))
    rig.do = do
    return rig


def test_three_failures_in_a_row_kill_a_tool_and_no_other(rig):
    rig.do("crash", "crash", "work", "crash", "crash", "crash")
    assert rig.changes == ["DEGRADED", "HEALTHY", "DEGRADED", "DEAD"]
    rig.now = 10
    refused = rig.do("work")
    assert (refused.error.kind, rig.ran) == ("unavailable", 6)
    assert "retry in 20 s" in refused.text and "the disk is gone" in refused.text
    assert rig.do("work", name="other").data


def test_a_trial_call_heals_it_or_starts_another_rest(rig):
    rig.do("crash", "crash", "crash")
    rig.now = 30
    assert rig.do("crash").error.kind == "failed"
    assert "retry in 30 s" in rig.do("work").text
    rig.now = 60
    assert rig.do("work").data
    assert rig.changes == ["DEGRADED", "DEAD", "HEALTHY"]


def test_the_callers_mistakes_neither_count_nor_heal(rig):
    rig.do("miss", "miss", "miss", 5, 5, 5)
    assert rig.changes == []
    rig.do("crash", "miss", "crash", 5, "crash")
    assert rig.changes == ["DEGRADED", "DEAD"]


def test_there_is_one_trial_at_a_time_and_a_cancelled_one_frees_its_place(rig):
    rig.do("crash", "crash", "crash")
    rig.now = 30

    async def overlap():
        trial = asyncio.create_task(rig.kernel.call("flaky", {"do": "hang"}))
        await asyncio.sleep(0)
        second = await rig.kernel.call("flaky", {"do": "work"})
        trial.cancel()
        await asyncio.wait([trial])
        return second, trial.cancelled()

    second, cancelled = asyncio.run(overlap())
    assert (second.error.kind, cancelled) == ("unavailable", True)
    assert rig.do("work").data
