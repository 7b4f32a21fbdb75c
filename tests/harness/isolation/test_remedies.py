"""When bubblewrap does not work, the hint fits the cause."""

import os
import sys

import pytest

from harness.isolation.bubblewrap import sandbox_remedies
from harness.workflows.doctor import diagnose
from tests.support import Checkout

CURES = ("apparmor_parser", "--security-opt", "max_user_namespaces=", "unprivileged_userns_clone=1")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    machine = Checkout(tmp_path / "machine")
    machine.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    (machine / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{machine / 'bin'}:{os.environ['PATH']}")
    return machine


@pytest.mark.parametrize(
    "path, content, expected",
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", CURES[:1]),
        (".dockerenv", "", CURES[1:2]),
        ("run/.containerenv", "", CURES[1:2]),
        ("proc/sys/user/max_user_namespaces", "0\n", CURES[2:3]),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", CURES[3:]),
        ("proc/sys/user/max_user_namespaces", "15000\n", CURES[:3]),
    ],
)
def test_the_cure_is_for_what_refuses_namespaces(machine, path, content, expected):
    machine.write(path, content)
    hints = str(sandbox_remedies("Permission denied", machine.path))
    assert tuple(cure for cure in CURES if cure in hints) == expected


def test_a_limit_that_only_bubblewrap_sees_is_named_too(machine):
    machine.write(".dockerenv", "")
    assert CURES[2] in sandbox_remedies("max_*_namespaces exceeded (ENOSPC)", machine.path)[1]


def test_an_old_or_missing_bubblewrap(machine, monkeypatch):
    assert "0.5 or newer" in sandbox_remedies("bwrap: Unknown option --perms")[0]
    (machine / "bin/bwrap").rename(machine / "bin/dnf")
    monkeypatch.setenv("PATH", str(machine / "bin"))
    assert sandbox_remedies("not installed") == ["install it: sudo dnf install bubblewrap"]


@pytest.mark.linux
def test_doctor_does_not_say_to_install_what_is_installed(machine):
    (finding,) = (check for check in diagnose().checks if check.name == "sandbox")
    assert any(cure in str(finding.hints) for cure in CURES)
    assert "install bubblewrap" not in str(finding.hints)
