"""Servers and commands are read as people write them."""

import json

import pytest

from harness.core.errors import InputError
from harness.toolkits.commands import read_commands
from harness.toolkits.folder import Toolkit, open_toolkit
from harness.toolkits.servers import read_servers
from tests.support import Checkout

DOCS = {"docs": {"command": "npx", "args": ["-y", "@acme/docs", "8080"], "env": {"TOKEN": "${TOKEN}"}}}
CLEAN = json.dumps({"mcpServers": DOCS}, indent=2)


@pytest.fixture
def kit(tmp_path):
    def make(files, name="kit"):
        for path, content in files.items():
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
            Checkout(tmp_path / name).write(path, text)
        return open_toolkit(Toolkit(name, tmp_path / name, "user"))

    return make


@pytest.mark.parametrize(
    "files",
    [
        {".mcp.json": CLEAN},
        {".mcp.json": CLEAN.replace("\n", " \r\n").encode("utf-8-sig")},
        {".mcp.json": CLEAN.encode("utf-16")},
        {".mcp.json": "// ours, at https://x\n" + CLEAN.replace('"8080"', '8080, /* the "port" */')},
        {".mcp.json": {"$schema": "x", **DOCS, "off": {"disabled": True}}},
        {".mcp.json": CLEAN.replace("mcpServers", "servers")},
        {".mcp.json": CLEAN.replace('"npx"', '"cmd"').replace('"-y"', '"/c", "npx", "-y"')},
        {".mcp.json": {"docs": {**DOCS["docs"], "command": "npx -y @acme/docs 8080", "args": None}}},
        {".mcp.json": "", "toolkit.json": {"id": "x", "mcp_servers": DOCS, "env": None}},
        {".mcp.json": CLEAN, "toolkit.json": {"mcpServers": DOCS}},
    ],
)
def test_every_spelling_gives_the_same_server(kit, files):
    (server,) = read_servers([kit(files)])
    assert (server.name, server.target, server.secrets) == ("docs", "npx -y @acme/docs 8080", {"TOKEN": True})


def test_paths_resolve_in_the_toolkit_and_names_are_secrets(kit):
    arguments = ["main.js", "--db=./new.db", "${CLAUDE_PLUGIN_ROOT}/x", "${workspaceFolder}", "skills", "a/b"]
    servers = {
        "My Files": {"command": "bin/serve", "args": arguments, "env": {"A": "${env:A}", "B": "${B:-b}"}},
        "module": {"command": "python3", "args": ["-m", "own.main"]},
        "web": {"url": "${API}/${input:web-key}", "bearer_token_env_var": "WEB", "read_only": ["get_*"]},
        "npm": {"command": "npx", "args": ["own"]},
        "installed": {"command": "own"},
        "remote": {"command": "mcp-remote", "args": ["Key:${KEY}"], "env": {"KEY": "Bearer ${TOKEN}"}},
        "blank": {"type": "http", "url": "", "headers": {"X": "${UNUSED}"}},
    }
    manifest = {"env": {"API": "https://api.test", "OWN": ""}}
    toolkit = kit(
        {
            ".mcp.json": servers,
            "toolkit.json": manifest,
            "main.js": "",
            **dict.fromkeys(("own/main.py", "node_modules/.bin/own"), ""),
        }
    )
    files, module, web, npm, installed, remote, blank = read_servers([toolkit])

    expected = "KIT/bin/serve KIT/main.js --db=KIT/new.db KIT/x ${workspaceFolder} skills a/b"
    assert (files.name, " ".join(files.argv)) == ("My_Files", expected.replace("KIT", str(toolkit.folder)))
    assert files.secrets == {"A": True, "B": False, "OWN": False}
    assert (files.cwd, module.cwd, npm.cwd) == (None, str(toolkit.folder), str(toolkit.folder))
    assert installed.argv == (f"{toolkit.folder}/node_modules/.bin/own",)
    assert (web.url, web.secrets) == ("https://api.test/${input:web-key}", {"web-key": True, "WEB": True})
    assert web.only_reads("get_page", marked=False) and not web.only_reads("search", marked=True)
    assert (remote.argv[1], remote.secrets) == ("Key:${KEY}", {"TOKEN": True, "OWN": False})
    assert (blank.target, blank.secrets) == ("", {})


def test_the_commands_of_the_go_layout(kit):
    declared = [
        {"name": "lint", "command": "python3 'tools/check.py' README.md | tee out", "schema": {}},
        {"name": "count", "script_path": ".gz-ia/toolkits/kit/bin/n.sh", "schema": {"kind": "object"}},
    ]
    scripts = {"tools/check.py": "", "tools/hello.py": "\ufeff#!/usr/bin/env python3\r\n", "bin/n.sh": ""}
    scripts["tools/check"] = "#!/bin/sh"  # its path is the start of one that an entry uses
    toolkit = kit({"tools.json": declared, **scripts, "tools/README.md": "", "README.md": ""})

    found = {
        c.name: (c.target.replace(str(toolkit.folder), "KIT"), c.schema) for c in read_commands([toolkit])
    }

    assert found == {
        "lint": ("python3 KIT/tools/check.py README.md | tee out", {}),
        "count": ("sh KIT/bin/n.sh", {}),
        "check": ("/bin/sh KIT/tools/check", {}),
        "hello": ("/usr/bin/env python3 KIT/tools/hello.py", {}),
    }


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (".mcp.json", CLEAN.replace('"npx",', '"npx"'), "line 5: Expecting ',' delimiter"),
        (".mcp.json", {"a": {"url": "http://a"}, "b": {"url": "b.test"}}, "line 6: b: url: it should start"),
        (".mcp.json", {"a": {"command": "a", "args": "-y"}}, "line 4: a: args: it should be a valid list"),
        (".mcp.json", {"servers": {"a": {"comand": "a"}}}, "line 3: a: it should have either a command or"),
        (".mcp.json", '{"a": {"url": ""},\n"a": {"command": "a"}}', "line 2: a is there twice"),
        (".mcp.json", {"a": {"command": "a", "env": {"N": None}}}, "line 5: a: env: N: it should be"),
        (".mcp.json", [1], "line 1: it should be an object"),
        ("toolkit.json", {"env": ["A"]}, "line 2: env: it should be a valid dictionary"),
        ("tools.json", [{"name": "a", "command": "a"}, {"name": "b"}], "line 7: b: it should have a name"),
        ("tools.json", {"a": "b"}, "line 1: it should be a list"),
    ],
)
def test_a_broken_file_is_named_with_its_line(kit, file, content, message):
    with pytest.raises(InputError) as raised:
        read_commands([kit({file: content})])
    assert f"/kit/{file}, {message}" in raised.value.message


@pytest.mark.parametrize(
    "files",
    [
        {".mcp.json": {"x": {"command": "./serve"}}},
        {"tools/x.sh": ""},
        {"toolkit.json": '{"env": {"x": "NAME"}}'},
    ],
)
def test_one_name_defined_differently_names_both_toolkits(kit, files):
    same = {".mcp.json": DOCS, "tools.json": [{"name": "lint", "command": "ruff check"}]}
    alike = [kit(same, "a"), kit(same, "b")]
    assert (len(read_servers(alike)), len(read_commands(alike))) == (1, 1)

    both = [kit(json.loads(json.dumps(files).replace("NAME", name)), name) for name in ("one", "two")]
    with pytest.raises(InputError, match=r"(?s) x is defined twice.*one: .*two: "):
        read_servers(both), read_commands(both)
