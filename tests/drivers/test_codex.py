"""Codex skips an untrusted hook in silence, so it is asked about ours before it is started."""

import tomllib

import pytest

from drivers import Unsupported
from drivers.codex import Codex

SERVER = """
import json, sys, time
events = [word.split("=")[1] for word in sys.argv if word.startswith("--config=hooks.")]
hooks = [{"key": event, "currentHash": "hash", "source": "sessionFlags"} for event in events]
hooks.append({"key": "theirs", "currentHash": "hash", "source": "project"})
print(json.dumps({"id": 2, "result": {"data": [{"hooks": hooks[FIRST:]}]}}), flush=True)
time.sleep(600)
"""


def overrides(launch):
    lines = [word.removeprefix("--config=") for word in launch.argv if word.startswith("--config=")]
    return tomllib.loads("\n".join(lines))


def test_only_our_hooks_are_trusted_and_odd_paths_survive(intent, install, tmp_path):
    install("codex", SERVER.replace("FIRST", "0"))
    worktree = tmp_path / 'a "b" \\ é 🦭.c'
    worktree.mkdir()

    config = overrides(Codex().plan(intent(worktree=worktree)))

    assert "hooks.PreToolUse" in config["hooks"]["state"] and "theirs" not in config["hooks"]["state"]
    assert config["projects"] == {str(worktree): {"trust_level": "trusted"}}


@pytest.mark.parametrize(
    "source, complaint",
    [
        (SERVER.replace("FIRST", "1"), "did not accept the hooks"),
        ("raise SystemExit('config.toml is broken')", "config.toml is broken"),
        ("import time; time.sleep(600)", "gave no answer"),
    ],
    ids=["a hook is dropped", "it fails", "it hangs"],
)
def test_the_run_is_refused_unless_every_hook_is_accepted(intent, install, monkeypatch, source, complaint):
    install("codex", source)
    if complaint == "gave no answer":
        monkeypatch.setattr("drivers.codex.trust._LIMIT", 0.2)
    with pytest.raises(Unsupported, match=complaint):
        Codex().plan(intent())
