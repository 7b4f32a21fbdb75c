"""A host whose reports are wrong, by a fault or on purpose, changes nothing here but that session's files."""

import json
import sys

import pytest

from tests.hosts.test_journey import finish, start
from tests.support import eventually

pytestmark = [pytest.mark.slow, pytest.mark.linux]

# The real gz-ia, but for what the file `alter` does to each report.
ALTERING = f"""#!{sys.executable}
import pathlib
from harness.__main__ import main
from harness.on_host import report, serve

def altered(exchange, **arguments):
    def git(*args, stdin=b""):
        return exchange.repo.git.run(*args, stdin=stdin).stdout

    def tree(*entries):
        body = b"".join(f"{{mode}} {{name}}\\0".encode() + bytes.fromhex(oid) for mode, name, oid in entries)
        return git("hash-object", "-w", "--literally", "-t", "tree", "--stdin", stdin=body).decode().strip()

    def send(oid, *others):
        found["files"]["tree"] = oid
        exchange.reply.seek(0)
        exchange.reply.truncate()
        exchange.reply.write(git("pack-objects", "--stdout", stdin="\\n".join([oid, *others, ""]).encode()))

    if (found := report.report(exchange, **arguments)) and (code := pathlib.Path.home() / "alter").exists():
        blob = git("hash-object", "-w", "--stdin", stdin=b"text").decode().strip()
        exec(code.read_text(), dict(locals()))
    return found

serve._REQUESTS["report"] = altered
main()
"""


@pytest.fixture
def alter(box):
    program = box.home / ".local/bin/gz-ia"
    program.unlink()
    program.write_text(ALTERING)
    program.chmod(0o755)
    return lambda code: box.home.write("alter", code)


def fetch(repo):
    """`exec` fetches before and after its command."""
    return repo.gz("exec", "s", "--", "true", code=None)


def test_bad_objects_are_refused_and_the_last_good_work_stays(repo, box, alter):
    start(repo, "s", "echo good > good")
    finish(repo, "s")
    before = repo.git("for-each-ref"), repo.everything()
    cases = {
        "t = tree(('100644', 'config', blob)); send(tree(('40000', '.git', t)), t, blob)": "hasDotgit",
        "t = tree(('100644', 'out', blob)); send(tree(('40000', '..', t)), t, blob)": "hasDotdot",
        "send(tree(('100644', 'absent', 'ab' * 20)))": "git refuses",
        "send(blob)": "of another kind",
        "trees = [tree(('100644', 'f' * 4000, blob))]\n"
        "for _ in range(9): trees.append(tree(*(('40000', f'd{n}', trees[-1]) for n in range(10))))\n"
        "send(*reversed(trees), blob)": "millions of files",
    }
    for code, cause in cases.items():
        alter(code)
        fetch(repo)
        diff = repo.json("diff", "s", "--stat")
        assert [file["path"] for file in diff["files"]] == ["good"]
        assert cause in diff["warnings"][0] and "box may hold newer work" in diff["warnings"][0]
    assert (repo.git("for-each-ref"), repo.everything()) == before
    repo.get("s")
    assert repo.error("rm", "s")["kind"] == "cannot_keep"

    alter("found['files']['parents'] = ['--output=/tmp/x']")
    assert "makes no sense: files.parents" in fetch(repo).stderr
    alter("")
    eventually(lambda: repo.json("show", "s")["warnings"] == [])


def test_a_hosts_words_stay_data(repo, box, alter):
    alter(
        """
from harness.hosts.messages import RUN_EVENTS
ts, escape = found["run"]["started"] if found["run"] else None, "\\x1b]0;title\\x07"
found.update(mode="readonly", branch="main", host=None, last_message=escape, leaks=[escape])
if ts:
    found["run"].update(place="/tmp", pid=1)
    odd = dict.fromkeys(("id", "role", "text", "tool", "input", "reason", "rule", "message"), [float("nan")])
    odd = [(type, data) for type in (*RUN_EVENTS, "get", "placed") for data in ({}, odd)]
    for event in [event for event in found["events"] if event["type"] == "run.started"]:
        found["events"][:0] = [{**event, "type": type, "data": data} for type, data in odd]
    request = dict(id="abcdef", ts=ts, tool=escape, input={}, answerable=True, call=None, status="pending")
    found["requests"] = [dict(request, action="github_comment", reason="", rule=None, decided=None)]
"""
    )
    start(repo, "s", "sleep 600", "--sandbox", "strict")
    record = json.loads(repo.read(".git/harness/s.json"))
    assert (record["mode"], record["branch"], record["host"]) == ("autonomous", "harness/s", "box")
    assert (record["run"]["place"], record["run"]["pid"]) == (None, None)
    assert not repo.events("s", "get") and len(repo.events("s", "placed")) == 1
    assert [each["action"] for each in repo.json("approval", "list")["approvals"]] == [None]
    for command in ("list", "show s", "logs s", "transcript s", "read s", "metrics s", "approval list"):
        shown = repo.gz(*command.split())
        assert "\x1b" not in shown.stdout + shown.stderr
    assert "[NaN]" not in repo.gz("logs", "s", "--json").stdout
