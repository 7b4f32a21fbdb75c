"""It runs when installed outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.support import Checkout

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PACKAGES = ("drivers", "harness", "orchy")
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation")


def run(*argv, cwd=None):
    result = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    source = Checkout(tmp_path / "source")
    for name in (*PACKAGES, "benchmarks"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source / name)
    source.git("init", "-q")
    source.commit()
    return source


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_runs_from_an_installed_copy(repo, source, tmp_path, origin):
    package = f"git+{source.path.as_uri()}"
    if origin == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source.path)
        (package,) = tmp_path.glob("*.whl")
        names = set(zipfile.ZipFile(package).namelist())
        assert {name for name in names if ".dist-info/" not in name} == set(
            source.git("ls-files", *PACKAGES).split()
        )
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    # It borrows our dependencies, but not the file among them that points at the checkout.
    (site,) = venv.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    run(venv / "bin/python", *PIP[1:], "install", *OFFLINE, "--ignore-installed", package)
    shutil.rmtree(source.path)
    assert run(venv / "bin/python", "-c", "import harness; print(harness.__file__)").startswith(str(site))

    gz = venv / "bin/gz-ia"
    run(gz, "session", "new", "--name", "s", "--", "sh", "-c", "echo hello > hello.txt", cwd=repo.path)
    assert "+hello" in run(gz, "tool", "call", "worktree_read", '{"session_id": "s"}', cwd=repo.path)
    run(gz, "session", "get", "s", "--yes", cwd=repo.path)
    assert repo.read("hello.txt") == "hello\n"
