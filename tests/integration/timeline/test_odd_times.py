"""Times that make other profilers' timelines lose slices or misplace arrows, in the real Perfetto."""

import pytest

from rocprof_py.model.batches import MarkerKind, OpKind
from tests.support.traces import build_trace, call, op

T = 1_700_000_000_123_456_789  # As microseconds in a double, times like this are off by hundreds of ns.


def launch(number, begin, end, **more):
    return call("hipLaunchKernel", T + begin, T + end, number, "stream=0", **more)


def kernel(number, begin, end, **more):
    return op(f"k{number}", T + begin, T + end, number, **more)


def times(perfetto, category="kernel"):
    return {each.name: (each.begin, each.duration) for each in perfetto.slices(category)}


def pairs(perfetto):
    return sorted((start.begin, end.name) for start, end in perfetto.launch_arrows())


def test_kernels_that_overlap_on_one_stream_keep_their_true_times(drawn):
    perfetto = drawn(
        calls=[launch(1, 0, 10), launch(2, 20, 30), launch(3, 40, 50)],
        ops=[kernel(1, 100, 1100), kernel(2, 1073, 2000), kernel(3, 1500, 1600)],
    )
    assert times(perfetto) == {"k1": (100, 1000), "k2": (1073, 927), "k3": (1500, 100)}
    assert pairs(perfetto) == [(0, "k1"), (20, "k2"), (40, "k3")]


def test_touching_slices_at_epoch_times_are_all_kept(drawn):
    count = 500
    perfetto = drawn(
        calls=[launch(n + 1, 7 * n, 7 * n + 7) for n in range(count)],
        ops=[kernel(n + 1, 7 * n + 3, 7 * n + 10) for n in range(count)],
    )
    assert len(perfetto.launch_arrows()) == count
    assert {each.track for each in perfetto.slices("kernel")} == {"Stream 0"}


def test_equal_stamps_and_zero_lengths_keep_their_arrows(drawn):
    perfetto = drawn(
        calls=[
            launch(1, 0, 10),
            call("hsa_signal_store", T, T),
            launch(2, 10, 10),
            launch(3, 10, 10),
            launch(4, 10, 20),
        ],
        ops=[kernel(1, 10, 10), kernel(2, 10, 10), kernel(3, 10, 30), kernel(4, 10, 30)],
    )
    assert pairs(perfetto) == [(0, "k1"), (10, "k2"), (10, "k3"), (10, "k4")]


def test_impossible_times_are_corrected_only_in_the_timeline(drawn, tmp_path):
    perfetto = drawn(
        calls=[launch(n, 1000 * (n - 1), 1000 * (n - 1) + 10) for n in range(1, 6)],
        ops=[
            kernel(1, 50, 60),
            kernel(2, 400, 500),  # before its call
            op("k3", 0, 0, 3),
            op("k4", 0, T + 3500, 4),
            kernel(5, 4900, 4800),
            op("no call", 0, 0),
        ],
    )
    assert times(perfetto) == {
        "k1": (50, 10),
        "k2": (1000, 100),
        "k3": (2000, 0),
        "k4": (3500, 0),
        "k5": (4900, 0),
        "no call": (0, 0),
    }
    recorded = {each.name: (each.recorded_begin, each.recorded_end) for each in perfetto.slices("kernel")}
    assert recorded["k1"] == (None, None)
    assert recorded["k2"] == (T + 400, T + 500)
    assert recorded["k3"] == (0, 0)


def test_corrections_are_counted_and_reported(cli, tmp_path):
    ops = [kernel(1, -50, 60), op("k2", 0, 0, 2), kernel(3, 90, 80), kernel(4, 100, 110)]
    trace = build_trace(tmp_path / "t.db", calls=[launch(n, n, n + 1) for n in range(1, 5)], ops=ops)
    assert "shifted or clamped 3 slices" in cli("export", "t.db", "-o", "t.json").err
    assert {"op_before_call", "op_stamped_zero", "op_reversed"} <= set(trace.diagnostics.code)


