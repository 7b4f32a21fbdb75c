"""A session and its check run the session's code, with real pip, uv and npm, and no registry."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

pytestmark = pytest.mark.slow

BACKENDS = {
    "hatchling": '[build-system]\nrequires = []\nbuild-backend = "hatchling.build"\n',
    # With a flat layout, setuptools installs a finder in place of a path file.
    "setuptools": '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"\n'
    '[tool.setuptools]\npackages = ["app"]\n',
}
PROJECT = '[project]\nname = "app"\nversion = "1"\nscripts = { selftest = "app:main" }\n'
GOOD, BROKEN = "def main():\n    print(__file__)\n", "def main():\n    raise SystemExit('broken')\n"


def run(checkout, *argv, **env):
    result = subprocess.run(argv, cwd=checkout.path, env=os.environ | env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(human, venv, installer="uv", backend="hatchling", editable=True, project="."):
    files = {".gitignore": ".venv\n*.egg-info\n__pycache__\n", "app/__init__.py": GOOD}
    human.commit(files=files | {"pyproject.toml": PROJECT + BACKENDS[backend]})
    python, target = f"{human / venv}/bin/python", ["-e", project] if editable else [project]
    if installer == "uv":
        run(human, "uv", "venv", "--offline", "--python", sys.executable, human / venv)
        argv = ["uv", "pip", "install", "--offline", "--python", python]
    else:
        run(human, sys.executable, "-m", "venv", "--without-pip", human / venv)
        argv = [python, "-m", "pip", "install", "--no-index"]
    # pip and the build back ends are borrowed from the tests' own environment.
    run(human, *argv, "--no-build-isolation", *target, PYTHONPATH=sysconfig.get_path("purelib"))
    run(human, human / venv / "bin/selftest")  # which leaves bytecode


def activated(venv):
    return {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}"}


def new(human, **options):
    return human.gz("session", "new", "--name", "s", "--driver", "shell", "--no-start", **options).stderr


def worktree(human):
    return type(human)(human.json("session", "show", "s")["path"])


def assert_the_check_follows_the_session(human, file, broken, **options):
    assert "checkout's code" not in new(human, **options)
    agent = worktree(human)
    agent.write("notes.txt", "n\n")
    assert human.json("session", "check", "s", **options)["ok"]
    agent.write(file, broken)
    assert "broken" in human.error("session", "check", "s", **options)["failed"]["output"]
    return agent


def assert_no_pass(human, culprit, **options):
    assert culprit in new(human, **options)
    worktree(human).write("notes.txt", "n\n")
    error = human.error("session", "get", "s", "--yes", **options)
    assert (error["kind"], error["failed"]) == ("check_failed", None)
    assert culprit in " ".join(error["checkout_code"])
    assert human.json("session", "show", "s")["check"] == "failed"
    assert not human.error("session", "get", "s", "--yes", **options)["remembered"]


@pytest.mark.parametrize(
    ("installer", "backend", "folder"),
    [("pip", "setuptools", "../with space"), ("uv", "hatchling", ".harness/worktrees")],
)
def test_a_copied_environment_runs_its_worktrees_code(human, installer, backend, folder):
    install(human, ".venv", installer, backend)
    human.write(".worktreeinclude", ".venv/\n")
    human.configure(f'check = [".venv/bin/selftest"]\nworktrees = "{folder}"')
    before = human.files()
    agent = assert_the_check_follows_the_session(human, "app/__init__.py", BROKEN)
    agent.write("app/__init__.py", GOOD)
    human.gz("session", "rm", "--force", "s")
    assert not list((human / ".git/harness/s.d/ignored").rglob("selftest"))
    human.gz("session", "restore", "s")
    assert run(agent, "sh", "-c", ". .venv/bin/activate; selftest") == f"{agent / 'app/__init__.py'}\n"
    (origin,) = (agent / ".venv").rglob("direct_url.json")
    assert json.loads(origin.read_text())["url"] == agent.path.as_uri()
    assert human.files() == before


def test_an_activated_environment_is_swapped_even_if_it_was_reached_through_links(human, tmp_path):
    (alias := tmp_path / "alias").symlink_to(human.path)
    install(human, tmp_path / "elsewhere", project=str(alias))
    (human / ".venv").symlink_to(tmp_path / "elsewhere")
    human.write(".worktreeinclude", ".venv\n")
    human.configure("""check = ['test "$VIRTUAL_ENV" = "$PWD/.venv"', "selftest"]""")
    assert_the_check_follows_the_session(human, "app/__init__.py", BROKEN, env=activated(alias / ".venv"))


@pytest.mark.parametrize("venv", [".venv", "../outside"])
def test_an_environment_that_the_worktree_does_not_own_gives_no_pass(human, venv):
    install(human, venv)
    human.configure('check = ["selftest"]')
    assert_no_pass(human, "app.pth", env=activated((human / venv).resolve()))


def test_a_plain_install_is_a_copy_of_the_checkouts_code(human):
    install(human, ".venv", editable=False)
    human.write(".worktreeinclude", ".venv/\n")
    human.configure('check = [".venv/bin/selftest"]')
    assert_no_pass(human, "app-1.dist-info")


def test_pythonpath_leads_to_the_worktree_and_what_is_deleted_there_gives_no_pass(human):
    human.commit(files={"src/app.py": GOOD, ".gitignore": "__pycache__\n"})
    human.configure("""check = ["python -c 'import app; app.main()'"]""")
    env = {"PYTHONPATH": str(human / "src")}
    agent = assert_the_check_follows_the_session(human, "src/app.py", BROKEN, env=env)
    shutil.rmtree(agent / "src")
    assert "PYTHONPATH" in human.error("session", "check", "s", env=env)["checkout_code"][0]


@pytest.fixture
def workspace(human):
    if not shutil.which("npm"):
        pytest.skip("needs npm: install Node with your package manager")
    root = {"name": "root", "workspaces": ["packages/*"]}
    human.write("package.json", json.dumps(root))
    human.write("packages/core/package.json", '{"name": "@app/core", "version": "1.0.0"}')
    human.write("packages/core/index.js", "")
    human.write(".gitignore", "node_modules\n")
    run(human, "npm", "install", "--offline", "--no-audit", "--no-update-notifier")
    human.commit()
    return """check = ["node -e \\"require('@app/core')\\""]\n"""


THROWS = "throw new Error('broken')\n"


def test_a_workspace_link_above_the_worktree_gives_no_pass_until_setup_installs(human, workspace):
    human.configure(workspace)
    assert_no_pass(human, "node_modules/@app/core")
    human.configure(workspace + 'setup = ["npm ci --offline --no-audit --no-update-notifier"]')
    assert human.json("session", "check", "s")["ok"]
    worktree(human).write("packages/core/index.js", THROWS)
    assert "broken" in human.error("session", "check", "s")["failed"]["output"]


def test_copied_workspace_links_lead_to_the_sessions_packages(human, workspace):
    human.write(".worktreeinclude", "node_modules/\n")
    human.configure(workspace)
    agent = assert_the_check_follows_the_session(human, "packages/core/index.js", THROWS)
    shutil.rmtree(agent / "packages/core")
    assert "@app/core" in human.error("session", "check", "s")["checkout_code"][0]


def test_third_party_packages_above_are_not_the_checkouts_code(human):
    human.commit(files={".gitignore": "node_modules\n"})
    human.write("node_modules/.pnpm/pad@1/node_modules/pad/index.js", "")
    (human / "node_modules/pad").symlink_to(".pnpm/pad@1/node_modules/pad")
    human.configure('check = ["test ! -e bad || (echo broken; false)"]')
    assert_the_check_follows_the_session(human, "bad", "")
