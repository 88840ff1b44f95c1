"""The entry point: picks the command, and turns errors into one line and an exit status."""

import argparse
import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

from rocprof_py.base.errors import RocprofError, UsageError, advice_of, cause_and_cure, is_out_of_descriptors
from rocprof_py.base.version import VERSION
from rocprof_py.cli.common import say, warn
from rocprof_py.cli.streams import dependable_streams, discard_rest

# Each is a module of this package with add_arguments(parser) and run(arguments) -> exit status.
COMMANDS = {
    "run": "profile a program (the default command)",
    "control": "start or stop tracing in a running job, see its state, or take a snapshot",
    "convert": "turn other profilers' traces, spools or databases into a database, a timeline and CSV files",
    "open": "show a timeline in ui.perfetto.dev",
    "export": "write a timeline of a trace or of a part of it",
    "stats": "print a report",
    "analyze": "find what costs time and say what to change",
    "query": "run SQL on a trace",
    "check": "tell whether a trace is complete and believable",
    "diff": "compare two traces",
    "counters": "list hardware counters and metrics",
    "doctor": "show what will work on this machine",
    "record": "save kernels with their memory, for replay",
    "replay": "run recorded kernels alone, time and verify them",
    "tune": "search block sizes and builds of a recorded kernel",
    "schedule": "replay a trace's schedule, as traced or as a what-if",
    "filter": "cut a trace down, or into shards",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


class _Terminated(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.signal = signal.Signals(number)


def _command_list() -> str:
    lines = [f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items()]
    return "\n".join(["commands (each has its own --help):", *lines])


def _parser(command: str, named: bool) -> Parser:
    parser = Parser(
        prog=f"rocprof-py {command}" if named else "rocprof-py",
        description=COMMANDS[command] if named else f"A profiler for AMD GPU programs.\n\n{_command_list()}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"rocprof-py {VERSION}")
    parser.add_argument("--debug", action="store_true", help="show the traceback of an error")
    return parser


def _tune_process(command: str) -> None:
    if command in ("run", "convert", "export", "stats", "analyze", "check", "diff"):
        from rocprof_py.base import allocator

        allocator.keep_memory_between_batches()
        if command != "run":  # The app gets the user's environment.
            allocator.share_heap_with_arrow()
            # Or else numpy's idle threads spin on every core for a tenth of a second.
            os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def _dispatch(words: list[str], options: argparse.Namespace) -> int:
    if words[:1] == ["--debug"]:
        options.debug, words = True, words[1:]
    named = bool(words) and words[0] in COMMANDS
    command = words[0] if named else "run"
    module = import_module(f"rocprof_py.cli.{command}")
    parser = _parser(command, named)
    module.add_arguments(parser)
    parser.parse_args(words[named:] if words else ["--help"], options)
    if options.owns_process:
        _tune_process(command)
    status: int = module.run(options)
    sys.stdout.flush()
    return status


def _report(error: BaseException) -> int:
    """Say what went wrong, and give the exit status."""
    advice = advice_of(error)
    if isinstance(error, KeyboardInterrupt):
        say("; ".join(["interrupted", *advice]))
        return 128 + signal.SIGINT
    if isinstance(error, _Terminated):
        say("; ".join([f"stopped by {error.signal.name}", *advice]))
        return 128 + error.signal
    if isinstance(error, BrokenPipeError):
        # Whoever read our output has left, as `head` does.
        discard_rest(sys.stdout)
        return 128 + signal.SIGPIPE
    if isinstance(error, OSError) and is_out_of_descriptors(error):
        say(f"error: {cause_and_cure(error)}")
    elif isinstance(error, RocprofError | OSError):
        say(f"error: {error}")
    else:
        cause = f"internal error: {type(error).__name__}: {error}"
        say("; ".join([cause, "run again with --debug and report it", *advice]))
    return error.exit_status if isinstance(error, RocprofError) else RocprofError.exit_status


@contextmanager
def _cleaning_up_when_terminated() -> Iterator[None]:
    """A batch system's SIGTERM would otherwise leave half-written outputs in their temporary folders."""

    def leave(number: int, frame: object) -> NoReturn:
        raise _Terminated(number)

    numbers = (signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and "LD_PRELOAD" in os.environ:
        from rocprof_py.capture.environment import restart_without_sanitizer

        restart_without_sanitizer()
    if argv is None:
        # Imports make most of our objects, and looking for cycles among them takes a fifth of their time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    options = argparse.Namespace(debug=False, owns_process=argv is None)
    with dependable_streams(), warnings.catch_warnings(), _cleaning_up_when_terminated():
        warnings.showwarning = lambda message, *where: warn(str(message))
        if not sys.warnoptions:  # What a library plans to change is our business, not the user's.
            warnings.simplefilter("ignore", FutureWarning)
        try:
            return _dispatch(list(sys.argv[1:] if argv is None else argv), options)
        except (Exception, KeyboardInterrupt, _Terminated) as error:
            if options.debug:
                raise
            return _report(error)
