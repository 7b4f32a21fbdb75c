"""Replace the spare worktrees in the background. `new` starts this, and hands it the spares lock."""

import sys

from harness.project.repository import find_repository
from harness.workflows.spares import make_missing

if __name__ == "__main__":
    make_missing(find_repository(), int(sys.argv[1]))
