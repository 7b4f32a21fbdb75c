"""Every test is sealed: a scratch HOME, a bare environment, and no way to a default endpoint."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harness.core import platforms
from tests.sample import left_out
from tests.support import InProcess, Terminal, make_repository

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

IN_CI = bool(os.environ.get("CI"))
REAL_ENVIRONMENT = dict(os.environ)
NOWHERE = "http://127.0.0.1:9"
LINUX_FIXTURES = {"sandbox", "bubblewrap", "network", "box", "jail"}
GIT_CONFIG = """\
[user]
name = Test User
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
"""


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder of links to the machine's programs, less any real agent, and gh with its login."""
    folder = tmp_path_factory.mktemp("bin")
    hidden = {"claude", "opencode", "pi", "codex", "agy", "gemini", "copilot", "qwen", "kimi", "gh"}
    for directory in ("/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"):
        for name in os.listdir(directory) if os.path.isdir(directory) else ():
            if name not in hidden and not os.path.lexists(folder / name):
                (folder / name).symlink_to(Path(directory, name))
    for name in ("git", "tmux", "bwrap", "node", "npm"):
        if found := shutil.which(name, path=REAL_ENVIRONMENT["PATH"]):
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(found)
    if not (folder / "setsid").exists():  # macOS has none
        (folder / "setsid").write_text("#!/usr/bin/perl\nuse POSIX; setsid; exec @ARGV;\n")
        (folder / "setsid").chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, programs, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(GIT_CONFIG)
    short = tempfile.mkdtemp(prefix="gz", dir="/tmp")  # the path of a socket has about 100 bytes
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name in ("COLUMNS", "LINES"):  # readline exports them behind os.environ's back
        os.unsetenv(name)
    environment = {
        "HOME": home,
        "PATH": f"{Path(sys.executable).parent}:{programs}",
        "TMPDIR": short,
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "SHELL": "/bin/sh",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": tmp_path.parent,
        "GIT_EDITOR": "false",
        "GITHUB_API_URL": NOWHERE,
        "GZ_IA_AGENT_BASE_URL": NOWHERE,
        "https_proxy": NOWHERE,
        "no_proxy": "127.0.0.1,localhost",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", short)
    yield home
    shutil.rmtree(short, ignore_errors=True)


@pytest.fixture
def repo(tmp_path, home):
    """A checkout on `main` with one commit: README.md, app.txt (20 lines) and .gitignore."""
    return make_repository(tmp_path / "repo")


@pytest.fixture
def human(tmp_path, home):
    """The same checkout, with gz-ia's commands run in this process."""
    return make_repository(tmp_path / "repo", InProcess)


@pytest.fixture
def agent(human):
    """The worktree of a session called `s`, for the test to work in as its agent would."""
    return human.session("s")


@pytest.fixture
def git_commands(monkeypatch):
    """The name of each git command that gz-ia runs in this process."""
    from harness.git.runner import Git

    names, run = [], Git.run

    def noting(git, *args, **options):
        names.append(next(word for word in args if not word.startswith("-")))
        return run(git, *args, **options)

    monkeypatch.setattr(Git, "run", noting)
    return names


@pytest.fixture
def reftable(home, monkeypatch):
    """New repositories keep their refs in a reftable. Ask for this before any fixture that makes one."""
    default = Path(REAL_ENVIRONMENT.get("HOME", "/"), ".cache/gz-ia/git")
    installed = Path(REAL_ENVIRONMENT.get("GZ_IA_TEST_GIT") or default, "bin/git")
    if installed.exists():
        (home / "new-git").mkdir()
        (home / "new-git/git").symlink_to(installed)
        monkeypatch.setenv("PATH", str(home / "new-git"), prepend=os.pathsep)
    trial = subprocess.run(["git", "init", "--ref-format=reftable", home / "trial"], capture_output=True)
    if trial.returncode:
        pytest.skip("needs git 2.45 or newer: run scripts/install-git")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")


@pytest.fixture
def terminal(home):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux: install it with your package manager")
    # A sandbox covers this folder whole. Elsewhere it would cover the socket by name, as we delete it.
    folder = Path(f"/tmp/tmux-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    socket = folder / f"gz-ia-test-{os.urandom(6).hex()}"
    terminal = Terminal(socket)
    yield terminal
    terminal.close()
    socket.unlink(missing_ok=True)


def needs_linux(item):
    """By its mark, or because it uses the sandbox or a network namespace."""
    given = getattr(getattr(item, "callspec", None), "params", {})
    fixtures = set(item.fixturenames) - given.keys()
    sandboxed = "repo" in (given.get("sandbox"), given.get("box"))
    return item.get_closest_marker("linux") or sandboxed or fixtures & LINUX_FIXTURES


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("agents"):
            item.add_marker("slow")
    named = config.option.keyword or any("::" in arg for arg in config.args)
    dropped = set() if config.option.exhaustive or named else set(left_out(items))
    if not platforms.is_linux():
        dropped |= set(filter(needs_linux, items))
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


def pytest_collection_finish():
    gc.freeze()  # or every full collection would scan all that the tests import


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI on Linux installs everything, so a skip there means that something went untested."""
    report = yield
    if IN_CI and report.skipped and sys.platform == "linux":
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[2]}"
    return report


def pytest_addoption(parser):
    parser.addoption(
        "--exhaustive", action="store_true", help="also the combinations that tests/sample.py omits"
    )
    parser.addoption("--histories", type=int, default=6, help="how many random histories to try")
