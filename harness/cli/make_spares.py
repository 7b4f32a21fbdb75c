"""Replace the spare worktrees in the background. `new` starts this, and hands it the spares lock."""

import sys

from harness.core.platforms import lower_priority


def main() -> None:
    lower_priority()  # before the imports, since `new` is still at work
    from harness.project.repository import find_repository
    from harness.workflows.spares import make_missing

    make_missing(find_repository(), int(sys.argv[1]))


if __name__ == "__main__":
    main()