def test_copies_and_kernels_may_be_skewed_by_different_amounts(drawn):
    copy = call("hipMemcpyAsync", T + 5000, T + 5010, 2, "sizeBytes=8, kind=1, stream=0")
    perfetto = drawn(
        calls=[launch(1, 4000, 4010), copy],
        ops=[kernel(1, 3990, 4500), op("CopyHostToDevice", T, T + 70, 2, OpKind.COPY)],
    )
    assert [(end.begin - start.begin, end.duration) for start, end in perfetto.launch_arrows()] == [
        (0, 510),
        (0, 70),
    ]


def test_a_clock_that_starts_at_zero_is_not_taken_for_missing_stamps(drawn):
    perfetto = drawn(calls=[call("hipLaunchKernel", 0, 10, 1)], ops=[op("k", 0, 30, 1), op("other", 0, 7)])
    assert times(perfetto) == {"k": (0, 30), "other": (0, 7)}


def test_a_kernel_without_times_is_in_no_timeline(drawn):
    perfetto = drawn(calls=[launch(1, 0, 10)], ops=[op("untimed", None, None, 1)])
    assert (perfetto.slices("kernel"), perfetto.arrows()) == ([], [])


def test_ops_without_any_call_make_a_valid_timeline(drawn):
    perfetto = drawn(ops=[kernel(0, 0, 5, queue=3), kernel(0, 9, 12, queue=4), kernel(0, 9, 12, gpu=None)])
    assert sorted(each.track for each in perfetto.slices("kernel")) == [
        "Queue 3",
        "Queue 4",
        "Unknown stream",
    ]


def test_a_trace_with_no_event_makes_a_valid_timeline(drawn):
    assert drawn().slices() == []


def test_ranges_that_cross_or_never_end_are_drawn(drawn):
    def marker(name, begin, end, kind=MarkerKind.START_STOP):
        return {"name": name, "tid": 1, "begin_ns": T + begin, "end_ns": end and T + end, "kind": kind}

    perfetto = drawn(
        calls=[launch(1, 10, 60)],
        ops=[kernel(1, 70, 500)],
        markers=[marker("a", 0, 50), marker("b", 20, 90), marker("open", 30, None), marker("m", 40, 40, 0)],
    )
    assert times(perfetto, "range") == {"a": (0, 50), "b": (20, 70), "open": (30, 470), "m": (40, 0)}


def test_nesting_deeper_than_perfetto_allows_is_kept(drawn):
    ranges = [
        {"name": "r", "tid": 1, "begin_ns": T + n, "end_ns": T + 999 - n, "kind": 1} for n in range(300)
    ]
    assert len(drawn(markers=ranges).slices("range")) == 300


@pytest.mark.parametrize("ids", [(0, 0), (-5, -6), (2**40, 2**63 - 1), (20, 20), (None, None)])
def test_no_pid_or_tid_makes_tracks_collapse(drawn, ids):
    pid, tid = ids
    threads = [(pid, tid), (pid, 5_000_001), (7, tid), (7, 7)]
    perfetto = drawn(
        calls=[launch(n + 1, n, n + 10, pid=pid, tid=tid) for n, (pid, tid) in enumerate(threads)],
        ops=[kernel(n + 1, 20 + n, 30 + n, pid=pid) for n, (pid, _) in enumerate(threads)],
    )
    assert perfetto.query("SELECT count(DISTINCT track_id) FROM slice WHERE category = 'hip'") == [(4,)]


def test_hostile_text_is_kept(drawn):
    text = 'a"b\\c;d\ne\tf größe \u2028 </script>' + "x" * 300
    perfetto = drawn(
        calls=[call("hipLaunchKernel", T, T + 1, 1, text)],
        ops=[op(text, T + 2, T + 3, 1), op(b"bad\xff", T + 4, T + 5), op("", T + 6, T + 7), op("C:\\", T, T)],
    )
    assert text in times(perfetto)
    assert perfetto.args(perfetto.slices("hip")[0])["args"] == text
