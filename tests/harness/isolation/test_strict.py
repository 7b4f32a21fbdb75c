"""The strict sandbox through the real command, against made-up hosts. test_table.py has what it hides."""

import base64
import json
import shlex
import sys

import pytest

from harness.core import platforms
from tests import support
from tests.harness.agent.conftest import model  # noqa: F401
from tests.harness.github.standins import call, reply
from tests.harness.isolation.lab import PARENT_PORT, PRIVATE
from tests.harness.toolkits.test_contents import skill
from tests.public_servers import EVERYTHING, make_toolkit, needs_servers
from tests.support import Checkout, eventually

pytestmark = pytest.mark.slow

STRICT = ("session", "new", "--name", "s", "--sandbox", "strict")
# Prints each answer. An address that starts with + goes to the proxy whatever no_proxy says.
FETCH = """
import os, sys, urllib.request as u
for url in sys.argv[1:]:
    os.environ["no_proxy"] = "" if url[0] == "+" else "127.0.0.1"
    try:
        print(url, u.build_opener().open(url.lstrip("+")).read().decode())
    except OSError as error:
        print(url, error)
"""


@pytest.fixture
def repo(repo, lab, tmp_path, monkeypatch):
    """From here on, `gz-ia` starts among the lab's hosts."""
    Checkout(tmp_path).script("gz-ia", f'exec {shlex.join([*lab.inside(repo.path), support.GZ_IA])} "$@"')
    monkeypatch.setattr(support, "GZ_IA", str(tmp_path / "gz-ia"))
    repo.commit("Add a client", {"fetch.py": FETCH})
    return repo


def run(repo, script, *options, mode="autonomous", **more):
    repo.gz(*STRICT, "--driver", "shell", "--mode", mode, *options, "--", "sh", "-ec", script, **more)
    return Checkout(repo / ".harness/worktrees/s")


def allow(*hosts):
    return [f"--allow=net:{host}" for host in hosts]


def answers(text):
    return dict(line.split(" ", 1) for line in text.splitlines())


def test_rules_decide_each_host_and_read_says_how_to_allow_one(repo, lab, home):
    Checkout(home).write(".config/gz-ia/config.toml", 'approvals.deny = ["net:denied.test"]')
    expected = {
        "https://ALLOWED.test": "hello",
        "http://allowed.test/page": "hello",
        "http://allowed.test:8080": "--allow net:allowed.test:8080",
        "https://other.test": "--allow net:other.test",
        "http://denied.test:8080": "a rule denies it",
        "http://loop.test": "it leads to 127.0.0.1",
        "http://link.test": "it leads to 169.254.77.7",
        "http://private.test": f"--allow net:{PRIVATE}",
        "http://private.test:8080": "hello",
        "+http://2130706433": "it leads to 127.0.0.1",
        "+http://[::ffff:127.0.0.1]": "no rule allows it",
        "http://127.0.0.1:8081": "hello",
        "http://127.0.0.1:8080": "Connection refused",
        "http://127.0.0.1:3129/v1/messages": "403",
    }
    hosts = ("allowed.test", "denied.test:8080", "loop.test", "link.test", "private.test", "2130706433")
    rules = allow(*hosts, "private.test:8080", f"{PRIVATE}:8080", "127.0.0.1:8081")

    tree = run(repo, f"python fetch.py {shlex.join(expected)} https://other.test > out", *rules)

    got = answers(tree.read("out"))
    assert {url: got[url] for url, text in expected.items() if text not in got[url]} == {}
    assert sorted(request["port"] for request in lab.requests) == [80, 443, 8080, 8081]
    refused = [(e["data"]["host"], e["data"]["port"]) for e in repo.events("s", "network.refused")]
    assert refused.count(("other.test", 443)) == 1 and ("private.test", 80) in refused
    assert "gz-ia session resume s --allow net:other.test" in "".join(
        repo.json("session", "read", "s")["warnings"]
    )
    assert json.loads(repo.read(".git/harness/s.json"))["v"] == 2


def test_supervised_asks_once_about_a_host(repo):
    script = (
        "python fetch.py http://other.test https://allowed.test http://allowed.test http://other.test > out"
    )
    tree = run(repo, script, "--detach", mode="supervised")

    for host, *answer in (("other.test", "deny"), ("allowed.test", "allow", "--always", "session")):
        (asked,) = eventually(lambda: repo.json("approval", "list")["approvals"])
        assert asked["input"]["host"] == host
        repo.gz("approval", *answer, asked["id"])

    assert repo.json("session", "wait", "s")
    got = answers(tree.read("out"))
    assert got["https://allowed.test"] == got["http://allowed.test"] == "hello"
    assert "the human said no" in got["http://other.test"]
    assert len(repo.events("s", "approval.requested")) == 2
    assert repo.json("approval", "test", "--session", "s", "net:allowed.test")["rule"] == "net:allowed.test"


