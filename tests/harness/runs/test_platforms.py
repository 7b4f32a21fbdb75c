"""Run tests in a PID namespace, where a stray signal can reach nothing else: as Linux, and as macOS."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NAMESPACE = ["unshare", "--map-current-user", "--keep-caps", "--net", "--pid", "--kill-child", "--mount-proc"]
INIT = ["sh", "-c", '"$@"; exit', "gz-ia-test-init"]  # it collects orphans, as init does

pytestmark = [pytest.mark.linux, pytest.mark.slow]


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("system", "file"),
    [
        ("linux", "bystanders.py"),
        ("macos", "bystanders.py"),
        ("macos", "test_endings.py"),
        ("macos", "test_terminals.py"),
    ],
)
def test_in_a_pid_namespace(system, file, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*NAMESPACE, "true"]).returncode:
        pytest.skip("needs user and PID namespaces, to keep stray signals away from your programs")
    played = {"PYTHONPATH": str(HERE / "macos")} if system == "macos" else {}
    options = ["-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "t"]
    result = subprocess.run(
        [*NAMESPACE, *INIT, sys.executable, "-m", "pytest", *options, HERE / file],
        env={**os.environ, **played, "CI": "true"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
