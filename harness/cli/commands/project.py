"""`init` and `trust`."""

from harness.cli.common import Json, Yes, confirm
from harness.core import output
from harness.project.repository import find_repository


def init(json: Json = False) -> None:
    """Write a commented .harness/config.toml. Every other command works without it.

    Examples:
      gz-ia init
    """
    from harness.workflows.project import init_project

    result = init_project(find_repository())
    if json:
        output.print_json(result)
    elif result.created:
        output.done(f"wrote {result.path}")
        output.hint("start an agent: gz-ia session new")
    else:
        output.say(f"{result.path} exists already")


def trust(yes: Yes = False, json: Json = False) -> None:
    """Read and accept what .harness/config.toml runs, places outside the repository, or loosens.

    Needed again after each change to those keys.

    Examples:
      gz-ia trust
    """
    from json import dumps

    from harness.project import config
    from harness.project.trust import accept

    repo = find_repository()
    repo.require_human("trust the configuration")
    found = config.load_config(repo)
    if pending := {key: value for key, value in found.risky.items() if key in found.untrusted}:
        output.tell(f"{config.TEAM_FILE} sets:")
        for key, value in pending.items():
            output.tell("  ", (key, "bold"), f" = {dumps(value, ensure_ascii=False)}")
        confirm("Trust these settings?", yes=yes)
        accept(repo, found.risky)
    if json:
        output.print_json({"trusted": found.risky, "changed": bool(pending)})
    elif pending:
        output.done(f"trusted: {', '.join(pending)}")
    else:
        output.say(f"Nothing in {config.TEAM_FILE} waits for your trust.")
