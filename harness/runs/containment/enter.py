"""The first program in the sandbox: it restores the signals that bubblewrap ignores, then becomes the agent.

Run by path, with the standard library only.
"""

import os
import signal
import sys


def main(argv: list[str]) -> int:
    # Python itself ignores the last two.
    for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGPIPE", "SIGXFSZ"):
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
