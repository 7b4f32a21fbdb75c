"""The kernel that agents and humans get: the installed plugins, under a mode."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Any

from harness import __version__
from harness.core.model import Mode
from harness.core.this_release import keep_this_release
from harness.tools.scope import Scope
from orchy import Decision, EventBus, Kernel, Tool, serve_streams
from orchy.dispatch import Approver, Verdict

if TYPE_CHECKING:
    from harness.runs.tool_host import RunHost, Serve

PLUGINS = "gz_ia.plugins"
SERVER_NAME = "gz-ia"

_WRITES: dict[Mode, Verdict] = {"readonly": "deny", "supervised": "ask", "autonomous": "allow"}


def make_kernel(
    scope: Scope,
    approve: Approver | None = None,
    bus: EventBus | None = None,
    denied: Callable[[Tool], bool] = lambda tool: False,
    live_mode: Callable[[], Mode] | None = None,
) -> Kernel:
    """A tool that a rule has `denied` goes to `approve`, which logs that and tells the agent why.

    `live_mode` is for a run, whose mode the human can switch.
    """

    def policy(tool: Tool) -> Verdict:
        verdict = "allow" if tool.access == "read" else _WRITES[live_mode() if live_mode else scope.mode]
        return "ask" if verdict == "allow" and denied(tool) else verdict

    return Kernel(policy=policy, approve=approve, bus=bus, context=scope.context())


@asynccontextmanager
async def with_plugins(kernel: Kernel) -> AsyncIterator[Kernel]:
    async with AsyncExitStack() as running:
        with redirect_stdout(sys.stderr):  # stdout may be promised to JSON
            kernel.load(PLUGINS)
            await running.enter_async_context(kernel)
        yield kernel


@asynccontextmanager
async def serve_run(host: "RunHost") -> AsyncIterator["Serve"]:
    """One kernel for the whole run, so that all of the agent's connections share its circuit breakers."""
    from drivers import Call
    from harness.sessions.paths import worktree_path
    from harness.sessions.records import load
    from harness.tools.github import PROPOSE_COMMENT
    from harness.workflows.proposed_comments import COMMENT

    def denied(tool: Tool) -> bool:
        return host.denies(Call(mcp_tool=tool.name))

    async def approve(tool: Tool, shown: dict[str, Any]) -> Decision:
        action = COMMENT if tool.name == PROPOSE_COMMENT else None
        human_only = (action or tool.always_ask) and not denied(tool)
        call = None if human_only else Call(tool=tool.name, mcp_tool=tool.name)
        answer = await host.ask(tool.name, shown, action=action, call=call)
        return Decision(answer.allowed, answer.reason, answer.result)

    keep_this_release()  # the tools import their use cases when first called
    record = load(host.repo, host.session)
    scope = Scope(worktree_path(host.repo, record), host.mode, host.repo, host.session)
    kernel = make_kernel(scope, approve, host.bus, denied, lambda: host.mode)
    kernel.subscribe("plugin.failed", lambda _, data: host.bus.publish("note", {"message": data["message"]}))
    if record.run and record.run.toolkits:
        from harness.tools.toolkit_programs import add_toolkit_programs

        add_toolkit_programs(kernel, host, record)
    async with with_plugins(kernel):
        host.tool_names.update(tool.name for tool in kernel.tools)
        yield partial(serve_streams, kernel, name=SERVER_NAME, version=__version__)
