"""Set a repository up for gz-ia, which is optional."""

from harness.core.model import Model
from harness.project.config import TEAM_FILE, load_config
from harness.project.repository import Repository
from harness.worktrees.folders import prepare_checkout

_TEMPLATE = """\
# gz-ia's settings for this repository. Commit this file to share them.
# A key that runs a command or loosens a mode takes effect after `gz-ia trust`.

# driver = "claude"       # claude, opencode, pi, codex, agy, builtin or shell
# mode = "supervised"     # readonly, supervised or autonomous
# setup = ["npm ci"]      # runs in each new worktree
# check = ["npm test"]    # must pass before a get
"""


class Initialised(Model):
    path: str
    created: bool


def init_project(repo: Repository) -> Initialised:
    repo.require_human("set up the repository")
    load_config(repo)  # a broken file is reported, never replaced
    prepare_checkout(repo)
    path = repo.checkout / TEAM_FILE
    if created := not path.exists():
        with path.open("x") as file:
            file.write(_TEMPLATE)
    return Initialised(path=str(path), created=created)
