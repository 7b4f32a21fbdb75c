"""What rules say of everyday calls, and of hostile ones."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from drivers import Call
from harness.core.errors import InputError
from harness.rules.propose import propose
from harness.rules.syntax import parse_deny_rule, parse_rule

RULES = ("@read-only", "@edits", "pytest *", "CI=1 npm test", "git commit *")
EVERYDAY = [
    *("git status", "git status -sb", "git log --oneline -5", "git log -n 3 --format='%h %s' -- src"),
    *("git diff HEAD~1 --stat", "git --no-pager diff -U5 HEAD^", "git show HEAD:src/a.py", "git branch -a"),
    *("git -C src status --porcelain=v2", "git diff main...HEAD", "git rev-parse --abbrev-ref HEAD"),
    *(
        "ls",
        "ls -la src",
        "cat src/a.py inner/b.py",
        "head -n 5 src/a.py",
        "tail -20 app.txt",
        "wc -l app.txt",
    ),
    *("grep -rn '/etc/passwd' .", 'grep -rnA3 "a\\|b$" --include="*.py" src', "grep -e /api/ app.txt"),
    *("rg -n 'héllo' -g '*.py'", "rg --files | sort | uniq -c", "sed -n '1,20p;30,$p' app.txt"),
    *("nl -ba app.txt | sed -n 3,5p", "find . \\( -name '*.py' -o -type d \\) ! -path './x/*'"),
    *("cd src", "cd src && cat ../app.txt", "cd src; git status", "ls\npwd # where\n", "ls \\\n  -l"),
    *("ls missing 2>/dev/null || true", "pytest -q 2>&1 | tail -5", "pytest >/dev/null 2>&1", "pytest"),
    *("bash -lc 'git status && ls'", "/bin/zsh -c \"sh -c 'ls'\"", "CI=1 npm test", "'l's", "echo '$(x)' é"),
    *("git commit -m 'One\n\ntwo; rm -rf x'", "ls &&\n  pwd", "ls && \\\n  pwd"),
]
HOSTILE = {
    "another command": [
        *("ls; rm x", "ls && rm x", "ls || rm x", "ls | sh", "ls\nrm x", "ls #\nrm x", "ls # \\\nrm x"),
        *("ls & rm x", "ls &", "(rm x)", "{ rm x; }", "! rm x", "if ls; then rm x; fi", "ls() { rm x; }; ls"),
        *("time rm x", "coproc ls", "env ls", "xargs ls", "eval ls", "pytestx", "./ls", "src/git status"),
        *("'git status'", "", " ", "# nothing", ";", "ls |", "ls 'open", "ls;;ls"),
    ],
    "where the grammar and a shell differ": [
        *("ls\n\\rm x", "ls\n\\\nrm x", "ls\rrm x", "ls\x0brm x", "ls\0; rm x", "ls\u2028x", "ls \udc80"),
        *("cat .\\\n./outside/secret", "find . -name x\\\n -delete", "find . -name \\  -delete"),
        *("find . >/dev/null -delete", "ls &>/dev/null rm x", "ls {fd}>/dev/null", "echo ''#; rm x"),
        *("git log -2>/dev/null", "cat =ls", "ls ^x", "CI\\=1 npm test", "echo {\U00031840"),
    ],
    "expansions": [
        *("ls $(rm x)", "ls `rm x`", 'ls "$(rm x)"', 'ls "`rm x`"', "cat <(rm x)", "ls >(rm x)", "cat $F"),
        *(
            "echo ${x:=y}",
            "echo $((a[0]))",
            'echo "$[x]"',
            "cat ~/x",
            "ls a=~",
            "cat *",
            "cat l?ak",
            "cat [l]eak",
        ),
        *("cat {leak,x}", "cat $'\\x6ceak'", 'cat $"leak"', "pytest $X", 'echo "$\\\n(rm x)"'),
    ],
    "assignments and redirections": [
        *("PATH=. ls", "PATH=.; ls", "export PATH=.", "GIT_PAGER=sh git log", "CI=2 npm test", "X=1 pytest"),
        *("CI=1; npm test", "CI=1 npm test --x", "ls > x", "ls >> x", "ls 2>x", "> x", "ls >&x", "ls >| x"),
        *(
            "cat < leak",
            "cat <> x",
            "ls >/dev/null/../x",
            "ls >/dev/nullx",
            "cat <<E\n$(rm x)\nE",
            "cat <<< x",
        ),
        *("cat </dev/tcp/localhost/9", "ls 2>&1x"),
    ],
    "options that write or run": [
        *("git diff --output=x", "git diff --outp=x", "git log --output x", "git diff --ext-diff"),
        *("git log -n --output=x", "git log --format --output=x", "git show --show-signature"),
        *("git log --format=%GS", "git grep -Osh x", "git grep -nO x", "git branch x", "git branch -D main"),
        *("git -c core.pager=sh log", "git -p log", "git --exec-path=. status", "git log --help", "git"),
        *("git stash", "git config a.b c", "find . -delete", "find . -exec rm '{}' +", "find . -fprint x"),
        *("sed -i 1d app.txt", "sed -n 1p app.txt -i", "sed -ni 1p app.txt", "sed -n '1w x' app.txt"),
        *("sed -n '1e rm x' app.txt", "sed -n '1p;w x' app.txt", "sed -n '1p\nw x' app.txt", "sed -n -f x"),
        *(
            "sort -o x",
            "sort -ro x",
            "sort --compress-program=sh",
            "uniq app.txt x",
            "uniq app.txt -c",
            "uniq -- app.txt x",
        ),
        *("rg --pre sh x", "rg --pre=sh x", "rg -z x", "rg --hostname-bin=sh x", "tail -f app.txt"),
    ],
    "outside the worktree": [
        *("cat /etc/passwd", "cat ../outside/secret", "cat leak", "cat out/secret", "ls ..", "cat loop"),
        *("cat src/../../outside/secret", "cat out/../app.txt", "cat -- leak", "cat /proc/self/cwd/app.txt"),
        *("grep x leak", "grep leak -e x", "grep -f leak x", "grep -R x .", "rg -L x", "rg --files out"),
        *("find / -name x", "find -L .", "find out/", "wc --files0-from=x", "git diff leak app.txt"),
        *("git diff --no-index a b", "git blame --contents leak app.txt", "sed -n 1p leak", "ls ../tree2"),
        *("cd .. && ls", "cd && ls", "cd - && ls", "cd out && pytest", "cd '' && ls", "cd missing; ls"),
        *("cd inner && cd ../.. && ls", "cd src | cat ../app.txt", "ls || cd src && cat ../app.txt"),
        *("ls x && cd src; cat ../app.txt", "ls | cd src && cat ../app.txt", "pushd / && ls"),
        "bash -c 'cd src' && cat ../app.txt",
    ],
    "another repository": [
        *("cd embedded && git status", "cd embedded/sub && git log", "git -C embedded status"),
        *("cd embedded; git commit -m x", "git --git-dir=embedded status", "git -C .. status"),
        "git -C src -C ../embedded status",
    ],
    "wrappers": [
        *("bash -lc 'ls; rm x'", "bash -c ls x", "bash x.sh", "bash -ic ls", "./bash -c ls", 'bash -c "$X"'),
        *("BASH_ENV=x bash -c ls", "bash --rcfile x -c ls", "bash -c ls > x", "bash -c ''"),
    ],
}


def test_everyday_commands_are_allowed_but_only_by_a_rule(place):
    commands = [*EVERYDAY, f"cd {place.path}/src && cat {place.path}/app.txt"]
    assert place.allowed(commands, *RULES) == commands
    assert place.allowed(commands) == place.allowed(commands, "make *", "@edits", "tool:*") == []
    assert place.decide("ls | pytest -q; pwd", *RULES).rule == "@read-only, pytest *"


@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_commands_are_asked(place, kind):
    assert place.allowed(HOSTILE[kind], *RULES) == []


def test_the_folder_must_be_known_and_inside(place):
    calls = [place.command("pytest", folder) for folder in ("src", None, "..", "out", "missing")]
    assert place.allowed(calls, *RULES) == calls[:1]


def test_git_needs_the_sessions_own_repository_under_any_rule(place):
    place.repo.git("init", "-q", str(place.path / "src/deep"))
    calls = [place.command("git status", folder) for folder in ("src", "src/deep", "embedded")]
    assert place.allowed([*calls, "git --git-dir=embedded log", "git --bare log"], "git *") == calls[:1]
    (place.path / ".git").write_text("gitdir: embedded\n")
    assert place.allowed(calls, "git *") == []


def test_check_is_the_whole_command_in_the_root(place):
    checks = ["make  test", "cd src && rm -f $OLD"]
    good = ["make test", "make test 2>&1 | tail", "cd src && rm -f $OLD", f"cd {place.path} && make test"]
    bad = ["make test x", "make", "cd src && make test", "rm -f $OLD", place.command(checks[1], "src")]
    assert place.allowed(good + bad, "@check", "@read-only", checks=checks) == good


def test_edits_stay_in_the_worktree_and_off_settings(place):
    (place.path / "to-git").symlink_to(".git")
    (place.path / "dangling").symlink_to("../new")
    (place.path / ".claude").mkdir()
    (place.path / ".claude/settings.json").symlink_to("../src/claude.json")
    os.link(place.outside / "secret", place.path / "hard")
    place.worktree = replace(place.worktree, hooks=Path("tools/hooks"))
    good = ["app.txt", "new/folder/é.py", str(place.path / "src/a.py"), "inner/b.py", ".gitignore"]
    bad = [
        *(
            "../x",
            "/etc/x",
            "leak",
            "out/new",
            "dangling",
            "loop",
            "hard",
            "inner/../../x",
            "~/x",
            "",
            "a\0b",
        ),
        *("file:///etc/x", ".git", "to-git", "src/.git/config", ".GIT/config", ".gitattributes", ".mcp.json"),
        *(".claude/settings.json", "src/claude.json", ".codex/hooks.json", ".opencode/plugin/x.js", ".pi/x"),
        *("opencode.json", ".husky/pre-commit", "tools/hooks/pre-commit", ".harness/config.toml"),
    ]
    assert [call.edits[0] for call in place.allowed(map(place.edit, good + bad), "@edits")] == good
    assert place.allowed([place.edit("app.txt", "leak"), Call(edits=("app.txt",))], "@edits") == []
    assert place.allowed([place.edit("app.txt")], "@read-only", "tool:*") == []


def test_tools_are_named(place):
    calls = [Call(mcp_tool=name) for name in ("tracker__get_issue", "tracker__close", "x__tracker__get_y")]
    assert place.allowed([*calls, Call()], "tool:mcp__tracker__get_*") == calls[:1]
    assert place.decide(calls[1], "tool:*", deny=["tool:tracker__close"]).decision == "deny"


def test_deny_wins_also_inside_what_is_not_understood(place):
    denied = [
        *(
            "rm -rf",
            "ls && rm -rf x",
            "echo $(rm -rf $X) > y",
            "for f in *; do rm -rf $f; done &",
            "\\rm -rf x",
        ),
        *("X=1 /bin/rm '-rf' x", "sudo -u me rm -rf x", "ls | xargs -0 rm -rf", "find . -exec rm -rf {} +"),
        *('bash -euc "cd $X; rm -rf y"', "eval 'rm -rf x'", "env sh -c 'rm -rf x'", "rm -rf x; echo 'open"),
        *(
            "cat <<E\n$(rm -rf x)\nE",
            "git -C x -c a=b push origin",
            "rm \\\n -rf x",
            "ls;" * 3000 + "rm -rf x",
        ),
    ]
    others = ["rm x", "echo rm -rf x", "git commit -m 'rm -rf x'", "cat <<E\nrm -rf x\nE", "git log push"]
    verdicts = {
        text: place.decide(place.command(text, None), "rm *", deny=["rm -rf *", "git push *"])
        for text in denied + others
    }
    assert [text for text, verdict in verdicts.items() if verdict.decision == "deny"] == denied
    assert place.decide("rm -rf x", "rm *", deny=["rm -rf *"]).rule == "rm -rf *"


def test_always_proposes_the_narrowest_useful_rule(place):
    proposals = {
        "git log -3 | head": ["@read-only"],
        "cd src": ["@read-only"],
        "bash -lc 'pytest -q tests | tail'": ["pytest *", "@read-only"],
        "CI=1 .venv/bin/python -m pytest -x": ["CI=1 .venv/bin/python -m pytest *"],
        "make lint && cargo test x": ["cargo test *"],
        "make test": ["@check"],
        "python3 -c 'print(1)'": ["python3 -c 'print(1)'"],
        "rm '*'": ["rm '*'"],
        **{text: [text] for text in ("bash x.sh", "node x.js", "sudo pytest", "env pytest", "uv run x")},
        **{text: [text] for text in ("xargs rm", "find . -delete", "git push", "cat /etc/passwd", "make x")},
        **{text: [] for text in ("ls > x", "ls $X", "cd embedded && git status", "curl x", "sh 'a\nb'")},
        place.edit("app.txt"): ["@edits"],
        place.edit(".git"): [],
        Call(mcp_tool="tracker__close"): ["tool:tracker__close"],
        Call(mcp_tool="tracker__*"): [],
        Call(): [],
    }
    rules = place.rules(["make lint"], ["curl *"], ["make test"])
    assert proposals == {
        call: propose(place.command(call) if isinstance(call, str) else call, rules, place.worktree)
        for call in proposals
    }


def test_a_malformed_rule_is_explained():
    for text, advice in {
        "@readonly": "did you mean @read-only?",
        "pytest*": "put a space before it",
        "git * push": "only be the last word",
        "*": "--mode autonomous",
        "A=1 *": "names no program",
        "": "names no program",
        "ls && pwd": "one rule for each command",
        "echo 'x": "quote is not closed",
        "ls\n": "line break",
        "Bash(npm test:*)": "no such kind",
        "mcp__a__b": "tool:a__b",
        "net:*.example.com": "one host",
        "net:https://example.com/": "no scheme",
        "net:example.com:99999": "net:packages.example.com",
        "tool:": "tool:tracker__get_*",
        "@check": "can only allow",
    }.items():
        with pytest.raises(InputError) as caught:
            parse_deny_rule(text)
        assert advice in caught.value.with_hints
    assert parse_rule(' git  "commit" * ') == parse_rule("git commit *")
