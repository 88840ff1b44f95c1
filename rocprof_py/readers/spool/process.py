"""Delivers the records of one process, at once or as it writes them."""

from rocprof_py.base.columns import FOREVER
from rocprof_py.model.sink import Sink
from rocprof_py.ranks.launchers import rank_and_size
from rocprof_py.readers.spool.calls import ProcessCalls
from rocprof_py.readers.spool.file import RecordsByKind, SpoolFile, read_header
from rocprof_py.readers.spool.layout import WORK_KINDS, RecordKind
from rocprof_py.readers.spool.outbox import Outbox, ProcessWork
from rocprof_py.readers.spool.process_facts import describe_process
from rocprof_py.readers.spool.provenance import PROVENANCE_KINDS, ProvenanceReader
from rocprof_py.readers.spool.slices import EventSlices
from rocprof_py.readers.spool.stacks.reader import STACK_KINDS, StackReader
from rocprof_py.readers.spool.standing_calls import StandingCalls
from rocprof_py.readers.spool.window import Window, WindowFilter
from rocprof_py.readers.spool.worker_links import WorkerLinks


class ProcessReader:
    """`catch_up` may be called any number of times while the process runs, and then `finish` once."""

    def __init__(
        self,
        file: SpoolFile,
        sink: Sink,
        outbox: Outbox,
        window: Window | None = None,
        *,
        keeps_kernels: bool = False,
    ) -> None:
        self.file, self._sink, self._outbox, self.window = file, sink, outbox, window
        self.rank, self.world_size = rank_and_size(file.facts)
        self.process_id = sink.process(
            file.header["pid"],
            host=file.facts.get("host"),
            rank=self.rank,
            instance=file.path.name,
            command=file.facts.get("command"),
            parent_pid=file.header["parent_pid"],
            world_size=self.world_size,
        )
        self.stacks = StackReader(self.process_id, sink)
        self.calls = ProcessCalls(file, self.process_id, self.stacks)
        provenance = ProvenanceReader(self.process_id, sink, file.strings, self.stacks)
        self.work = ProcessWork(
            file, self.process_id, provenance, keeps_kernels=keeps_kernels, keeps_ids=self.calls.notes_copies
        )
        self._slices = EventSlices(file, sink.advance)
        self._definitions_taken = 0
        self._filter: WindowFilter | None = None
        if window:
            self._open_window(window)
        else:
            self._standing = StandingCalls(self.calls, sink, None)

    def catch_up(self, until_ns: int) -> bool:
        """Deliver a slice of what had ended by then, a time before the last `look`. False if none is left."""
        found = next(self._slices.until(until_ns), None)
        if found:
            self._deliver(found)
        return bool(found)

    def look(self) -> bool:
        """See what the running process has added. False if a part of that is not ready to be read."""
        self.file.header = read_header(self.file.path)
        self._read_ledger()
        is_ready = self.file.look_again(is_growing=True)
        self._take_stock()
        return is_ready

    def finish(self) -> None:
        file = self.file
        if not self._filter:
            self._read_ledger()
        self._take_stock()
        if file.header["ring_chunk_count"]:
            self.work.provenance.define_standing(file, self._filter.first_call_ns if self._filter else 0)
        for found in self._slices.until(FOREVER):
            self._deliver(found)
        if self._standing.is_waiting:
            self._outbox.flush()
            self._standing.finish()
        if self._work_waits:
            links = WorkerLinks(file)
            for kind in WORK_KINDS:
                for records in file.records(kind):
                    self._outbox.add(
                        self.calls, self.work, self._chosen({kind: links.link(records)}), may_settle=False
                    )
        describe_process(file, self.process_id, self._sink)

    @property
    def _work_waits(self) -> bool:
        """Whether it is delivered only at the end, when all is known that may tell its calls."""
        return not self._slices.is_in_order or "hip_workers" in self.file.facts

    def _open_window(self, window: Window) -> None:
        """What leaves the ledger enters the events, so those are read after it."""
        file = self.file
        calls, ranges = file.ledger(RecordKind.STANDING_CALL), file.ledger(RecordKind.STANDING_RANGE)
        file.update_definitions()
        self._filter = WindowFilter(file, window)
        file.update_definitions()
        self._standing = StandingCalls(self.calls, self._sink, self._filter)
        self._standing.add([calls])
        self._sink.confirm_window(self.process_id)
        if len(markers := self._filter.earlier_markers(ranges)):
            self._outbox.add(self.calls, self.work, {RecordKind.MARKER: markers}, may_settle=False)

    def _take_stock(self) -> None:
        """Of what the events need: the definitions, and the calls that were not traced."""
        for found in self.file.definitions[self._definitions_taken :]:
            self._take_definitions(found)
        self._definitions_taken = len(self.file.definitions)
        if self._filter or self.file.header["untraced_lifetimes"]:
            self._standing.add(self.file.new_standing_calls())

    def _read_ledger(self) -> None:
        if self.file.header["untraced_lifetimes"]:
            self._standing.add([self.file.ledger(RecordKind.STANDING_CALL)])

    def _take_definitions(self, found: RecordsByKind) -> None:
        self.calls.take_definitions(found)
        for kind in (kind for kind in STACK_KINDS if kind in found):
            self.stacks.define(kind, found[kind])
        for kind in (kind for kind in PROVENANCE_KINDS if kind in found):
            self.work.provenance.define(kind, found[kind])

    def _chosen(self, found: RecordsByKind) -> RecordsByKind:
        return self._filter.apply(found) if self._filter else found

    def _deliver(self, found: RecordsByKind) -> None:
        found = self._chosen(found)
        if placements := found.get(RecordKind.PLACEMENT):
            self.calls.take_placements(placements)
        if (calls := found.get(RecordKind.CALL)) and self._standing.is_waiting:
            self._outbox.flush()
            self._standing.deliver_until(int(calls.end_ns.max()))
        if self._work_waits:
            found = {kind: records for kind, records in found.items() if kind not in WORK_KINDS}
        self._outbox.add(self.calls, self.work, found, may_settle=not self._work_waits)
