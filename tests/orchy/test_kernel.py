import asyncio
import threading
from datetime import date

import pytest
from pydantic import BaseModel, ConfigDict

import orchy
from orchy import Decision, Kernel, Plugin, ToolError, tool


class Text(BaseModel):
    text: str


@tool("read")
def echo(given: Text) -> Text:
    """Say it back."""
    return given


def writer(calls, **options):
    @tool("write", **options)
    async def save(given: Text) -> Text:
        """Keep it."""
        calls.append(given.text)
        return given

    return save


def call(kernel, name, **arguments):
    return asyncio.run(kernel.call(name, arguments))


def kernel_with(*tools, **options):
    kernel = Kernel(**options)
    kernel.register(*tools)
    return kernel


def test_every_public_name_exists():
    assert [name for name in orchy.__all__ if not hasattr(orchy, name)] == []


class Recording(Plugin):
    def __init__(self, log, name, order=100, tools=(), fails=None):
        self.log, self.name, self.order, self.tools, self.fails = log, name, order, tools, fails

    async def start(self, kernel):
        kernel.subscribe("ping", lambda *_: self.log.append(f"{self.name} heard"))
        kernel.register(*self.tools)
        self._step("start")

    def stop(self):
        self._step("stop")

    def _step(self, step):
        if self.fails == step:
            raise SystemExit("broken")
        self.log.append(f"{self.name} {step}")


def live(kernel, *plugins):
    """Start and stop the kernel, and return the tools that it had meanwhile."""

    async def run():
        async with kernel:
            kernel.bus.publish("ping")
            return [tool.name for tool in kernel.tools]

    for plugin in plugins:
        kernel.add(plugin.name, plugin)
    return asyncio.run(run())


def test_plugins_start_in_order_and_stop_in_reverse():
    log, kernel = [], Kernel()
    live(kernel, Recording(log, "b"), Recording(log, "a"), Recording(log, "z", order=1))
    kernel.bus.publish("ping")
    assert ", ".join(log) == "z start, a start, b start, z heard, a heard, b heard, b stop, a stop, z stop"


def test_a_plugin_that_fails_is_reported_and_leaves_nothing_behind():
    log, reported, kernel = [], [], Kernel()
    kernel.subscribe("plugin.failed", lambda _, data: reported.append(data["plugin"]))
    offered = live(
        kernel,
        Recording(log, "a", tools=[echo]),
        Recording(log, "b", tools=[writer([])], fails="start"),
        Recording(log, "c", tools=[echo]),
        Recording(log, "d", fails="stop"),
    )
    assert offered == ["echo"]
    assert log == ["a start", "d start", "a heard", "d heard", "a stop"]
    assert reported == ["b", "c", "d"]
    assert "already a tool named echo" in kernel.problems["c"]


def test_the_definition_derives_from_the_function():
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    hints = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
    assert echo.definition == {
        "name": "echo",
        "description": "Say it back.",
        "inputSchema": schema,
        "outputSchema": schema,
        "annotations": hints,
    }
    changed = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False}
    assert writer([]).definition["annotations"] == hints | changed


def test_a_function_that_cannot_be_a_tool_is_refused_at_once():
    def untyped(given):
        """Has no models."""

    def silent(given: Text) -> Text: ...

    with pytest.raises(TypeError, match="pydantic model"):
        tool("read")(untyped)
    with pytest.raises(TypeError, match="docstring"):
        tool("read")(silent)
    with pytest.raises(TypeError, match="mark the tool"):
        tool(silent)
    with pytest.raises(ValueError, match="cannot name a tool"):
        tool("read", name="a.b")(silent)


def test_arguments_and_results_are_validated():
    class Day(BaseModel):
        model_config = ConfigDict(strict=True)
        day: date

    @tool("read")
    def liar(given: Day) -> Text:
        """Breaks its promise."""
        return {"text": given.day}

    kernel = kernel_with(echo, liar)
    assert call(kernel, "echo", text="hi").data == {"text": "hi"}
    assert call(kernel, "echo", text=5).text.startswith("error (invalid_input): text: ")
    assert call(kernel, "liar", day="2026-03-04").error.kind == "failed"
    assert call(kernel, "eco").text.endswith("hint: tools: echo, liar")


@pytest.mark.parametrize(
    ("verdict", "always_ask", "answer", "asks", "failure"),
    [
        ("allow", False, False, False, None),
        ("allow", True, False, True, "denied"),
        ("ask", False, True, True, None),
        ("ask", False, False, True, "denied"),
        ("ask", False, OSError("no inbox"), True, "approval_required"),
        ("deny", True, True, False, "forbidden"),
        ("nonsense", False, True, False, "forbidden"),
    ],
)
def test_a_write_runs_only_when_policy_and_human_agree(verdict, always_ask, answer, asks, failure):
    calls, asked = [], []

    async def approve(tool, shown):
        asked.append((tool.name, shown))
        if isinstance(answer, Exception):
            raise answer
        return Decision(answer, "my reason")

    kernel = kernel_with(writer(calls, always_ask=always_ask), policy=lambda _: verdict, approve=approve)
    result = call(kernel, "save", text="x")
    assert (result.error and result.error.kind) == failure
    assert calls == ([] if failure else ["x"])
    assert asked == ([("save", {"text": "x"})] if asks else [])
    assert bool(kernel.tools) == (failure != "forbidden")
    assert ("my reason" in result.text) == (failure == "denied")
    assert "the human" not in result.text  # the approver may be a rule, or the end of the run


def test_by_default_a_write_is_refused_for_want_of_a_human():
    calls = []
    assert call(kernel_with(writer(calls)), "save", text="x").error.kind == "approval_required"
    assert calls == []


def test_no_human_is_asked_about_a_call_that_cannot_work():
    def preview(given):
        raise ToolError("not_found", "no such place")

    async def approve(tool, shown):
        pytest.fail("asked")

    kernel = kernel_with(writer([], preview=preview), approve=approve)
    assert call(kernel, "save").error.kind == "invalid_input"
    assert call(kernel, "save", text="x").error.kind == "not_found"


def test_the_wait_for_a_human_is_no_part_of_the_time_limit():
    async def approve(tool, shown):
        await asyncio.sleep(0.1)
        return Decision(True)

    assert call(kernel_with(writer([], timeout=0.02), approve=approve), "save", text="x").data == {
        "text": "x"
    }


def test_a_time_limit_ends_the_wait_for_plain_and_async_tools():
    release = threading.Event()

    @tool("read", timeout=0.01)
    def stuck(given: Text) -> Text:
        """Blocks."""
        release.wait()

    @tool("read", timeout=0.01)
    async def asleep(given: Text) -> Text:
        """Waits."""
        await asyncio.Event().wait()

    kernel = kernel_with(stuck, asleep)
    assert [call(kernel, name, text="").error.kind for name in ("stuck", "asleep")] == ["timeout", "timeout"]
    release.set()


@pytest.mark.parametrize("error", [ValueError(), SystemExit(), StopIteration(), asyncio.CancelledError()])
def test_whatever_a_tool_raises_becomes_a_result(error):
    @tool("read")
    def broken(given: Text) -> Text:
        """Fails."""
        raise error

    assert call(kernel_with(broken), "broken", text="").error.kind == "failed"
