"""`session open`."""

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.core.errors import HarnessError


def open_(session: SessionId = None, json: Json = False) -> None:
    """Open a session's worktree in your editor: $VISUAL, or else $EDITOR.

    What you change there counts as the session's work.

    Examples:
      gz-ia session open fix-login
      VISUAL="code --new-window" gz-ia session open fix-login
    """
    import signal
    import subprocess

    from harness.workflows.editor import prepare_opening

    opening = prepare_opening(*open_session(session))
    previous = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the editor's
    try:
        code = subprocess.run(opening.argv, stdout=2 if json else None).returncode
    finally:
        signal.signal(signal.SIGINT, previous)
    if code:
        raise HarnessError(
            "cannot_run",
            f"the editor `{opening.editor}` exited with code {code}",
            "set VISUAL to an editor that can open a folder",
        )
    if json:
        output.print_json(opening)
