"""`gz-ia mcp` and plugins, as processes."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support import GZ_IA

pytestmark = pytest.mark.slow

TOOLS = ["worktree_read", "session_log", "skill_read", "remember", "list_open_issues", "list_commits"]
NOISY = '''
import os, subprocess, time
from pydantic import BaseModel
from orchy import Plugin, tool
print("noise on import")

class Nothing(BaseModel): ...

@tool("read")
def shout(_: Nothing) -> Nothing:
    """Prints, and reads stdin."""
    print("noise in a call")
    subprocess.run("echo noise from a child; cat", shell=True)
    return Nothing()

@tool("read", timeout=0.05)
def hang(_: Nothing) -> Nothing:
    """Never returns."""
    time.sleep(1000)

class Main(Plugin):
    def start(self, kernel):
        kernel.register(shout, hang)
'''


def lines(*calls):
    """A handshake, then `tools/list` for each None and `tools/call` for each (name, arguments)."""
    requests = [("initialize", {"protocolVersion": "2025-11-25"})]
    requests += [
        ("tools/call", {"name": c[0], "arguments": c[1]}) if c else ("tools/list", {}) for c in calls
    ]
    return "\n".join(
        json.dumps({"jsonrpc": "2.0", "id": id, "method": m, "params": p})
        for id, (m, p) in enumerate(requests)
    )


def results(stdout):
    return [reply["result"] for reply in sorted(map(json.loads, stdout.splitlines()), key=lambda r: r["id"])][
        1:
    ]


@pytest.mark.parametrize(
    ("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28"), ("2026-07-28",) * 2]
)
def test_the_official_client(gz, project, github, mode, version):
    from mcp import Client, StdioServerParameters, stdio_client

    gz.session("work").write("new.txt", "héllo\n")
    server = StdioServerParameters(command=GZ_IA, args=["mcp", "--session", "work"], env=dict(os.environ))

    async def use():
        async with Client(stdio_client(server, errlog=sys.__stderr__), mode=mode) as client:
            assert client.protocol_version == version
            return (await client.list_tools()).tools, await asyncio.gather(
                client.call_tool("worktree_read", {}),
                client.call_tool("list_open_issues", {}),
                client.call_tool("session_log", {"message": "hi"}),
                client.call_tool("worktree_read", {"path": "../README.md"}),
            )

    tools, (diff, issues, noted, outside) = asyncio.run(use())
    assert [tool.name for tool in tools] == TOOLS
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
    assert "+héllo" in diff.structured_content["text"]
    assert issues.structured_content["repository"] == {"owner": "octo", "name": "demo"}
    assert outside.is_error and not noted.is_error
    assert [event["data"] for event in project.events("work", "note")] == [
        {"message": "hi", "tool": "session_log"}
    ]


def test_stdout_is_the_protocols_alone_whatever_plugins_do(repo, install):
    install("noisy", NOISY)
    install("broken", "import not_installed")
    result = repo.gz("mcp", stdin=lines(None, ("shout", {}), ("hang", {})))
    listed, shouted, hung = results(result.stdout)
    assert [tool["name"] for tool in listed["tools"]] == [*TOOLS, "shout", "hang"]
    assert not shouted["isError"] and hung["_meta"]["orchy/error"]["kind"] == "timeout"
    assert result.stderr.count("noise") == 3
    assert "plugin broken failed to load: ModuleNotFoundError" in result.stderr
    assert repo.json("tool", "call", "shout") == {}


def test_listing_needs_no_repository_and_no_heavy_import(tmp_path):
    (tmp_path / "requests").write_text(lines(None))
    with open(tmp_path / "requests") as requests:
        command = [sys.executable, "-X", "importtime", GZ_IA, "mcp"]
        result = subprocess.run(command, stdin=requests, capture_output=True, text=True, check=True)
    assert len(results(result.stdout)[0]["tools"]) == len(TOOLS)
    imported = set(re.findall(r"\| +(\S+)$", result.stderr, re.M))
    assert "asyncio" in imported
    assert not imported & {"httpx2", "rich", "psutil", "harness.review", "harness.sessions.schema"}


def test_health_changes_reach_the_sessions_log(gz, project, github):
    gz.session("work")
    project.gz(
        "mcp",
        "--session",
        "work",
        env={"GITHUB_TOKEN": "not a token"},
        stdin=lines(*[("list_commits", {})] * 3),
    )
    changes = [
        (event["data"]["tool"], event["data"]["state"]) for event in project.events("work", "tool.health")
    ]
    assert changes == [("list_commits", "DEGRADED"), ("list_commits", "DEAD")]


def test_a_callers_mistakes_leave_the_tool_healthy(gz, project):
    gz.session("work")
    served = project.gz("mcp", "--session", "work", stdin=lines(*[("worktree_read", {"path": "nope"})] * 4))
    assert ["not_found" in str(result) for result in results(served.stdout)] == [True] * 4
    assert project.events("work", "tool.health") == []


def test_the_plugin_in_the_docs(repo, install):
    page = (Path(__file__).parents[3] / "docs/reference/orchy.md").read_text()
    source, packaging = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "toml"))
    module, plugin = tomllib.loads(packaging)["project"]["entry-points"]["gz_ia.plugins"]["todos"].split(":")
    install(module, source, plugin)
    repo.write("src/app.py", "# TODO: one\npass\n# TODO: two\n")
    assert repo.json("tool", "call", "count_todos") == {"lines": 2}


def test_inside_a_run_the_tools_are_the_supervisors(gz, project, install):
    """Its plugins and its log, whatever the agent does to its own environment."""
    install("noisy", NOISY)
    install("broken", "raise RuntimeError('no good')")
    gz.session("other")
    script = """
        unset PYTHONPATH
        echo "$0" | gz-ia mcp > mcp.out
        gz-ia tool call session_log '{"message": "from the agent"}'
        gz-ia tool list --session other --json > other.out
        gz-ia tool call merge
        test $? = 2
    """
    new = ("session", "new", "--name", "work", "--driver", "shell", "--sandbox", "off")
    work = Path(project.json(*new, "--", "sh", "-c", script, lines(None))["path"])
    assert "shout" in [tool["name"] for tool in results((work / "mcp.out").read_text())[0]["tools"]]
    assert json.loads((work / "other.out").read_text())["error"]["kind"] == "human_only"
    notes = [event["data"]["message"] for event in project.events("work", "note")]
    assert {"plugin broken failed to load: RuntimeError: no good", "from the agent"} <= set(notes)
