"""rocpd, the SQLite database that rocprofv3 writes from ROCm 7."""

from collections.abc import Sequence
from contextlib import suppress

from rocprof_py.errors import InputError
from rocprof_py.model.sink import Sink
from rocprof_py.readers.base import Reader, Run
from rocprof_py.readers.foreign_database import has_table, open_foreign, refuse_newer
from rocprof_py.readers.jobs import Span, with_jobs
from rocprof_py.readers.rocpd.records import read_session
from rocprof_py.readers.rocpd.sessions import find_sessions
from rocprof_py.readers.source import Source

NEWEST_SCHEMA = 3
_KIND = "a rocpd database"


class RocpdReader(Reader):
    name = "rocpd"

    def recognises(self, source: Source) -> bool:
        return has_table(source, r"rocpd_(info_(node|process)|kernel_dispatch|region)\w*")

    def runs(self, sources: Sequence[Source]) -> list[Run]:
        if len(sources) == 1:
            return super().runs(sources)
        return with_jobs(map(_described, sources))

    def read(self, run: Run, sink: Sink) -> None:
        source = run.sources[0]
        with open_foreign(source, _KIND) as database:
            for session in find_sessions(database):
                refuse_newer(source, "rocpd", session.schema_version, NEWEST_SCHEMA)
                read_session(session, source, sink)
        sink.advance(source.path.stat().st_size)


def _described(source: Source) -> tuple[Run, Span | None]:
    # What is wrong with a file is said when it is read.
    with suppress(InputError), open_foreign(source, _KIND) as database:
        for session in find_sessions(database):
            for process in session.processes:
                return Run(str(source), (source,), process.job), process.span
    return Run(str(source), (source,)), None
