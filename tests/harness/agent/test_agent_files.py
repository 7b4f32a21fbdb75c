"""The built-in agent's tools for files and commands."""

import asyncio
import os

import psutil
import pytest

from harness.agent.file_tools import Workspace, editing_tools, reading_tools
from harness.agent.other_tools import command_tool
from harness.tools.pages import PAGE
from orchy import Decision, Kernel
from tests.support import eventually


class Tools:
    def __init__(self, folder):
        self.asked, self.health = [], []
        self.kernel, workspace = Kernel(approve=self.approve), Workspace(folder.resolve())
        self.kernel.register(*reading_tools(workspace), *editing_tools(workspace), command_tool(folder))
        self.kernel.subscribe("tool.health", lambda _, data: self.health.append(data))

    async def approve(self, tool, shown):
        self.asked.append(shown)
        return Decision(True)

    def __call__(self, name, **arguments):
        result = asyncio.run(self.kernel.call(name, arguments))
        return result.data or result.error.kind


@pytest.fixture
def tools(repo):
    tools = Tools(repo.path)
    yield tools
    assert tools.health == [], "the model's own mistake was counted against a tool"


def test_reading_listing_and_searching_leave_out_ignored_files(repo, tools):
    repo.write("src/a b.py", "first\nLine Twenty\n")
    repo.write(".env", "line 20 is secret\n")
    (repo / "alias").symlink_to(".env")
    (repo / "README.md").unlink()
    assert tools("read_file", path="src/a b.py")["text"] == "first\nLine Twenty\n"
    assert tools("list_files")["text"].split("\n") == [".gitignore", "alias", "app.txt", "src/a b.py"]
    assert tools("list_files", path="src")["text"] == "src/a b.py"
    found = tools("search", pattern="line (20|twenty)", ignore_case=True)
    assert found["text"] == "app.txt:20:line 20\nsrc/a b.py:2:Line Twenty"
    assert tools("search", pattern="secret", path=".env")["text"] == ""
    assert [tools("read_file", path=path) for path in (".env", "alias")] == ["forbidden"] * 2
    assert [tools("read_file", path=path) for path in ("gone", "src", "app.txt/x")] == [
        "not_found",
        *["invalid_input"] * 2,
    ]
    assert tools("search", pattern="(") == "invalid_input"


@pytest.mark.parametrize("folder", ["plain", "repo/build"], ids=["no repository", "an ignored folder"])
def test_where_git_does_not_say_hidden_files_are_left_out(repo, tmp_path, folder):
    for name in ("notes/a.txt", ".ssh/id", ".env"):
        repo.write(tmp_path / folder / name, "word\n")
    tools = Tools(tmp_path / folder)
    assert tools("list_files")["text"] == "notes/a.txt"
    assert tools("search", pattern="word")["text"] == "notes/a.txt:1:word"
    assert tools("read_file", path="notes/a.txt")["text"] == "word\n"
    assert tools("read_file", path=".ssh/id") == "forbidden"


def test_no_file_tool_leaves_the_folder_or_touches_git(repo, tools, tmp_path):
    (tmp_path / "outside").write_text("old")
    (repo / "up").symlink_to(tmp_path)
    (repo / "dangling").symlink_to(tmp_path / "new")
    for path in (
        "../outside",
        str(tmp_path / "outside"),
        "up/outside",
        "dangling",
        ".git/config",
        "a/../.GIT/x",
    ):
        assert {
            tools("read_file", path=path),
            tools("list_files", path=path),
            tools("search", path=path, pattern="old"),
            tools("write_file", path=path, content="new"),
            tools("edit_file", path=path, old="old", new="new"),
        } == {"forbidden"}
    assert tools("search", pattern="old")["text"] == ""
    assert ((tmp_path / "outside").read_text(), (tmp_path / "new").exists(), tools.asked) == (
        "old",
        False,
        [],
    )


def test_a_write_keeps_the_mode_and_spares_a_hard_link(repo, tools, tmp_path):
    repo.write("run.sh", "old").chmod(0o755)
    os.link(repo / "run.sh", tmp_path / "store")
    (repo / "alias").symlink_to("run.sh")
    tools("write_file", path="alias", content="new")
    assert tools.asked == [{"path": "run.sh", "content": "new"}]
    assert (repo.read("run.sh"), (tmp_path / "store").read_text()) == ("new", "old")
    assert os.access(repo / "run.sh", os.X_OK)
    assert tools("write_file", path="a/b/c.txt", content="é") == {"path": "a/b/c.txt", "bytes": 2}
    assert tools("write_file", path="a", content="") == "invalid_input"


def test_an_edit_changes_one_place_and_no_other_byte(repo, tools):
    file = repo.write("dos.txt", b"caf\xe9\r\none\r\ntwo\r\ntwo\r\n")
    assert tools("edit_file", path="dos.txt", old="two", new="2") == "invalid_input"
    assert tools("edit_file", path="dos.txt", old="three", new="3") == "not_found"
    assert tools.asked == []
    tools("edit_file", path="dos.txt", old="one\ntwo", new="1\n2\ntwo")
    tools("edit_file", path="dos.txt", old="two", new="3", replace_all=True)
    assert file.read_bytes() == b"caf\xe9\r\n1\r\n2\r\n3\r\n3\r\n"


def test_a_command_inherits_no_github_or_model_key(tools, monkeypatch):
    for name in (
        "GITHUB_TOKEN",
        "GH_TOKEN",
        "GZ_IA_AGENT_API_KEY",
        "OPENROUTER_API_KEY",
        "ANTHROPIC_API_KEY",
    ):
        monkeypatch.setenv(name, f"sekrit-{name}")
    monkeypatch.setenv("REMOTE", "https://me:sekrit-GH_TOKEN@example.com")
    monkeypatch.setenv("DATABASE_PASSWORD", "the project's own")
    ran = tools("run_command", command="env; cat; echo failed >&2; exit 3")
    assert ran["exit_code"] == 3 and ran["output"].endswith("failed\n")
    assert "sekrit" not in ran["output"] and "the project's own" in ran["output"]


def test_a_commands_output_time_and_children_are_bounded(tools):
    output = tools("run_command", command="seq 200000")["output"]
    assert output.startswith("1\n2\n") and output.endswith("200000\n") and "bytes left out" in output
    assert len(output) < PAGE + 100
    assert tools("run_command", command="sleep 1000", timeout=0.05)["timed_out"]
    child = int(tools("run_command", command="sleep 1000 & echo $!")["output"])
    eventually(
        lambda: child not in [p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"]
    )


def test_search_finds_a_file_with_a_line_break_in_its_name(repo, tools):
    repo.write("two\nlines", "needle\n")
    assert tools("search", pattern="needle")["text"] == "two\nlines:1:needle"
