import json

import pytest

import rocprof_py
from rocprof_py.readers.jsonstream import cursor
from tests.support.foreign import faults_of


def event(category, name, ts, dur, pid=7, tid=7, **args):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": ts,
        "dur": dur,
        "args": args,
    }


def kernel(name, ts, correlation, **args):
    return event("kernel", name, ts, 1, pid=2, tid=3, device=2, stream=3, correlation=correlation, **args)


@pytest.fixture
def write(tmp_path):
    def write(events, name="trace.json", **outline):
        (tmp_path / name).write_text(
            json.dumps({"schemaVersion": 1, **outline, "traceEvents": events}, indent=1)
        )
        return tmp_path / name

    return write


def test_operators_frames_and_annotations_nest_around_a_launch(write):
    trace = rocprof_py.load(
        write(
            [
                kernel("gemm", 200, 5),
                event("cuda_runtime", "hipLaunchKernel", 40, 5, correlation=5),
                event("cpu_op", "aten::mm", 30, 20, **{"Input Dims": [[2, 3]]}),
                event("python_function", "model.py(12): forward", 20, 50),
                event("user_annotation", "step", 10, 90),
            ]
        )
    )
    assert trace.database.rows("""
        SELECT frame.category, frame.name, op.name, op.args, k.pid
        FROM kernels k JOIN api ON api.id = k.api_id
        JOIN host_ops op ON op.id = api.host_op_id JOIN host_ops frame ON frame.id = op.parent_id""") == [
        ("python_function", "model.py(12): forward", "aten::mm", '{"Input Dims":[[2,3]]}', 7)
    ]
    assert trace.database.rows("SELECT name, duration_ns FROM markers") == [("step", 90_000)]


def test_graph_kernels_get_the_arrows_that_the_file_lacks(write, perfetto, tmp_path, timeline_format):
    kernels = [kernel(f"node{index}", 20 + index, 5) for index in range(3)]
    launch = event("cuda_runtime", "hipGraphLaunch", 10, 2, correlation=5)
    trace = rocprof_py.load(write([launch, *kernels, kernel("launched earlier", 30, 4)]))
    timeline = trace.export(tmp_path / f"out.{timeline_format}").path
    arrows = perfetto.assert_equals_database(timeline, trace.path).launch_arrows()
    assert sorted((start.name, end.name) for start, end in arrows) == [
        ("hipGraphLaunch", f"node{index}") for index in range(3)
    ]


@pytest.mark.parametrize("calls_have_grids", [True, False])
def test_grids_are_in_work_items_whichever_function_launched(write, calls_have_grids):
    events = []
    for number, function in enumerate(["hipLaunchKernel", "hipExtModuleLaunchKernel"], start=1):
        shape = {"grid": [512, 1, 1], "block": [256, 1, 1]}
        of_call = shape if calls_have_grids else {}
        events += [event("cuda_runtime", function, number, 0.5, correlation=number, **of_call)]
        events += [kernel("k", 10 * number, number, **shape)]
    assert list(rocprof_py.load(write(events)).kernels.grid_size) == [512 * 256, 512]


def test_a_kernel_far_ahead_of_its_launch_finds_its_process(write, monkeypatch):
    monkeypatch.setattr(cursor, "BATCH_ROWS", 1)
    events = [kernel("k", 20, 5), event("cuda_runtime", "hipLaunchKernel", 10, 2, correlation=5)]
    assert rocprof_py.load(write(events)).database.rows("SELECT pid, api_id FROM kernels") == [(7, 1)]


def test_times_since_1970_keep_their_nanoseconds(tmp_path):
    text = json.dumps({"traceEvents": [kernel("k", "TS", 1)]}).replace('"TS"', "1759300074123456.789")
    (tmp_path / "trace.json").write_text(text)
    assert list(rocprof_py.load(tmp_path / "trace.json").kernels.begin_ns) == [1759300074123456789]


def test_an_event_with_unescaped_quotes_loses_only_itself(write):
    path = write([kernel("first", 1, 1), kernel('say "hi"', 2, 2), kernel("last", 3, 3)])
    path.write_text(path.read_text().replace('\\"', '"'))
    trace = rocprof_py.load(path)
    assert (list(trace.kernels.name), faults_of(trace)) == (["first", "last"], {"bad_record": 1})


def test_the_ranks_of_a_job_merge_and_repeated_runs_do_not(write, tmp_path):
    for rank in (0, 1):
        job = {"rank": rank, "world_size": 2}
        write([kernel("ncclDevKernel_Generic", 1, 1)], f"worker{rank}.json", distributedInfo=job)
    assert rocprof_py.load(tmp_path).database.rows("SELECT rank, collective FROM kernels") == [(0, 1), (1, 1)]
    write([kernel("k", 1, 1)], "yesterday.json")
    with pytest.raises(rocprof_py.InputError, match="2 unrelated runs"):
        rocprof_py.load(tmp_path)


def test_only_collectives_keep_their_arguments(write):
    events = [kernel("gemm", 1, 1), kernel("exchange", 2, 2, **{"Collective name": "allreduce"})]
    (gemm, exchange) = rocprof_py.load(write(events)).database.rows("SELECT collective, args FROM op")
    assert gemm == (0, None) and (exchange[0], json.loads(exchange[1])) == (1, events[1]["args"])


def test_a_newer_schema_is_refused(write):
    with pytest.raises(rocprof_py.InputError, match=r"schema version 2.*upgrade"):
        rocprof_py.load(write([kernel("k", 1, 1)], schemaVersion=2))


def test_endless_nesting_is_refused(write):
    path = write([kernel("k", 1, 1, deep="HERE")])
    path.write_text(path.read_text().replace('"HERE"', "[" * 300 + "]" * 300))
    with pytest.raises(rocprof_py.InputError, match="nested over 200"):
        rocprof_py.load(path)
