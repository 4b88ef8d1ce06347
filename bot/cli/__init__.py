"""The command line. It may import anything in `bot`, and no other package imports it."""

import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from bot.cli import commands
from bot.errors import BadUsage, Failure
from bot.terminal import print_error

INTERRUPTED = 130
"""What a shell reports after Ctrl-C."""


def main() -> NoReturn:
    # At the default threshold of 700, start-up spends much of its time collecting garbage.
    gc.set_threshold(50_000)
    # httpx loads its own command line, with click, rich and pygments, unless that import fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    for stream in (sys.stdout, sys.stderr):
        # Names may be in any script, and the terminal's encoding may not have it.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    if sys.argv[1:2] in (["status"], ["runs"], ["cards"], ["why"]):
        _load_store_without_collecting()
    sys.exit(run(sys.argv[1:]))


def _load_store_without_collecting() -> None:
    """Import the store, and hide its modules from the garbage collector.

    Scanning them, while they load and again at exit, took a quarter of a reading command's time.
    """
    gc.disable()
    try:
        import_module("bot.app.store")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    gc.freeze()
    gc.enable()


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. No error gets past as a traceback."""
    try:
        status = None
        if not _run_reading_command(arguments):
            status = build_app()(list(arguments) or ["--help"], "autoloop", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return 1
    except Exception as error:
        return _report(error)
    return status if isinstance(status, int) else 0


def _run_reading_command(arguments: Sequence[str]) -> bool:
    """Run the usual forms of the commands that only read, and return False for anything else.

    People and scripts call these often. Parsing with Typer would load every other command, and
    pydantic too, with which Typer converts arguments.
    """
    from bot.cli.commands.status import cards, runs, status, why

    as_json = bool(arguments) and arguments[-1] == "--json"
    match arguments[:-1] if as_json else arguments:
        case ["status"]:
            status(as_json=as_json)
        case ["runs"]:
            runs(as_json=as_json)
        case ["cards"]:
            cards(as_json=as_json)
        case ["why", subject] if not subject.startswith("-"):
            why(subject, as_json=as_json)
        case _:
            return False
    return True


def build_app() -> typer.Typer:
    """Return the command line with all of its commands."""
    app = typer.Typer(
        add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    return app


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(f"autoloop {version('autoloop-bot')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Takes pull requests from a label to proven live, and runs agents on issues and events."""


def _report(error: BaseException) -> int:
    match error:
        case BaseExceptionGroup():
            return _report(error.exceptions[0])
        case Failure():
            print_error(str(error))
            return 2 if isinstance(error, BadUsage) else 1
        case typer.TyperException():
            context = getattr(error, "ctx", None)
            command = context.command_path if context else "autoloop"
            print_error(f"{error.format_message()}\nSee `{command} --help`.")
            return error.exit_code
        case OSError(strerror=str(cause)):
            print_error(f"{error.filename}: {cause}." if error.filename else f"{cause}.")
            try:
                sys.stdout.flush()
            except OSError:
                _discard_output()
            return 1
        case _ if os.environ.get("AUTOLOOP_TRACEBACK") == "1":
            raise error
        case _:
            cause = str(error).partition("\n")[0]
            print_error(
                f"Unexpected {type(error).__name__}: {cause}\n"
                "This is a bug. Run again with AUTOLOOP_TRACEBACK=1 and report what it prints."
            )
            return 1


def _discard_output() -> None:
    # Python flushes standard output again on exit, and would print that second failure.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
