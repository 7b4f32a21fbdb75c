"""`init`, and what `new` says before it."""

import json
import tomllib

import pytest

from harness.workflows import project
from tests.support import GZ_IA, eventually

CONFIG = ".harness/config.toml"
PIP = "python3 -m venv .venv && .venv/bin/python -m pip install"


def package(test="mocha", **more):
    return {"package.json": json.dumps({"scripts": {"test": test}, **more})}


def settings(human):
    return tomllib.loads(human.read(CONFIG))


@pytest.fixture
def jest(human):
    human.commit(files={**package("jest"), "package-lock.json": "{}"})
    human.write(".env", "A=1\n")
    return human


# fmt: off
PROJECTS = [
    ({}, None, None),
    ({"uv.lock": "", "pyproject.toml": "", "tests/conftest.py": ""}, "uv sync", "uv run python -m pytest"),
    ({"poetry.lock": "", "pytest.ini": ""}, "env -u VIRTUAL_ENV", ".venv/bin/python -m pytest"),
    ({"requirements.txt": "flask"}, f"{PIP} -r requirements.txt", None),
    ({"pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']", "a.py": ""},
     f"{PIP} -e '.[test]' pytest", ".venv/bin/python -m pytest"),
    ({"setup.py": "", "requirements/dev.txt": "tox", "requirements/tests.txt": "pytest"},
     f"{PIP} -r requirements/tests.txt -e . pytest", ".venv/bin/python -m pytest"),
    ({"setup.py": "", "test-requirements.txt": "", "tests/requirements.txt": "", "docs/requirements.txt": ""},
     f"{PIP} -r test-requirements.txt -r tests/requirements.txt -e .", None),
    ({"a.py": "", "pyproject.toml": "[project]\n[dependency-groups]\ndev = ['tox']\n"
      "tests = ['pytest', '--pre', {include-group = 'x'}]\nx = ['mock>=5', {include-group = 'tests'}]"},
     f"{PIP} -e . pytest 'mock>=5'", ".venv/bin/python -m pytest"),
    ({"setup.py": "", "tests/test_a.py": "import unittest"},
     f"{PIP} -e .", ".venv/bin/python -m unittest discover -s ./tests"),
    ({"pyproject.toml": "[tool.codespell]"}, None, None),
    ({"pyproject.toml": "[tool.ruff]", "test_a.py": "import unittest"}, None, "python3 -m unittest"),
    ({"test_a.py": "import unittest"}, None, "python3 -m unittest"),
    ({**package(), "package-lock.json": ""}, "npm ci", "npm test"),
    ({**package(), "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
    ({**package(), "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
    (package('echo "Error: no test specified" && exit 1'), "npm install --no-package-lock", None),
    (package("mocha --watch"), "npm install", None),
    ({**package("", workspaces=["a"]), "a/package.json": package()["package.json"]},
     "npm install", "npm test --workspaces --if-present"),
    ({"package.json": "[{"}, "npm install", None),
    ({"Cargo.lock": ""}, "cargo fetch", "cargo test"),
    ({"go.sum": "", "docs/requirements.txt": ""}, "go mod download", "go test ./..."),
    ({"$(a b)/go.mod": ""}, "cd '$(a b)' && go mod download", "cd '$(a b)' && go test ./..."),
    ({"Makefile": "all:\ntest: all\n"}, None, "make test"),
]
# fmt: on


@pytest.mark.parametrize(("files", "setup", "check"), PROJECTS)
def test_the_commands_follow_from_the_files(human, files, setup, check):
    if files:
        human.commit(files=files)
    assert human.json("init", "--yes")["untrusted"] == []
    found = settings(human)
    assert [line[: len(setup or "")] for line in found.get("setup", [])] == [setup] * bool(setup)
    assert found.get("check") == (check and [check])


@pytest.mark.parametrize(
    ("files", "outside"),
    [
        (package(), False),
        (package(devDependencies={"jest": "29"}), True),
        ({"nodemon.json": "{}"}, True),
        ({"Dockerfile": ""}, True),
        ({"Dockerfile": "", ".dockerignore": ".git\r\n.harness/\r\n"}, False),
    ],
)
def test_worktrees_move_out_only_for_a_tool_that_would_see_them(human, files, outside):
    human.commit(files=files)
    human.write(CONFIG, "setup = []\n")
    human.gz("init", "--yes")
    assert human.session("s").path.is_relative_to(human.path) != outside


def test_it_says_how_to_try_its_guess_and_a_failure_then_blames_no_agent(human):
    human.commit(files={"package.json": "{}", "Makefile": "test:\n"})
    hint = next(line for line in human.gz("init", "--yes").stderr.splitlines() if "this works" in line)
    new, check = (command.split()[1:] for command in hint.rpartition(": ")[2].split("&&"))
    human.write(CONFIG, "check = ['false']\n")
    human.gz("trust", "--yes")
    human.gz(*new)
    assert CONFIG in human.error(*check)["hints"][-1]
    human.session("changed").write("new.txt", "new\n")
    assert "ask the agent" in human.error("check", "changed")["hints"][0]


def test_a_batch_before_any_set_up_names_the_missing_step(human):
    human.write("tonight.md", "- Fix the login\n")
    assert human.error("batch", "tonight.md", "--until-check", code=2)["hints"][-1].endswith("gz-ia init")
    assert human.error("batch", "tonight.md")["hints"][-1].endswith("gz-ia driver list")


def test_env_files_and_the_environment_reach_the_worktree(human):
    human.commit(files={".gitignore": ".env*\n", "setup.py": "", "pytest.ini": "", "a [b]/x": ""})
    wanted = [".env", "a [b]/.env.local", "my env/pyvenv.cfg"]
    for name in (*wanted, ".env.example"):
        human.write(name, "A=1\n")
    human.write("my env/.gitignore", "*\n")
    human.gz("init", "--yes")
    assert settings(human) == {"check": ["'my env/bin/python' -m pytest"]}
    files = human.session("s").files()
    assert set(wanted) <= set(files) and ".env.example" not in files


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_it_keeps_what_the_files_say_and_is_safe_to_repeat(jest, encoding, newline):
    config = ["# ours", "setup = []  # none, on purpose", "", "[drivers.x]", "command = ['x']"]
    jest.commit(files={".gitignore": ".env*\n"})
    for name in (".env.local", ".env.production"):
        jest.write(name, "A=1\n")
    jest.write(CONFIG, newline.join(config).encode(encoding))
    jest.write(".worktreeinclude", newline.join(["*.local", "!.env.prod*"]).encode(encoding))
    jest.gz("init", "--yes")
    config[2:2] = ['check = ["npm test"]', 'worktrees = "../{repo}.worktrees"']
    assert (jest / CONFIG).read_bytes().decode(encoding).split(newline) == [*config, ""]
    included = (jest / ".worktreeinclude").read_bytes().decode(encoding)
    assert included.split(newline) == ["*.local", "!.env.prod*", "/.env", ""]
    again = jest.json("init", "--yes")
    assert again["proposals"] == again["written"] == []


def test_the_users_own_place_for_worktrees_is_not_overridden(jest, home):
    (home / ".config/gz-ia").mkdir(parents=True, exist_ok=True)
    (home / ".config/gz-ia/config.toml").write_text('worktrees = "~/mine"')
    jest.gz("init", "--yes")
    assert set(settings(jest)) == {"setup", "check"}


def test_it_trusts_only_what_it_wrote(jest):
    jest.configure('sandbox = "off"\n')
    # A clone's value is not ours, even if it is the very one that init would propose.
    jest.write(CONFIG, 'sandbox = "off"\nsetup = ["npm ci"]\nmode = "autonomous"\n')
    jest.gz("init", "--yes", env={"GZ_IA_MODE": "readonly"})
    assert "check" in settings(jest) and jest.json("init", "--yes")["untrusted"] == ["mode", "setup"]


def test_yes_takes_no_further_offer(human, monkeypatch):
    offer = project.ProposedSetting(key="mode", value="autonomous", reason="", question="")
    monkeypatch.setattr(project, "_propose", lambda repo: [offer])
    human.gz("init", "--yes")
    assert settings(human) == {}


def test_without_a_terminal_or_yes_it_takes_nothing(jest):
    assert "gz-ia init --yes" in jest.gz("init").stderr
    assert settings(jest) == {} and jest.status == f"?? {CONFIG}"


def test_yes_takes_no_approval_rule(jest, monkeypatch):
    monkeypatch.setattr("harness.cli.commands.project.can_ask", lambda: True)
    assert jest.json("init", "--yes")["rules"] == jest.json("approval", "rules")["rules"] == []


def test_it_writes_through_no_symlink(jest, tmp_path):
    (jest / ".worktreeinclude").symlink_to(tmp_path / "elsewhere")
    assert jest.error("init", "--yes")["kind"] == "in_the_way"
    assert not (tmp_path / "elsewhere").exists() and not (jest / CONFIG).exists()


@pytest.mark.slow
def test_on_a_terminal_it_asks_about_each(jest, terminal, home):
    (home / ".claude").mkdir()
    theirs = {"allow": ["Bash(npm run lint:*)", "Bash(node:*)"], "deny": ["Bash(git push:*)"]}
    (home / ".claude/settings.json").write_text(json.dumps({"permissions": theirs}))
    jest.commit("Allow more", {".claude/settings.local.json": '{"permissions": {"allow": ["Bash(./x)"]}}'})
    terminal.start(jest.path, "env", "GZ_IA_SANDBOX=off", GZ_IA, "init")  # or it would offer a sandbox
    for question, key in (("Copy these", "Enter"), ("Run this", "n"), ("Must this", "y"), ("Keep work", "n")):
        terminal.expect(question)
        assert not (jest / ".worktreeinclude").exists()
        terminal.press(key)
    for rule, key in (("@read-only", "Enter"), ("@check", "Enter"), ("git push *", "y")):
        eventually(lambda: "Keep for" in terminal.screen.partition(rule)[2])  # noqa: B023
        terminal.press(key)
    terminal.expect("[exit 0]")
    assert [
        (each["effect"], each["rule"], each["source"]) for each in jest.json("approval", "rules")["rules"]
    ] == [
        ("deny", "git push *", "repo"),
        ("allow", "@read-only", "repo"),
        ("allow", "npm run lint *", "repo"),
    ]
    assert settings(jest) == {"check": ["npm test"]} and "/.env\n" in jest.read(".worktreeinclude")


def test_new_says_in_one_line_what_is_lacking_until_the_project_is_set_up(human):
    def said():
        lines = human.gz("new", "--no-start", "--driver", "shell").stderr.splitlines()
        return [line for line in lines if "gz-ia init" in line]

    human.commit(files={".gitignore": ".env\nnode_modules\nbuild/\n"})
    human.write("build/out", "")
    assert said() == []
    human.write(".env", "A=1\n")
    human.write("node_modules/a/index.js", "")
    (line,) = said()
    assert "lacks .env, node_modules;" in line
    human.gz("init")
    assert said() == []
