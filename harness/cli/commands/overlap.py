"""`session overlap`."""

from harness.cli.common import Json
from harness.core import output
from harness.project.repository import find_repository
from harness.workflows.lookup import every_session


def overlap(json: Json = False) -> None:
    """Find pairs of sessions that change the same files, and which of those would conflict.

    Examples:
      gz-ia session overlap
    """
    from harness.review.overlap import find_overlap

    repo = find_repository()
    found = find_overlap(repo, every_session(repo, output.note))
    if json:
        output.print_json(found)
        return
    for pair in found.pairs:
        output.say((" and ".join(pair.sessions), "bold"))
        paths = sorted({*pair.files, *pair.conflicts})
        output.table((), [("", p, ("conflict", "red") if p in pair.conflicts else "merges") for p in paths])
    if not found.pairs:
        output.say("No two sessions change the same file.")
    for warning in found.warnings:
        output.warn(warning)
