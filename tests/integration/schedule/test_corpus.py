"""Every real trace, skewed and overlapping ones included."""

import pytest

import rocprof_py
from rocprof_py.readers.detect import find_runs
from tests.support.contents import assert_same_contents, rows

WITHOUT_RECORDS = ("empty-run", "input-files", "v3-input-files")
# What sharing one queue can add to an op beyond its own length.
DISPATCH_NS = 10_000


def traces_in(folder):
    sets = [path for path in sorted(folder.iterdir()) if path.is_dir() and path.name not in WITHOUT_RECORDS]
    assert sets
    for found in (found for path in sets for found in find_runs([path], merge=True)):
        with rocprof_py.load([source.path for source in found.run.sources]) as trace:
            yield trace


@pytest.mark.parametrize("group", ["legacy", "modern"])
def test_as_traced_is_exact_and_one_queue_costs_no_more_than_all_the_work(corpus, tmp_path, group):
    for trace in traces_in(corpus / group):
        (same,) = rocprof_py.simulate(trace).save(tmp_path / "same")
        for table in "api_call", "op", "marker", "host_op":
            times = f"SELECT id, begin_ns, end_ns FROM {table}"
            assert rows(same, times) == rows(trace.path, times), trace.source

        one_queue = rocprof_py.simulate(trace, queues=1)
        ((work_ns,),) = rows(trace.path, f"SELECT total(end_ns - begin_ns + {DISPATCH_NS}) FROM op")
        assert 0 <= one_queue.run_ns - one_queue.traced_run_ns <= max(work_ns, 0), trace.source


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("legacy/hipkittens-sys-trace", "queue"),
        ("legacy/omniperf-5.1-counters", "gpu"),
        ("modern/kineto-multirank-rccl", "rank"),
        ("modern/kineto-sglang-decode", "stream"),
    ],
)
def test_shards_convert_back(corpus, tmp_path, name, kind):
    with rocprof_py.load(corpus / name) as trace:
        rocprof_py.filter_trace(trace, tmp_path / "out", shard_by=kind, shards=3)
        with rocprof_py.load(tmp_path / "out") as again:
            assert_same_contents(again.path, trace.path)
