"""The main job: run an app under the tracer, and turn its spool into a database and the other outputs."""

import shlex
import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocprof_py.capture import names
from rocprof_py.capture.environment import tracing_environment
from rocprof_py.capture.launch import AppExit, require_program, run_pass
from rocprof_py.capture.machine import why_no_gpu
from rocprof_py.capture.options import CaptureOptions
from rocprof_py.capture.spool_folder import make_kept_spool, make_temporary_spool
from rocprof_py.errors import OutputError, RocprofError
from rocprof_py.files import require_writable
from rocprof_py.readers.spool.manifest import Manifest, pass_folder
from rocprof_py.text import valid_text

if TYPE_CHECKING:
    from rocprof_py.conversion import Conversion

# Given the spool folder, the extra environment variables of each run of the app.
Passes = Callable[[Path], Sequence[Mapping[str, str]]]


@dataclass(frozen=True)
class Capture:
    """A finished run whose records are still in the spool."""

    spool: Path
    keep_spool: bool
    base: Path
    exit: AppExit  # of the last pass that ran

    def convert(self, **options: Any) -> "Conversion":
        """Write the outputs, with the options of `rocprof_py.convert`. Only then is the spool removed."""
        from rocprof_py.conversion import convert

        try:
            conversion = convert(self.spool, self.base, allow_empty=True, **options)
        except (RocprofError, OSError) as error:
            raise OutputError(f"{error}; the trace is safe: {self.recovery_command}") from error
        if not self.keep_spool:
            shutil.rmtree(self.spool, ignore_errors=True)
        return conversion

    @property
    def recovery_command(self) -> str:
        return shlex.join(["rocprof-py", "convert", str(self.spool), "-o", str(self.base)])


def _manifest(command: Sequence[str], options: CaptureOptions) -> Manifest:
    return Manifest(
        command=valid_text(shlex.join(command)),
        virtual_gpu=options.virtual_gpu,
        rank=names.current_rank(),
        expected=list(options.expected_domains),
        limited=options.limited,
        started_paused=options.start_paused,
    )


def _run_first_pass(
    command: Sequence[str], spool: Path, options: CaptureOptions, variables: Mapping[str, str]
) -> AppExit:
    manifest = _manifest(command, options)
    manifest.save(spool)

    def update(**changes: int) -> None:
        vars(manifest).update(changes)
        with suppress(OSError):  # the disk may have filled up since
            manifest.save(spool)

    ended = run_pass(command, spool, options, variables, on_start=lambda pid: update(pid=pid))
    update(return_code=ended.return_code)
    return ended


def _run_later_passes(
    command: Sequence[str],
    spool: Path,
    options: CaptureOptions,
    passes: Iterable[Mapping[str, str]],
    first: AppExit,
) -> AppExit:
    ended = first
    for number, variables in enumerate(passes, 2):
        if ended.return_code != 0:
            warnings.warn(
                f"the app failed, so counter pass {number} and any later ones were not run", stacklevel=1
            )
            break
        ended = run_pass(command, pass_folder(spool, number), options, variables)
    return ended


def capture(
    command: Sequence[str],
    output: str = "results",
    options: CaptureOptions | None = None,
    *,
    spool_folder: str | None = None,
    temporary_folder: Path | None = None,
    passes: Passes = lambda spool: [{}],
) -> Capture:
    """Run the command under the tracer. Whatever can be refused is refused before it starts.

    A `spool_folder` is kept. Without one the spool is made in `temporary_folder`, or beside the outputs.
    """
    options = options or CaptureOptions()
    require_program(command)
    tracing_environment(Path(), options)
    early_base = names.before_pid_is_known(names.base_for(output, None))
    require_writable(early_base)
    spool = (
        make_kept_spool(spool_folder) if spool_folder else make_temporary_spool(early_base, temporary_folder)
    )
    if not options.virtual_gpu and (reason := why_no_gpu()):
        warnings.warn(reason, stacklevel=2)
    try:
        first_variables, *later_variables = passes(spool)
        first = _run_first_pass(command, spool, options, first_variables)
    except RocprofError:
        shutil.rmtree(spool, ignore_errors=True)  # the app never started
        raise
    last = _run_later_passes(command, spool, options, later_variables, first)
    return Capture(spool, bool(spool_folder), names.base_for(output, first.pid), last)
