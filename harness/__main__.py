"""The entry point of `gz-ia` and of `python -m harness`."""

import gc
import sys

from harness import platforms


def main() -> None:
    # Most of a command's time goes to imports, which make many objects and next to no garbage.
    # Searching them for cycles, as they load and again at exit, costs a fifth of that time.
    gc.set_threshold(50_000)
    platforms.let_event_loops_read_any_terminal()
    from harness.cli.main import run

    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    main()
