"""Holds a timeline, as the real Perfetto reads it, against the public views of its database."""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from tests.support.perfetto_engine import Engine

# Lost arrows and refused packets have only the severity 'info', hence the patterns.
PROBLEMS = """
    SELECT name, value FROM stats WHERE value > 0
    AND (severity != 'info' OR name GLOB 'flow_*' OR name GLOB '*_errors' OR name GLOB '*skipped*')"""
# Slices that stand for no single row of the database.
DERIVED_CATEGORIES = ("gpu_range", "wait", "critical_path", "merged")
OP_VIEWS = {"kernel": "kernels", "copy": "memcopies", "memset": "memsets", "barrier": "barriers"}


def _arg(name):
    in_json, in_pftrace = (f"extract_arg(slice.arg_set_id, '{kind}.{name}')" for kind in ("args", "debug"))
    return f"coalesce({in_json}, {in_pftrace})"


# JSON has only processes and threads; a .pftrace also has plain tracks.
_SLICES = f"""
    SELECT slice.id, slice.name, slice.ts, slice.dur, slice.category,
        coalesce(parent.name, process.name), coalesce(thread.name, track.name), thread.tid,
        {_arg("api_id")}, {_arg("op_id")}, {_arg("recorded_begin_ns")}, {_arg("recorded_end_ns")}
    FROM slice
    JOIN track ON track.id = slice.track_id
    LEFT JOIN track AS parent ON parent.id = track.parent_id
    LEFT JOIN thread_track ON thread_track.id = track.id
    LEFT JOIN process_track ON process_track.id = track.id
    LEFT JOIN thread ON thread.utid = thread_track.utid
    LEFT JOIN process ON process.upid = coalesce(thread.upid, process_track.upid)
    ORDER BY slice.ts, slice.id"""


class Slice(NamedTuple):
    id: int
    name: str
    begin: int
    duration: int
    category: str
    group: str
    track: str
    tid: int | None
    api_id: int | None
    op_id: int | None
    recorded_begin: int | None
    recorded_end: int | None


class Perfetto(Engine):
    """Each method but `open` and `assert_equals_database` is about the trace that was opened last."""

    def open(self, path):
        """Load a timeline, which must raise no import problem."""
        self.load(path)
        assert self.query(PROBLEMS) == []
        return self

    def slices(self, category=None):
        found = map(Slice._make, self.query(_SLICES))
        return [each for each in found if category in (None, each.category)]

    def arrows(self):
        """Every arrow, as the slices that it goes from and to."""
        by_id = {each.id: each for each in self.slices()}
        return [
            (by_id[start], by_id[end]) for start, end in self.query("SELECT slice_out, slice_in FROM flow")
        ]

    def launch_arrows(self):
        return [(start, end) for start, end in self.arrows() if start.op_id is None]

    def wait_arrows(self):
        return [(start, end) for start, end in self.arrows() if start.op_id is not None]

    def args(self, of_slice):
        sql = f"""
            SELECT key, int_value, real_value, string_value FROM args
            WHERE arg_set_id = (SELECT arg_set_id FROM slice WHERE id = {of_slice.id})"""
        return {key.partition(".")[2]: _first_known(values) for key, *values in self.query(sql)}

    def counter(self, name):
        """The (time, value) points of the counter tracks of this name."""
        sql = "SELECT name, ts, value FROM counter JOIN counter_track t ON t.id = track_id ORDER BY ts"
        return [(time, value) for track, time, value in self.query(sql) if track == name]

    def assert_equals_database(self, timeline, database):
        """No import problem; a slice for each row, at its times; and an arrow for each link, pair by pair."""
        slices = [each for each in self.open(timeline).slices() if each.category not in DERIVED_CATEGORIES]
        with closing(sqlite3.connect(database)) as connection:
            connection.row_factory = sqlite3.Row
            _Comparison(connection, slices).check(self.arrows())
        return self


def _first_known(values):
    return next((value for value in values if value is not None), None)


