"""`drivers` and `orchy` stand alone, and keep what they have released."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# Each released name, with its public attributes and parameters. Add to this; never take from it.
RELEASED = {
    "drivers.MODES": "",
    "drivers.Decision": "allowed reason",
    "drivers.Driver": "check install_hint modes name needs_prompt oldest plain_output plan program "
    "sandbox_modes translator verified version",
    "drivers.Hook": "events request",
    "drivers.Insertion": "path text",
    "drivers.Intent": "args checkout conversation env git_dirs hook interactive mcp memory mode model "
    "private_dir prompt sandboxed session worktree",
    "drivers.Launch": "argv env files handshake insertions stdin",
    "drivers.Mode": "",
    "drivers.Request": "input tool",
    "drivers.Translator": "failure hook intent line poll reply typed",
    "drivers.Unsupported": "hints message",
    "drivers.events": "",
    "drivers.events.Ready": "",
    "drivers.events.Conversation": "id",
    "drivers.events.Message": "role text",
    "drivers.events.ToolStarted": "id input mutates tool writes",
    "drivers.events.ToolFinished": "id ok output tool",
    "drivers.events.Asking": "input tool",
    "drivers.events.Answered": "allowed",
    "drivers.events.TurnStarted": "",
    "drivers.events.TurnFinished": "",
    "drivers.events.Usage": "cost_usd input_tokens output_tokens",
    "drivers.events.Note": "text",
    "drivers.events.Event": "",
    "orchy.Decision": "allowed reason result",
    "orchy.EventBus": "on_error publish subscribe",
    "orchy.Kernel": "add approve bus call context cool_down load policy register subscribe tools",
    "orchy.Plugin": "order start stop",
    "orchy.Result": "data error text",
    "orchy.Tool": "access always_ask definition description destructive function idempotent input "
    "name open_world output preview timeout",
    "orchy.ToolError": "fault hints kind message",
    "orchy.serve_stdio": "group kernel name version",
    "orchy.serve_streams": "kernel name reader version writer",
    "orchy.tool": "access always_ask destructive idempotent name open_world preview timeout",
}


@pytest.mark.parametrize("package", ["drivers", "orchy"])
def test_it_names_no_module_of_the_application(package):
    """import-linter cannot see a name in a string, such as `-m harness.agent.main`."""
    ours = "|".join(path.stem for path in (ROOT / "harness").iterdir())
    naming = re.compile(rf"\bharness[./]({ours})\b|\b(import|from|-m) harness\b|[\"']harness[\"'.:]")
    files = [path for path in (ROOT / package).rglob("*") if path.suffix in (".py", ".mjs")]
    assert files and [path for path in files if naming.search(path.read_text())] == []


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_name_is_still_there(name):
    module_name, _, attribute = name.rpartition(".")
    module = import_module(module_name)
    assert attribute in getattr(module, "__all__", dir(module))
    assert set(RELEASED[name].split()) <= members(getattr(module, attribute))


def members(value):
    names = {*dir(value), *getattr(value, "__annotations__", ())}
    if inspect.isfunction(function := value.__init__ if inspect.isclass(value) else value):
        names |= set(inspect.signature(function).parameters)
    return names
