"""The `gz-ia` command: global options, and the one place where errors become exit codes."""

import os
import sys
from typing import Annotated, Any

import typer

from harness import __version__
from harness.cli.groups import Commands
from harness.cli.tree import COMMANDS, CONTEXT, LazyCommands, split_help, turn_on_debug
from harness.core import output
from harness.core.errors import HarnessError, InputError


def _change_directory(directory: str | None) -> None:
    if directory:
        try:
            os.chdir(directory)
        except OSError as error:
            raise InputError(
                "invalid_input",
                f"cannot work in {directory}: {error.strerror}",
                "give -C a folder that exists",
            ) from error
        os.environ["PWD"] = os.getcwd()


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gz-ia {__version__}")
        raise typer.Exit


def root(
    context: typer.Context,
    directory: Annotated[
        str | None,
        typer.Option("-C", metavar="DIR", callback=_change_directory, help="Act as if started in DIR."),
    ] = None,
    debug: Annotated[
        bool, typer.Option("--debug", callback=turn_on_debug, help="Trace each program started, on stderr.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run coding agents side by side in git worktrees, and decide what lands.

    With no command, opens the dashboard. `gz-ia new` is short for `gz-ia session new`, and so on.

    Examples:
      gz-ia init
      gz-ia new -p "Fix the login redirect"
      gz-ia diff fix-login-redirect
      gz-ia get fix-login-redirect
    """
    if context.invoked_subcommand is None:
        _open_dashboard()


def _open_dashboard() -> None:
    from harness.cli.dashboard import dashboard

    dashboard()


def build() -> Any:
    text, examples = split_help(root.__doc__ or "")
    app = typer.Typer(cls=Commands, rich_markup_mode=None, context_settings=CONTEXT)
    app.callback(invoke_without_command=True, help=text, epilog=f"\b\nExamples:\n{examples}")(root)
    command: Any = typer.main.get_command(app)
    command.commands = LazyCommands(COMMANDS)
    return command


def run(args: list[str]) -> int:
    try:
        if "GZ_IA_DEBUG" in os.environ:
            from harness.core.debug import trace_if_on

            trace_if_on()
        if not args and "_GZ_IA_COMPLETE" not in os.environ:
            _open_dashboard()  # with nothing to parse, the first frame need not wait for pydantic
            return 0
        code = build().main(args, prog_name="gz-ia", standalone_mode=False, obj=args)
        sys.stdout.flush()
        return int(code or 0)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except typer.TyperException as usage:
        if type(usage).__name__ == "NoArgsIsHelpError":
            print(usage.format_message(), file=sys.stderr)
            return 2
        command = getattr(getattr(usage, "ctx", None), "command_path", "gz-ia")
        error: HarnessError = InputError("usage", usage.format_message(), f"see: {command} --help")
    except Exception as raised:
        from harness.core.bugs import as_harness_error

        error = as_harness_error(raised)
    output.report_error(error, as_json=_wants_json(args))
    return error.exit_code


def _wants_json(args: list[str]) -> bool:
    """Look at the raw arguments, because after a usage error there are no parsed ones."""
    ours = args[: args.index("--")] if "--" in args else args
    return "--json" in ours or "--output json" in " ".join(ours).replace("=", " ")
