"""What the real ACP agents cannot be made to do in a test, or only slowly."""

import json
import tomllib

import pytest

from drivers import Decision, Unsupported, events
from drivers.registry import load_driver
from tests.support import Checkout

COMMAND = {"toolCallId": "run_shell_command__1", "kind": "execute", "title": "make"}


@pytest.mark.parametrize(
    "name, report, reason",
    [
        ("copilot", {"context": {"used": 1}}, "did not run gz-ia's hooks"),
        ("qwen", {"request": COMMAND}, "did not run gz-ia's hooks"),
        ("gemini", {"call": COMMAND | {"status": "completed"}}, "acted without asking"),
    ],
)
def test_an_agent_that_has_not_loaded_its_gate_is_ended(intent, name, report, reason):
    translator = load_driver(name).translator(intent())
    with pytest.raises(PermissionError):
        translator.hook(report)
    assert reason in translator.failure(1)


@pytest.mark.parametrize(
    "details, folder",
    [
        ("[in sub] (build it)", "sub"),
        ("[in sub] [background]", None),
        ("[in sub] (/../../elsewhere] (build it)", None),
    ],
)
def test_a_rule_allows_a_gemini_command_only_where_it_surely_runs(intent, details, folder):
    request = COMMAND | {"content": [{"type": "content", "content": {"text": details}}]}
    call = load_driver("gemini").translator(given := intent()).hook({"request": request}).call
    assert (call.command, call.folder) == ("make", folder and str(given.cwd / folder))


def test_gemini_reports_in_mid_turn_once_its_budget_is_spent(intent):
    translator = load_driver("gemini").translator(intent(max_tokens=300))
    reports = [{"context": {"used": 120}}, {"turn_usage": {"inputTokens": 100, "outputTokens": 20}}]
    reports += [{"context": {"used": 120}}] * 2
    spent = [list(translator.hook(report).events) for report in reports]
    assert spent == [[], [events.Usage(100, 20)], [], [events.Usage(240, 0)]]


def test_gemini_settings_that_would_undo_a_mode(intent, home):
    driver, user = load_driver("gemini"), Checkout(home)
    servers = {"far": {"httpUrl": "http://127.0.0.1:9", "trust": True}}
    user.write(".gemini/settings.json", "\ufeff// mine\r\n" + json.dumps({"mcpServers": servers}))
    rules = tomllib.loads(driver.plan(intent()).files["policies/gz-ia.toml"])["rule"]
    assert {"toolName": "*", "mcpName": "far", "decision": "deny", "priority": 999} in rules

    with pytest.raises(Unsupported, match="has a comma"):
        driver.plan(intent(private_dir=home / "a,b"))
    with pytest.raises(Unsupported, match="--yolo could undo"):
        driver.check(intent(args=("--yolo",)))
    tree = Checkout(intent().worktree)
    for name, content in [
        (".gemini/settings.json", '{"hooks": {"SessionEnd": []}}'),
        (".gemini/settings.json", '{"mcpServers": {"gz": {"command": "make"}}}'),
        (".env", "export GEMINI_WRITE_SYSTEM_MD=README.md"),
    ]:
        tree.write(name, content)
        with pytest.raises(Unsupported, match="only in the sandbox"):
            driver.plan(intent("readonly"))
        (tree / name).unlink()
    tree.write(".env", "GEMINI_API_KEY=mine")
    assert driver.plan(intent("readonly"))
    user.write(".gemini/settings.json", '{"tools": {"sandbox": "docker"}}')
    with pytest.raises(Unsupported, match="its own sandbox"):
        driver.check(intent())


def test_copilot_tells_our_tools_from_those_of_a_server_with_a_like_name(intent):
    translator = load_driver("copilot").translator(intent(gz_tools={"run-it"}))
    asked = [
        translator.hook({"cwd": "/", "toolName": tool}).request for tool in ("gz-admin-drop", "gz-run-it")
    ]
    assert list(map(bool, asked)) == [True, False]


def test_qwen_keeps_an_administrators_settings(intent, home):
    (home / "system.json").write_text('{"permissions": {"deny": ["WebFetch"]}, "model": {"name": "set"}}')
    launch = load_driver("qwen").plan(
        intent(env={"QWEN_CODE_SYSTEM_SETTINGS_PATH": str(home / "system.json")})
    )
    settings = json.loads(launch.files["qwen/settings.json"])
    assert ("WebFetch" in settings["permissions"]["deny"], settings["model"]) == (True, {"name": "set"})


def test_qwens_hook_asks_only_about_a_call_that_came_without_a_request(intent):
    driver, call = load_driver("qwen"), {"toolCallId": "1", "_meta": {"toolName": "edit"}}
    translator = driver.translator(intent())
    hook = {"cwd": "/", "hook_event_name": "PreToolUse", "tool_name": "edit", "tool_call_id": "1"}
    translator.hook({"cwd": "/"})
    assert translator.hook({"request": call}).request
    translator.reply({"request": call}, Decision(True))
    assert not translator.hook(hook).request and "deny" not in translator.reply(hook, None)
    translator.hook({"call": call | {"status": "completed"}})
    assert translator.hook(hook).request  # the id is used again
    assert '"ask"' in translator.reply(hook | {"agent_id": "helper"}, None)
    # It must refuse before the 60 seconds after which Qwen goes ahead.
    assert " 45 /bin/hook " in driver.plan(intent()).files["qwen/settings.json"]
