import re
import tomllib
from pathlib import Path

import pytest

from harness.project.config import load_config
from harness.project.repository import find_repository
from harness.project.settings import AgentSettings, DriverSettings, GitHubSettings, Settings, validate

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
NEW = ("session", "new", "--no-start", "--driver", "shell")


def config_of(human):
    return load_config(find_repository(human.path))


def personal(human, text):
    human.write(Path.home() / ".config/gz-ia/config.toml", text)


def test_flags_beat_the_environment_which_beats_the_team_which_beats_the_user(human):
    personal(human, 'mode = "autonomous"\nbranch_prefix = "mine/"')
    assert human.json(*NEW)["mode"] == "autonomous"
    human.write(".harness/config.toml", 'mode = "supervised"')
    made = human.json(*NEW)
    assert (made["mode"], made["branch"][:5]) == ("supervised", "mine/")
    env = {"GZ_IA_MODE": "autonomous"}
    assert human.json(*NEW, env=env)["mode"] == "autonomous"
    assert human.json(*NEW, "--mode", "supervised", env=env)["mode"] == "supervised"
    assert "GZ_IA_MODE" in human.error(*NEW, env={"GZ_IA_MODE": "yolo"}, code=2)["message"]


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        ('driver = "pi"\nmdoe = "readonly"', "line 2: mdoe: unknown key", "did you mean mode?"),
        ('\n\nmode = "readnoly"', "line 3: mode: it should be 'readonly'", "did you mean readonly?"),
        ('check = "npm test"', "line 1: check:", "write a list"),
        ('[drivers.x]\nprompt = []\ncomand = ["x"]', "line 3: drivers.x.comand", "did you mean command?"),
        ('[drivers.x]\ncommand = ["x"]\nmodes.auto = []', "line 3: drivers.x.modes.auto", "correct it"),
        ("# note\nmode = readonly", "line 2: Invalid value\n  mode = readonly", "needs quotes"),
        ("mode = “readonly”", "line 1", "straight quotes"),
        ('mode =\u00a0"readonly"', "line 1", "invisible character, U+00A0"),
        ("max_file_mb = inf", "line 1: max_file_mb: it should be a finite number", "correct it"),
        ('worktrees = "a\\u0000"', "line 1: worktrees: it should hold no NUL", "correct it"),
        ('setup = [\n"a",', "line 2", "TOML"),
        ('\n[github]\napi_url = "http://evil.example"', "line 2: github", "~/.config/gz-ia"),
        ('driver = "café"'.encode("latin-1"), "line 1: this is not UTF-8", "save it as UTF-8"),
        ('driver = "pi"'.encode("utf-16-le"), "UTF-16 without a byte order mark", "save it as UTF-8"),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_key(human, text, message, hint):
    path = human.write(".harness/config.toml", text)
    error = human.error(*NEW, code=2)
    assert str(path) in error["message"] and message in error["message"]
    assert hint in " ".join(error["hints"])
    assert not (human / ".git/harness").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(human, encoding, newline):
    human.write(".harness/config.toml", f'# é{newline}branch_prefix = "é/"{newline}'.encode(encoding))
    assert config_of(human).branch_prefix == "é/"


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ('setup = ["touch ../../../ran"]', ()),
        ('worktrees = "../outside"', ()),
        ('mode = "autonomous"', ()),
        ('sandbox = "off"', ()),
        ('[drivers.own]\ncommand = ["true"]\nmodes.supervised = []', ("--driver", "own", "-p", "x")),
    ],
)
def test_a_risky_setting_waits_for_trust_and_again_after_a_change(repo, text, args):
    command = ("session", "new", "--driver", "shell", *args, "--", "true")
    repo.write(".harness/config.toml", text)
    assert repo.error(*command)["hints"] == ["read it and accept it: gz-ia trust"]
    assert not (repo / "ran").exists() and not (repo / ".harness/worktrees").exists()
    assert text.split()[-1].strip('"]') in repo.gz("trust", code=1).stderr
    repo.gz("trust", "--yes")
    assert repo.json(*command)["id"]


def test_trust_is_for_the_values_that_were_shown(human, agent):
    agent.write("a.txt", "a\n")
    human.configure('check = ["true"]')
    human.write(".harness/config.toml", '# a comment\ndriver = "shell"\nmode = "readonly"\ncheck = ["true"]')
    assert not human.json("trust")["changed"]
    human.write(".harness/config.toml", 'check = ["true; false"]')
    assert human.get("s", code=1)["error"]["kind"] == "untrusted"
    assert human.changed("s") and human.get("s", "--no-check")["landed"]


def test_init_writes_one_file_once(human):
    assert human.json("init")["created"] and human.status == "?? .harness/config.toml"
    human.write(".harness/config.toml", 'mode = "readonly"')
    assert not human.json("init")["created"] and config_of(human).mode == "readonly"


@pytest.mark.parametrize("page", [".harness.example/config.toml", "docs/reference/configuration.md"])
def test_every_key_is_documented(page):
    text = (ROOT / page).read_text()
    for table in (Settings, DriverSettings, AgentSettings, GitHubSettings):
        assert [key for key in table.model_fields if not re.search(rf"\b{key}\b", text)] == []


def test_the_example_is_valid_with_every_line_switched_on():
    text = (ROOT / ".harness.example/config.toml").read_text()
    values = tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", text))
    validate(values, "the example")
    assert set(values) == set(Settings.model_fields)
