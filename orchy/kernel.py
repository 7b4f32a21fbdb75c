"""The kernel starts plugins in order, holds what they register, and stops them in reverse."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from importlib.metadata import entry_points
from typing import Any, Self

from orchy.bus import EventBus, Handler
from orchy.dispatch import Approver, Policy, Registry, Verdict
from orchy.threads import awaited
from orchy.tools import Result, Tool


class Plugin:
    """Adds tools and subscribers to a kernel. Either method may be async."""

    order = 100
    """Lower numbers start earlier and stop later. Plugins with the same number go by name."""

    def start(self, kernel: "Kernel") -> Awaitable[None] | None:
        return None

    def stop(self) -> Awaitable[None] | None:
        return None


def _ask_about_writes(tool: Tool) -> Verdict:
    return "allow" if tool.access == "read" else "ask"


class Kernel:
    """Use it as `async with kernel:`, which starts and stops the plugins.

    `policy(tool)` says "allow", "ask" or "deny"; a denied tool is not even listed. To ask, the kernel
    awaits `approve(tool, shown)`, and refuses the call if there is no such function. `context` is
    whatever the host wants its plugins to know. A DEAD tool rests for `cool_down` seconds.
    """

    def __init__(
        self,
        *,
        policy: Policy = _ask_about_writes,
        approve: Approver | None = None,
        bus: EventBus | None = None,
        context: Mapping[str, Any] | None = None,
        cool_down: float = 30,
    ) -> None:
        self.bus = bus or EventBus()
        self.context = context or {}
        self.problems: dict[str, str] = {}
        """Why each plugin that failed did so, by its name."""
        self._registry = Registry(self.bus, policy, approve, cool_down)
        self._plugins: dict[str, Plugin] = {}
        self._running = AsyncExitStack()
        self._owner = self._running
        """Undoes each registration when its owner stops: the plugin that is starting, or else the kernel."""

    def add(self, name: str, plugin: Plugin) -> None:
        """Add a plugin, before the kernel starts."""
        if not isinstance(plugin, Plugin) or not isinstance(plugin.order, int):
            raise TypeError("it is not an orchy.Plugin with a whole number as its order")
        if name in self._plugins:
            raise ValueError(f"there is already a plugin named {name}")
        self._plugins[name] = plugin

    def load(self, group: str) -> None:
        """Add the `Plugin` subclass that each entry point of the group names."""
        for entry in entry_points(group=group):
            with self._reporting(entry.name, "load"):
                # Two packages may well choose the same name, and neither should displace the other.
                self.add(entry.value if entry.name in self._plugins else entry.name, entry.load()())

    def register(self, *tools: Tool) -> None:
        for tool in tools:
            self._registry.add(tool)
            self._owner.callback(self._registry.remove, tool.name)

    def subscribe(self, pattern: str, handler: Handler) -> None:
        """Subscribe to the bus until the plugin stops."""
        self._owner.callback(self.bus.subscribe(pattern, handler))

    @property
    def tools(self) -> list[Tool]:
        """The tools that the policy does not deny, in the order of registration."""
        return self._registry.offered()

    async def call(self, name: str, arguments: Any) -> Result:
        """Call a tool. Every failure is in the result; only cancellation is raised."""
        return await self._registry.call(name, arguments)

    async def __aenter__(self) -> Self:
        try:
            for name, plugin in sorted(self._plugins.items(), key=lambda item: (item[1].order, item[0])):
                with self._reporting(name, "start"):
                    await self._start(name, plugin)
        except BaseException:
            await self._running.aclose()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._running.aclose()

    async def _start(self, name: str, plugin: Plugin) -> None:
        try:
            async with AsyncExitStack() as self._owner:
                await awaited(plugin.start(self))
                self._running.push_async_exit(self._owner.pop_all())
        finally:
            self._owner = self._running
        self._running.push_async_callback(self._stop, name, plugin.stop)

    async def _stop(self, name: str, stop: Callable[[], object]) -> None:
        with self._reporting(name, "stop"):
            await awaited(stop())

    @contextmanager
    def _reporting(self, name: str, step: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.problems[name] = f"plugin {name} failed to {step}: {type(error).__name__}: {error}"
            self.bus.publish("plugin.failed", {"plugin": name, "message": self.problems[name]})
