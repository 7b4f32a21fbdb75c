"""What the approval rules are told of calls that the real agents' tests do not make."""

from drivers import Call
from drivers.claude import Claude
from drivers.codex import Codex


def described(driver, intent, tool, input, **more):
    payload = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input, "cwd": "/tree"}
    return driver().translator(intent()).hook(payload | more).call


def test_a_command_that_is_not_plain_has_no_folder_so_that_no_rule_allows_it(intent):
    def folder(tool, **options):
        call = described(Claude, intent, tool, {"command": "ls", **options})
        assert call.command == "ls"  # a deny rule still sees it
        return call.folder

    assert folder("Bash", timeout=5, run_in_background=False) == "/tree"
    assert folder("Bash", run_in_background=True) is folder("Bash", dangerouslyDisableSandbox=True) is None
    assert folder("Monitor") is None
    assert described(Codex, intent, "Bash", {"command": "ls"}, tool_target_is_remote=True).folder is None


def test_every_file_of_a_patch_is_named(intent):
    patch = (
        "*** Update File: a\r\n*** Move to: b\n\xa0*** Delete File: c\n*** Add File:d\n+*** Add File: text"
    )
    call = described(Codex, intent, "apply_patch", {"command": patch})
    assert call == Call(tool="apply_patch", edits=("a", "b", "c", "d"), folder="/tree")
