"""Agents stop only for exit code 2, so every failure of a gate must end in that."""

import subprocess

import pytest

from drivers import gate


def run(command):
    return subprocess.run(["sh", "-c", command], input="payload", capture_output=True, text=True)


def test_a_working_hook_gets_the_payload_and_gives_the_reply(intent):
    result = run(gate.gate_command(intent(hook=("sed", "s/pay/it's a /"))))
    assert (result.returncode, result.stdout.strip()) == (0, "it's a load")


@pytest.mark.parametrize(
    "hook", [("false",), ("/nonexistent",), ("sh", "-c", "kill -9 $$"), ("sleep", "600")]
)
def test_a_gate_that_fails_denies(intent, monkeypatch, hook):
    monkeypatch.setattr(gate, "LONGEST_WAIT", 1)
    result = run(gate.gate_command(intent(hook=hook)))
    assert result.returncode == 2
    assert gate.GATE_FAILED in result.stderr
    assert gate.hook_timeout() > gate.LONGEST_WAIT


def test_a_report_that_fails_never_tells_the_agent_to_keep_working(intent):
    assert run(gate.report_command(intent(hook=("sh", "-c", "exit 2")))).returncode == 1
