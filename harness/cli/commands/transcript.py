"""`session transcript`."""

from harness.cli.common import Json, SessionId, open_session
from harness.core import output

_STYLES = {"ok": "green", "failed": "red", "denied": "red", "waiting": "yellow"}


def transcript(session: SessionId = None, json: Json = False) -> None:
    """Print the conversation to read: what you and the agent said, and one line for each tool call.

    `session logs --json` has each call's input and output.

    Examples:
      gz-ia session transcript fix-login
      gz-ia session transcript fix-login --json
    """
    from harness.sessions.paths import worktree_path
    from harness.sessions.records import load
    from harness.workflows import transcript as conversation
    from harness.workflows.logs import session_events

    repo, session = open_session(session)
    worktree = str(worktree_path(repo, load(repo, session)))
    entries = conversation.transcript(session_events(repo, session), worktree)
    if json:
        output.print_json({"id": session, "entries": entries})
        return
    if not entries:
        output.tell(f"Nothing has been said in session {session} yet.")
    speaker = None
    for entry in entries:
        if entry.speaker != speaker:
            output.say("\n" * bool(speaker), (entry.speaker, "bold"))
        speaker = entry.speaker
        if entry.outcome:
            mark = (conversation.MARKS[entry.outcome], _STYLES.get(entry.outcome, "dim"))
            output.say("    ", mark, (f" {entry.call}", "dim"))
        else:
            text = "\n".join(f"  {line}".rstrip() for line in entry.text.split("\n"))
            output.say((text, "yellow" if entry.kind == "note" else ""))
