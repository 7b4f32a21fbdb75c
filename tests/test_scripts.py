"""macOS's sh and bash are both bash 3.2, so every shell script keeps to POSIX sh."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Looked up on import, before a test's PATH is sealed.
SHELLCHECK, ACTIONLINT = shutil.which("shellcheck"), shutil.which("actionlint")
SCRIPTS = [
    *(path for package in ("harness", "drivers", "orchy") for path in ROOT.glob(f"{package}/**/*.sh")),
    *(
        path
        for path in (*ROOT.glob("scripts/*"), *ROOT.glob(".ci/*"))
        if path.is_file() and re.match(rb"#!.*sh\b", path.read_bytes())
    ),
]


def check(*argv):
    result = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.skipif(not SHELLCHECK, reason="needs shellcheck: install it with your package manager")
@pytest.mark.parametrize("script", sorted(SCRIPTS), ids=lambda script: script.name)
def test_a_shell_script_is_posix_sh(script):
    # A .sh file is the body of a script, and gets its variables from the header that we write.
    body = ["--exclude=SC2154"] if script.suffix == ".sh" else []
    check(SHELLCHECK, "--shell=sh", "--severity=warning", *body, script)
    check("/bin/sh", "-n", script)


@pytest.mark.skipif(not ACTIONLINT, reason="needs actionlint: .ci/run installs it")
def test_the_github_workflow_is_valid():
    check(ACTIONLINT, ".github/workflows/test.yml")
