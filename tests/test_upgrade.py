"""A run goes on working when gz-ia's files are replaced under it."""

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
from pathlib import Path

import psutil
import pytest

from harness.isolation.bubblewrap import sandbox_problem
from tests.harness.formats.test_version_2 import unpack
from tests.harness.github.standins import HANG, WRITE_TOKEN, GitHub, Model, call, issue, reply
from tests.harness.runs.driving import alive
from tests.support import Checkout, eventually

pytestmark = pytest.mark.slow

FIRST_RELEASE = "fd019c89f1fdb4289ec9691a61a531b416999211"
ROOT = Path(__file__).parents[1]
PACKAGES = ("drivers", "harness", "orchy")


class Installed(Checkout):
    """A checkout whose `gz-ia` is a copy in a virtual environment of its own."""

    def __init__(self, path, venv):
        super().__init__(path)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        (self.site,) = venv.glob("lib/*/site-packages")
        # It borrows our dependencies, but not the file among them that points at the checkout.
        (self.site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        self.command = [venv / "bin/python", "-P", "-m", "harness"]

    def install(self, source, entry_points_from=None):
        """As pip does it: delete the old files and write the new."""
        for name in PACKAGES:
            shutil.rmtree(self.site / name, ignore_errors=True)
            shutil.copytree(source / name, self.site / name, ignore=shutil.ignore_patterns("__pycache__"))
        project = tomllib.loads(((entry_points_from or source) / "pyproject.toml").read_text())["project"]
        lines = []
        for group, entries in project["entry-points"].items():
            lines += [f"[{group}]", *map("=".join, entries.items())]
        metadata = Checkout(self.site / "gz_ia-0.dist-info")
        metadata.write("METADATA", "Name: gz-ia\nVersion: 0\n")
        metadata.write("entry_points.txt", "\n".join(lines))

    def _run(self, args, env, stdin):
        options = {"cwd": self.path, "env": {**os.environ, **env}, "capture_output": True, "text": True}
        return subprocess.run([*self.command, *args], input=stdin, **options)

    def request(self):
        (request,) = eventually(lambda: self.json("approval", "list")["approvals"], "a request")
        return request["id"]


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs this repository's history: git fetch --unshallow")
    folder = tmp_path_factory.mktemp("first-release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(folder)
    return folder


@pytest.fixture
def project(repo, tmp_path):
    repo.git("remote", "add", "origin", "git@github.com:octo/demo.git")
    yield Installed(repo.path, tmp_path / "venv")
    repo.gz("session", "stop", "s", code=None)


@pytest.fixture
def model(home, monkeypatch):
    with Model() as server:
        monkeypatch.setenv("GZ_IA_AGENT_BASE_URL", f"{server.url}/v1")
        yield server


@pytest.fixture
def github(home, monkeypatch):
    Checkout(home).write(".config/gz-ia/config.toml", "[github]\nallow_writes = true\n")
    with GitHub() as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        server.issues = [issue(7, "The title is wrong")]
        yield server


def commit(name):
    return call("run_command", command=f"echo {name} > {name}.txt && git add . && git commit -qm {name}")


@pytest.mark.parametrize("sandbox", ["off", "repo"])
def test_a_run_of_the_first_release_carries_on(project, first_release, model, github, sandbox):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux: install it with your package manager")
    if sandbox == "repo" and (problem := sandbox_problem()):
        pytest.skip(problem)
    reading = [
        (call("worktree_read"), "+late"),
        (call("worktree_read", path="missing.txt"), "not_found"),
        (call("list_commits"), '"commits": []'),
        (call("list_open_issues"), "The title is wrong"),
    ]
    script = [
        (commit("late"), '"exit_code": 0'),
        # Whichever tool comes first is the one that loads today's code.
        *(reading if sandbox == "off" else reversed(reading)),
        (call("propose_issue_comment", number=7, body="Fixed."), "issuecomment-1"),
        (call("read_file", path="late.txt"), "late\\n"),
        (call("run_command", command="git branch other"), "an agent may not create refs/heads/other"),
    ]
    model.will(*(reply(step) for step, _ in script), reply("Done."), HANG)
    project.install(first_release)
    options = ("--driver", "builtin", "--mode", "supervised", "--sandbox", sandbox, "--detach")
    project.gz("session", "new", "--name", "s", *options, "--interactive", "-p", "Work")
    waiting = project.request()

    project.install(ROOT)

    project.gz("approval", "allow", waiting)
    eventually(lambda: project.git("log", "-1", "--format=%s", "harness/s") == "late", "the commit")
    project.gz("approval", "allow", project.request(), env={"GZ_IA_GITHUB_WRITE_TOKEN": WRITE_TOKEN})
    project.gz("approval", "allow", project.request())
    eventually(lambda: project.json("session", "checkpoints", "s")["checkpoints"], "a checkpoint")
    for (_, expected), result in zip(script, model.results, strict=True):
        assert expected in result

    project.gz("session", "send", "s", "More")
    eventually(lambda: model.messages[-1]["content"] == "More", "the second prompt")
    record = json.loads(project.read(".git/harness/s.json"))
    processes = psutil.Process(record["run"]["pid"]).children(recursive=True)
    project.gz("session", "stop", "s")
    assert project.state("s") == "stopped"
    assert processes and not alive(processes)
    assert project.read(".git/harness/s.d/supervisor.log") == ""
    assert project.events("s", "leak") == []

    assert "+late" in project.gz("session", "diff", "s").stdout
    project.get("s")
    assert project.read("late.txt") == "late\n"
    model.will(reply(commit("resumed")), reply("Done again."))
    project.gz("session", "resume", "s", "--mode", "autonomous", "--headless", "-p", "Again")
    assert model.messages[1]["content"] == "Work"
    assert project.git("log", "-1", "--format=%s", "harness/s") == "resumed"


@pytest.mark.parametrize("release", ["first", "current"])
def test_a_foreground_run_ends_its_processes_and_reports(project, first_release, tmp_path, release):
    project.install(first_release if release == "first" else ROOT)
    pid, go = tmp_path / "pid", tmp_path / "go"
    script = f"sleep 600 & echo $! > {pid}; until test -e {go}; do sleep 0.1; done; echo a > a"
    options = ("--name", "s", "--driver", "shell", "--sandbox", "off", "--json", "--", "sh", "-c", script)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    run = subprocess.Popen([*project.command, "session", "new", *options], cwd=project.path, **streams)
    sleeper = psutil.Process(int(eventually(lambda: pid.exists() and pid.read_text(), "the agent")))

    project.install(ROOT)
    if release == "current":  # the next one may move or change whatever the supervisor has yet to import
        shutil.rmtree(project.site / "harness/review")
        for path in project.site.glob("harness/workflows/*.py"):
            path.write_text("raise SystemExit('the next release')")
    go.touch()

    stdout, stderr = run.communicate()
    assert run.returncode == 0 and b"Traceback" not in stderr, stderr.decode()
    report = json.loads(stdout)
    assert (report["state"], report["changes"]["files"]) == ("finished", 1)
    assert not alive([sleeper])


def test_an_editable_install_with_the_old_entry_points_says_what_to_do(project, first_release):
    project.install(ROOT, entry_points_from=first_release)
    error = project.error("session", "new", "--driver", "builtin", "-p", "Work")
    assert "pip install -e" in error["hints"][0]
    assert "pip install -e" in project.gz("driver", "list").stdout
    project.gz("session", "new", "--name", "s", "--driver", "shell", "--", "true")


def test_the_first_release_leaves_records_of_format_2_alone(first_release, tmp_path):
    project = unpack(Installed(tmp_path / "repo", tmp_path / "venv"))
    project.install(first_release)
    records = [project / f".git/harness/{name}.json" for name in ("child", "looping", "waiting", "away")]
    before = [record.read_bytes() for record in records]

    listing = project.json("session", "list")
    project.gz("session", "prune", "--yes")

    assert [session["id"] for session in listing["sessions"]] == ["parent"]
    assert ["newer gz-ia" in warning for warning in listing["warnings"]] == [True] * 4
    assert [record.read_bytes() for record in records] == before