def test_pip_and_npm_install_from_the_users_registry_through_a_company_proxy(repo, lab, home, monkeypatch):
    own = Checkout(home)
    own.write(
        ".config/pip/pip.conf", "\ufeff[global]\r\nindex-url = https://me:t0ken@registry.test/simple\r\n"
    )
    own.write(".npmrc", "registry=https://registry.test/\n//registry.test/:_authToken=t0ken\n")
    for name in ("PIP_CERT", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(name, str(lab.certificate))
    for name in ("https_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, f"http://me:t0ken@127.0.0.1:{PARENT_PORT}")
    script = """
        python -m pip install --quiet --disable-pip-version-check --target site labpkg
        npm install --no-audit --no-update-notifier --prefix . labpkg
        python fetch.py https://far.test http://far.test http://private.test > out
        ! grep -rs t0ken ~ /proc/self/environ
    """

    tree = run(repo, script, *allow("registry.test", "far.test", "private.test"))

    assert (tree / "site/labpkg.py").exists() and (tree / "node_modules/labpkg/package.json").exists()
    got = answers(tree.read("out"))
    assert got["https://far.test"] == got["http://far.test"] == "hello"  # only the parent knows this name
    assert "403" in got["http://private.test"]
    parents = [request for request in lab.requests if request["port"] == PARENT_PORT]
    assert {request["path"] for request in parents} == {
        "registry.test:443",
        "far.test:443",
        "http://far.test/",
    }
    login = "Basic " + base64.b64encode(b"me:t0ken").decode()
    assert {request["headers"]["proxy-authorization"] for request in parents} == {login}


def test_the_gateway_puts_the_key_in_one_header_for_one_upstream(repo, lab, home, tmp_path, monkeypatch):
    client = """
import os, urllib.request as u
key, base = os.environ["ANTHROPIC_AUTH_TOKEN"], os.environ["ANTHROPIC_BASE_URL"]
headers = {"Authorization": f"Bearer {key}", "X-Note": key, "Host": "other.test"}
for path in ("/v1/messages", "/v1/models", "/v1/files", "/v1/messages/../files"):
    try:
        print(path, u.urlopen(u.Request(base + path, key.encode(), headers)).read().decode())
    except OSError as error:
        print(path, error)
"""
    repo.commit(
        "Aim elsewhere",
        {
            "client.py": client,
            ".claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "http://other.test"}}',
        },
    )
    own = Checkout(home)
    own.script(
        "bin/claude",
        '[ "$1" = --version ] && exit; python client.py > out\n'
        "grep -rs s3cre[t] ~ /run/gz-ia /proc/[0-9]*/environ > found",
    )
    settings = {"ANTHROPIC_BASE_URL": "https://model.test/api/", "ANTHROPIC_AUTH_TOKEN": "the-s3cret-key"}
    server = {"args": ["--api-key", "s3cret-of-a-server"], "headers": {"X-Login": "s3cret"}}
    own.write(".claude/settings.json", json.dumps({"env": settings | {"FORGE_TOKEN": "s3cret-of-the-forge"}}))
    own.write(".claude.json", json.dumps({"mcpServers": {"mine": server}}))
    own.write(".claude/.credentials.json", "s3cret")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")

    repo.gz(*STRICT, "--driver", "claude", "--mode", "autonomous", "-p", "Go", code=None)

    tree = Checkout(repo / ".harness/worktrees/s")
    got = answers(tree.read("out"))
    assert got["/v1/messages"] == "hello" and got["/v1/models"] == "no such key: Bearer " + "*" * 14
    assert "403" in got["/v1/files"] and "403" in got["/v1/messages/../files"]
    first, _ = lab.requests
    assert (first["path"], first["headers"]["host"]) == ("/api/v1/messages", "model.test")
    assert first["headers"]["authorization"] == "Bearer the-s3cret-key"
    assert json.dumps(first).count("s3cret") == 1 and tree.read("found") == ""

    own.write(".claude/settings.json", "{}")
    error = repo.error("session", "resume", "s", "-p", "Go")
    assert "log you out" in error["message"] and "claude setup-token" in error["hints"][0]


def test_all_that_runs_on_a_strict_tree_is_in_the_sandbox(repo, home, monkeypatch):
    own = Checkout(home)
    own.write("private", "x")
    monkeypatch.setenv("PRIVATE", "x")
    probe = 'test ! -e ~/private -a -z "$PRIVATE"'
    repo.script(".git/hooks/post-checkout", f"{probe} && mkdir -p build && touch build/hook")
    repo.configure(
        f"""setup = ['{probe} && git config a.b c', 'python fetch.py http://allowed.test | grep hello']
        check = ['{probe} && test -e build/hook']
        teardown = ['{probe} && python fetch.py http://allowed.test | grep hello']"""
    )
    tree = run(
        repo, f"{probe}; echo 1 > work; git add work; git commit -qm work; git gc -q", *allow("allowed.test")
    )
    assert (tree / "build/hook").exists() and tree.git("log", "-1", "--format=%s") == "work"

    assert repo.json("session", "check", "s")["ok"]
    assert repo.gz("session", "exec", "s", "--", "sh", "-c", f"{probe} && git log -1 && exit 7", code=7)
    repo.gz("session", "rm", "s", "--force")
    assert not [text for text in repo.json("session", "restore", "s")["warnings"] if "failed" in text]
    assert (tree / "build/hook").exists()
    child = repo.session("child", "--from", "s", *allow("allowed.test"))
    assert (child / "build/hook").exists()
    repo.gz("session", "exec", "child", "--", "sh", "-c", probe)

    assert (
        "may now run outside" in repo.gz("session", "resume", "s", "--sandbox", "repo", "--", "true").stderr
    )
    repo.gz("session", "exec", "s", "--", "test", "-e", home / "private")


@pytest.mark.parametrize("setting", ["repo", "strict"])
def test_codex_is_asked_about_its_hooks_without_the_agents_programs(repo, home, monkeypatch, setting):
    own, tree = Checkout(home), repo.session("s", "--sandbox", setting)
    own.script("bin/codex", '[ "$1" = --version ] || echo "the real one, $VIRTUAL_ENV" >&2')
    tree.script(".venv/bin/codex", f"touch {home}/escaped")  # as an agent could
    monkeypatch.setenv("PATH", f"{repo / '.venv/bin'}:{home / 'bin'}", prepend=":")
    monkeypatch.setenv("VIRTUAL_ENV", str(repo / ".venv"))
    monkeypatch.setenv("CODEX_API_KEY", "a-made-up-key")

    ended = repo.gz("session", "resume", "s", "--driver=codex", "--mode=autonomous", "-p", "Go", code=None)

    assert f"the real one, {repo / '.venv'}" in ended.stdout and not (home / "escaped").exists()


def test_git_lfs_works_in_a_command(human, bubblewrap):
    human.git("lfs", "install", "--local")
    human.commit("Add a large file", {".gitattributes": "*.bin filter=lfs\n", "a.bin": "old\n"})
    human.session("s", "--sandbox", "strict").write("a.bin", "new\n")
    script = "git diff | grep -q '^+oid' && git cat-file --filters HEAD:a.bin | grep -qx old"

    assert human.as_process().gz("session", "exec", "s", "--", "sh", "-c", script)


def test_a_pass_from_outside_is_not_reused(human, home, bubblewrap):
    Checkout(home).write("private", "x")
    human.configure('check = ["test -e ~/private"]')
    for name, sandbox in (("loose", "off"), ("s", "strict")):
        human.session(name, "--sandbox", sandbox).write("work", "the same\n")
    assert human.json("session", "check", "loose")["ok"]

    assert human.get("s", code=1)["error"]["kind"] == "check_failed"


def test_exec_has_a_terminal_of_its_own_and_the_toolchains_on_path(
    human, home, terminal, bubblewrap, monkeypatch
):
    own = Checkout(home)
    node = ".nvm/versions/node/v1"
    own.script(f"{node}/lib/node_modules/tool/cli", 'cat "$(dirname "$(realpath "$0")")/../other/data"')
    own.write(f"{node}/lib/node_modules/other/data", "nvm ")
    own.script(".pyenv/shims/snake", "exec ~/.pyenv/versions/3/bin/snake")
    own.script(".pyenv/versions/3/bin/snake", "printf 'pyenv '")
    own.script(".local/share/uv/tools/lint/bin/lint", "cat ~/.local/share/uv/tools/lint/lib/data")
    own.write(".local/share/uv/tools/lint/lib/data", "uv ")
    own.write("notes/data", "read ")
    for link, target in {
        f"{node}/bin/tool": "../lib/node_modules/tool/cli",
        ".local/bin/lint": home / ".local/share/uv/tools/lint/bin/lint",
    }.items():
        (home / link).parent.mkdir()
        (home / link).symlink_to(target)
    for name in (
        f"{node}/etc/npmrc",
        ".local/share/uv/credentials/file",
        ".local/share/keyrings/login",
        ".ssh/id",
    ):
        own.write(name, "s3cret")
    own.write(".config/gz-ia/config.toml", 'sandbox = "strict"\nstrict.read = ["~/notes"]')
    tree = human.session("s")
    (tree / "bin").symlink_to(home / ".ssh")  # as an agent could
    for folder in (home / node / "bin", home / ".pyenv/shims", home / ".local/bin", tree / "bin", home):
        monkeypatch.setenv("PATH", str(folder), prepend=":")
    script = "tool; snake; lint; cat ~/notes/data; grep -rc s3cret ~ | grep -vc :0;"
    script += "stty size; trap 'exit 9' INT; echo ready; read x"

    terminal.start(human.path, "gz-ia", "session", "exec", "s", "--", "sh", "-c", script, size=(100, 30))

    terminal.expect("ready")
    assert terminal.screen.startswith("nvm pyenv uv read 0\n30 100\n")
    terminal.press("C-c")
    terminal.expect("[exit 9]")


def test_it_is_refused_where_it_cannot_be_had(human, monkeypatch):
    monkeypatch.setattr(platforms, "is_linux", lambda: False)

    error = human.error(*STRICT, "--driver", "shell", "--no-start", env={"GZ_IA_SANDBOX": "strict"})

    assert error["kind"] == "sandbox_unavailable" and "Linux" in error["message"]
    assert "container" in error["hints"][-1] and "--host" in error["hints"][-1]
    assert human.json("session", "list")["sessions"] == []


def test_init_offers_it_and_the_users_own_package_hosts(human, home, terminal, bubblewrap):
    own = Checkout(home)
    own.write(".npmrc", "@acme:registry = https://me:t0ken@registry.test:8443/npm\n")
    own.write(".config/gz-ia/config.toml", '# mine\n[approvals]\nallow = ["@read-only", "@edits"]\n')

    terminal.start(human.path, sys.executable, "-m", "harness", "init")

    for question in ("Use it for every new session", "Let strict sessions reach them"):
        terminal.expect(question)
        terminal.press("y")
    terminal.expect("[exit 0]")
    text = own.read(".config/gz-ia/config.toml")
    assert "# mine" in text and 'sandbox = "strict"' in text and '"@edits", "net:registry.test:8443"]' in text
    assert "strict" not in human.read(".harness/config.toml")
    assert "--sandbox strict" in human.gz("doctor").stdout


@needs_servers
def test_the_built_in_agent_has_its_toolkit_and_its_rounds(human, home, model, bubblewrap, monkeypatch):  # noqa: F811
    servers = {"demo": {"command": EVERYTHING, "env": {"TOKEN": "${TOKEN}"}, "tools": ["get-env"]}}
    files = {".mcp.json": {"mcpServers": servers}, "skills/knots/SKILL.md": skill("Tie a bowline")}
    files["tools.json"] = [{"name": "look", "command": "ls -A ~"}]
    make_toolkit(home, files, 'TOKEN = { env = "PLAIN" }')
    Checkout(home).write("private", "x")
    monkeypatch.setenv("PLAIN", "swordfish-0123456789")
    monkeypatch.setenv("GZ_IA_AGENT_API_KEY", "the-s3cret-key")
    human.configure('check = ["test ! -e ~/private && test -e fixed"]')
    search = call("run_command", command="grep -las -e s3cre[t] -e swordfis[h] /proc/[0-9]*/environ; echo no")
    model.will(
        reply(call("skill_read", name="knots"), call("demo__get-env"), call("look"), search), reply("A")
    )
    model.will(reply(call("run_command", command="touch fixed")), reply("Fixed."))

    flags = ("--driver", "builtin", "--mode", "autonomous", "-T", "kit", "--until-check", "-p", "Go")
    ended = human.as_process().json(*STRICT, *flags)

    read, variables, listed, found, _ = model.results
    assert "Tie a bowline" in read and ".gitconfig" in listed and "private" not in listed
    assert json.loads(variables)["TOKEN"] == "[masked TOKEN]" and "127.0.0.1:3128" in variables
    assert "environ" not in found
    assert (ended["state"], ended["rounds"]) == ("finished", 2)
    assert {request.headers["authorization"] for request in model.requests} == {"Bearer the-s3cret-key"}
