"""Properties of the reader and the linking, on random records."""

import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from rocprof_py.model import time_slices
from rocprof_py.readers.rocprof import blocks
from rocprof_py.readers.rocprof.scan import RECORD_TABLES, scan
from tests.support.rocprof_text import (
    START,
    async_copy_line,
    call_line,
    dispatch_lines,
    faults,
    launch_line,
    load_files,
    op_line,
    roctx_line,
)

NAMES = st.text("ab_ <>(),:*&#{}[]=\"'\\;é1", min_size=1, max_size=20).map(lambda text: f"k{text})")
TIMES = st.integers(0, 10**9)
IDS = st.integers(1, 2**63 - 1)
RECORDS = st.one_of(
    st.builds(launch_line, TIMES, NAMES, IDS),
    st.builds(call_line, TIMES, st.just("hsa_init() = 0"), IDS),
    st.builds(op_line, TIMES, NAMES, IDS),
    st.builds(async_copy_line, TIMES, IDS),
    st.builds(roctx_line, TIMES, st.integers(0, 4), NAMES),
    st.builds(dispatch_lines, IDS, NAMES, begin=TIMES),
)
LAUNCHES = st.dictionaries(
    st.tuples(st.sampled_from([7, 8]), st.integers(1, 12)), st.tuples(NAMES, st.integers(0, 3)), min_size=1
)


def load(**files):
    with tempfile.TemporaryDirectory() as folder:
        return load_files(Path(folder), **files)


@given(st.lists(st.one_of(RECORDS, st.text('ab 1:("', max_size=8))))
def test_every_line_is_a_record_or_is_reported(lines):
    block = scan("".join(line + "\n" for line in lines).encode())
    records = sorted(int(line) for table in RECORD_TABLES for line in getattr(block, table)["line"])
    assert records == [number for number, line in enumerate(lines, 1) if len(line) > 8]
    assert sorted([*records, *block.skipped["line"]]) == list(range(1, len(lines) + 1))


@given(NAMES, TIMES, IDS)
def test_fields_come_back_as_written(name, time, number):
    lines = [
        launch_line(time, name, number),
        op_line(time, name, number),
        dispatch_lines(number, name, begin=time),
    ]
    block = scan("\n".join([*lines, roctx_line(time, 1, name)]).encode())
    codes = (block.calls["kernel"], block.ops["name"], block.dispatches["name"], block.roctx_events["text"])
    assert [block.name_list[code] for (code,) in codes] == [name] * 4
    assert [*block.calls["id"], *block.ops["id"], *block.dispatches["index"]] == [number] * 3
    assert {*block.calls["begin"], *block.ops["begin"], *block.dispatches["begin"]} == {START + time}


@settings(max_examples=20)
@given(LAUNCHES, st.randoms(use_true_random=False), st.integers(400, 4000))
def test_ops_find_their_calls_in_any_order_and_block_size(launches, random, block_bytes):
    lines, expected = [], []
    for (pid, call_id), (name, op_count) in launches.items():
        lines.append(launch_line(call_id, name, call_id, pid=pid, tid=100 + call_id))
        lines += [op_line(100 + n, "KernelExecution", call_id, pid=pid) for n in range(op_count)]
        expected += [(pid, name, 100 + call_id, pid, call_id)] * op_count
    random.shuffle(lines)
    with mock.patch.object(blocks, "BLOCK_BYTES", block_bytes):
        database = load(stdout=lines)
    sql = "SELECT k.pid, k.name, k.tid, a.pid, a.correlation_id FROM kernels k JOIN api a ON a.id = k.api_id"
    assert sorted(database.rows(sql)) == sorted(expected)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 6), min_size=1, max_size=8), st.integers(50, 600))
def test_no_block_boundary_parts_counters_from_their_dispatch(counts, block_bytes):
    lines = [
        dispatch_lines(index, "k", {f"C{n}": index for n in range(count)})
        for index, count in enumerate(counts)
    ]
    with mock.patch.object(blocks, "BLOCK_BYTES", block_bytes):
        database = load(results=lines)
    sql = "SELECT count(*) FROM counters JOIN kernels ON kernels.id = kernel_id WHERE value = dispatch_index"
    assert (database.scalar(sql), faults(database)) == (sum(counts), [])


@settings(max_examples=20)
@given(st.lists(RECORDS, min_size=1, max_size=6), st.data())
def test_any_corruption_spares_the_record_before_it(records, data):
    text = bytearray("\n".join(records).encode())
    for _ in range(3):
        start = data.draw(st.integers(0, len(text)))
        text[start : start + data.draw(st.integers(0, 30))] = data.draw(st.binary(max_size=4))
    database = load(stdout=call_line(0, "hipInit(flags=0)", 1, pid=99).encode() + b"\n" + bytes(text))
    assert database.rows("SELECT name, correlation_id FROM api WHERE pid = 99") == [("hipInit", 1)]


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from([1, 2]), st.sampled_from("(().")), min_size=1, max_size=40),
    st.randoms(use_true_random=False),
)
def test_ranges_nest_and_hold_their_launches_however_time_is_sliced(steps, random):
    stacks, ranges, launches, lines = {1: [], 2: []}, {}, [], [call_line(0, "hipInit(flags=0)", 1)]
    for number, (tid, step) in enumerate(steps, 2):
        stack, time = stacks[tid], 100 * number
        around = stack[-1] if stack else None
        if step == "(":
            ranges[str(number)] = [around, len(stack), None]
            stack.append(str(number))
            lines.append(roctx_line(time, 1, number, tid=tid))
        elif step == ")":
            if stack:
                ranges[stack.pop()][2] = START + time
            lines.append(roctx_line(time, 2, tid=tid))
        else:
            launches.append((number, around))
            lines += [launch_line(time, "k()", number, tid=tid), op_line(time + 10, "k", number)]
    random.shuffle(lines)
    with (
        mock.patch.object(blocks, "BLOCK_BYTES", 600),
        mock.patch.multiple(time_slices, SAMPLE_EVERY=1, SAMPLES_PER_SLICE=3),
    ):
        database = load(stdout=lines)
    name_of = "(SELECT name FROM markers AS other WHERE other.id = row.{})".format
    found = database.rows(f"SELECT name, {name_of('parent_id')}, depth, end_ns FROM markers AS row")
    assert {name: rest for name, *rest in found} == ranges
    sql = f"SELECT correlation_id, {name_of('marker_id')} FROM kernels AS row ORDER BY 1"
    assert database.rows(sql) == launches
