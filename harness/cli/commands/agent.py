"""`agent run` and `agent eval`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.common import Json
from harness.core import output

ModelName = Annotated[
    str | None, typer.Option("--model", metavar="MODEL", help="The model, in place of the configured one.")
]


def run(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="What to ask.")],
    model: ModelName = None,
    max_turns: Annotated[int, typer.Option(min=1, metavar="N", help="Ask the model at most N times.")] = 10,
    as_json: Json = False,
) -> None:
    """Ask the built-in agent, which can read this folder and GitHub but changes nothing.

    For an agent that edits, start a session with --driver builtin.

    Examples:
      gz-ia agent run "what is 17 plus 25, and what time is it?"
      gz-ia agent run "which open issues mention the parser?" --json
    """
    import asyncio

    from harness.agent.standalone import run_agent
    from harness.core.errors import HarnessError

    def progress(line: str) -> None:
        output.tell((line, "dim"))

    report = asyncio.run(run_agent(prompt, Path.cwd(), model=model, max_turns=max_turns, progress=progress))
    if as_json:
        output.print_json(report)
    elif report.answer:
        output.say(report.answer.strip())
    if error := report.error:
        output.report_error(HarnessError(error["kind"], error["message"], *error["hints"]), as_json=False)
        raise typer.Exit(4)


def eval_(model: ModelName = None, as_json: Json = False) -> None:
    """Score the model on tool choice, use of results and respect for a denial.

    Nine short tasks on files in a temporary folder. Every request to change something is denied.

    Examples:
      gz-ia agent eval
      gz-ia agent eval --model qwen3 --json
    """
    import asyncio

    from harness.agent.evaluation import CaseResult, evaluate

    def progress(case: CaseResult) -> None:
        mark = ("pass  ", "green") if case.passed else ("FAIL  ", "red bold")
        output.tell(mark, case.name, f": {case.reason}" if case.reason else "")

    evaluation = asyncio.run(evaluate(model, progress))
    if as_json:
        output.print_json(evaluation)
        return
    scores = [*evaluation.skills.items(), ("in all", evaluation)]
    output.table((), [(skill.replace("_", " "), f"{score.passed}/{score.total}") for skill, score in scores])
