"""An agent that is too old is upgraded the way it was installed."""

import os

import pytest

from drivers import Unsupported
from drivers.registry import load_driver
from harness.workflows.agents import list_drivers

INSTALLS = """
claude homebrew/Caskroom/claude-code/0.1/claude  brew upgrade --cask claude-code
claude homebrew/Caskroom/claude-code@latest/0.1/claude  brew upgrade --cask claude-code@latest
claude .local/share/claude/versions/0.1  claude update
claude .claude/local/node_modules/a/cli.js  claude update
claude homebrew/lib/node_modules/a/cli.js  npm install -g @anthropic-ai/claude-code@latest
claude .volta/bin/volta-shim  volta install @anthropic-ai/claude-code@latest
claude .local/share/mise/installs/claude/0.1/claude  mise upgrade
codex .local/share/mise/installs/node/22/lib/node_modules/a/a.js  npm install -g @openai/codex@latest
codex homebrew/Cellar/node@22/22.1/lib/node_modules/a/a.js  npm install -g @openai/codex@latest
codex Library/pnpm/codex  pnpm add -g @openai/codex@latest
codex .codex/packages/standalone/current/codex  codex update
codex project/node_modules/a/a.js  /project @openai/codex@latest
opencode homebrew/Cellar/opencode/0.1/libexec/lib/node_modules/a/a  brew upgrade opencode
opencode .opencode/bin/opencode  opencode upgrade
opencode .bun/install/global/node_modules/a/a  bun add -g opencode-ai@latest
pi .nvm/versions/node/v20/lib/node_modules/a/a.js  @latest (on Node 22.19 or newer)
agy somewhere/agy  somewhere/agy the way you installed it
"""


@pytest.mark.parametrize("case", INSTALLS.strip().splitlines(), ids=lambda line: line.split()[1])
def test_the_hint_follows_where_the_program_really_is(intent, install, home, case):
    name, place, expected = case.split(maxsplit=2)
    link = install(name, "print('0.1')")
    (home / place).parent.mkdir(parents=True)
    link.symlink_to(link.rename(home / place))

    with pytest.raises(Unsupported, match="too old") as refusal:
        load_driver(name).check(intent())

    (hint,) = refusal.value.hints
    assert expected in hint
    assert [report.hints for report in list_drivers(None) if report.name == name] == [[hint]]


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "pi", "agy"])
@pytest.mark.parametrize("which", ["the oldest", "a far newer one"])
def test_any_version_from_the_oldest_on_runs_without_remark(intent, install, name, which):
    driver = load_driver(name)
    version = driver.oldest if which == "the oldest" else "10.0.0"
    install(name, f"print({version!r})")

    driver.check(intent("autonomous"))

    assert driver.version(os.environ) == version
    assert [(found.problem, found.hints) for found in list_drivers(None) if found.name == name] == [
        (None, [])
    ]