class _Comparison:
    def __init__(self, connection, slices):
        def rows(view):
            return connection.execute(f"SELECT * FROM {view} WHERE begin_ns NOT NULL").fetchall()

        self.calls = {row["id"]: row for row in rows("api")}
        self.ops = {
            row["id"]: {**row, "category": category}
            for category, view in OP_VIEWS.items()
            for row in rows(view)
            if row["end_ns"] is not None
        }
        self.others = rows("markers") + rows("host_ops")
        self.renames_kernels = connection.execute("SELECT 1 FROM meta WHERE key = 'roctx_rename'").fetchone()
        self.call_slices = {each.api_id: each for each in slices if each.api_id is not None}
        self.op_slices = {each.op_id: each for each in slices if each.op_id is not None}
        self.other_slices = [each for each in slices if each.api_id is None and each.op_id is None]
        assert len(slices) == len(self.calls) + len(self.ops) + len(self.others)
        assert (self.call_slices.keys(), self.op_slices.keys()) == (self.calls.keys(), self.ops.keys())
        self.start = self._time_zero()

    def _time_zero(self):
        """The database time at which the timeline starts."""
        pairs = [(self.calls[id], each) for id, each in self.call_slices.items()]
        pairs += [(self.ops[id], each) for id, each in self.op_slices.items()]
        offsets = (row["begin_ns"] - each.begin for row, each in pairs if each.recorded_begin is None)
        return next(offsets, min((row["begin_ns"] for row in self.others if row["begin_ns"]), default=0))

    def check(self, arrows):
        for id, row in self.calls.items():
            self._check_times(row, self.call_slices[id], earliest=self.start)
            assert _same_name(self.call_slices[id].name, row["name"])
        for id, row in self.ops.items():
            self._check_op(row, self.op_slices[id])
        self._check_others()
        self._check_arrows(arrows)

    def _check_op(self, row, drawn):
        call = self.call_slices.get(row["api_id"])
        self._check_times(row, drawn, earliest=self.start + (call.begin if call else 0))
        assert drawn.category == row["category"]
        assert self.renames_kernels or _same_name(drawn.name, row["name"])
        assert drawn.group.split(" (")[0] == ("GPU" if row["gpu"] is None else f"GPU {row['gpu']}")
        assert row["stream"] is None or drawn.track.split(" (")[0] == f"Stream {row['stream']}"

    def _check_times(self, row, drawn, earliest):
        """Only impossible times may be changed, and then the recorded ones are kept."""
        begin, end = row["begin_ns"], row["begin_ns"] if row["end_ns"] is None else row["end_ns"]
        if earliest <= begin <= end:
            assert (self.start + drawn.begin, drawn.duration, drawn.recorded_begin) == (
                begin,
                end - begin,
                None,
            )
        else:
            assert (drawn.recorded_begin, drawn.recorded_end) == (begin, end)
            assert self.start + drawn.begin >= earliest and drawn.duration >= 0

    def _check_others(self):
        """Ranges and operators. One that never ended is known by its begin alone."""
        drawn = Counter()
        for each in self.other_slices:
            times = (self.start + each.begin, self.start + each.begin + each.duration)
            begin, end = times if each.recorded_begin is None else (each.recorded_begin, each.recorded_end)
            drawn[_shown(each.name), begin, end] += 1
        ended = [row for row in self.others if row["end_ns"] is not None]
        recorded = Counter((_shown(row["name"]), row["begin_ns"], row["end_ns"]) for row in ended)
        assert not recorded - drawn
        unended = Counter(
            (_shown(row["name"]), row["begin_ns"]) for row in self.others if row["end_ns"] is None
        )
        assert Counter(key[:2] for key in (drawn - recorded).elements()) == unended

    def _check_arrows(self, arrows):
        links = [
            (row["api_id"], id)
            for id, row in self.ops.items()
            if row["api_id"] in self.calls and row["category"] != "barrier"
        ]
        launches = [(start.api_id, end.op_id) for start, end in arrows if start.op_id is None]
        assert Counter(launches) == Counter(links)
        assert all(start.begin <= end.begin for start, end in arrows)


def _shown(name):
    """Perfetto has its own words for an empty name. v52 undoes JSON's escapes only in a text with a quote."""
    if name in (None, "", "[No name]", "(no name)"):
        return ""
    unescaped = re.sub(r"\\u00([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), name)
    return unescaped.replace("\\n", "\n").replace("\0", "")


def _same_name(drawn, recorded):
    return _shown(drawn) == _shown(recorded)
