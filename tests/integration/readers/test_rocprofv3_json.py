import json

import pytest

import rocprof_py
from benchmarks.foreign.workload import HOST, PID
from tests.support.foreign import LAUNCHES, STEPS, assert_has_counters, faults_of, write_rocprofv3_json


def record(kind, operation, begin, end, **more):
    times = {"start_timestamp": begin, "end_timestamp": end}
    return {
        "kind": kind,
        "operation": operation,
        "thread_id": 1,
        "correlation_id": {"internal": begin},
        **times,
        **more,
    }


def test_counters_belong_to_the_traced_kernels(tmp_path):
    trace = rocprof_py.load(write_rocprofv3_json(tmp_path, ["A", "BB"]))
    assert_has_counters(trace, [["A", "BB"]])
    assert trace.database.rows("SELECT host, pid, command FROM processes") == [(HOST, PID, "./app -n 3")]


def test_counters_alone_give_the_kernels(tmp_path):
    path = write_rocprofv3_json(tmp_path, ["A"], change=lambda process: process["buffer_records"].clear())
    assert_has_counters(rocprof_py.load(path), [["A"]])


def test_a_file_whose_keys_were_sorted_reads_the_same(tmp_path):
    path = write_rocprofv3_json(tmp_path, ["A"])
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True, indent=2))
    trace = rocprof_py.load(path)
    assert_has_counters(trace, [["A"]])
    assert trace.kernels.api_id.count() == len(LAUNCHES)


def test_passes_join_although_their_pids_differ(tmp_path):
    for number, counter in (1, "A"), (2, "BB"):
        write_rocprofv3_json(tmp_path / f"pmc_{number}" / HOST, [counter], pid=100 + number)
    trace = rocprof_py.load(tmp_path)
    assert_has_counters(trace, [["A"], ["BB"]])
    assert (len(trace.api), list(trace.processes.pid)) == (len(STEPS), [101])


def test_markers_allocations_and_records_that_have_no_place(tmp_path):
    def change(process):
        process["strings"]["marker_api"] = [{"key": 100, "value": 'a "range"'}]
        process["strings"]["buffer_records"] += [
            {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxThreadRangeA"]},
            {"kind": "MEMORY_ALLOCATION", "operations": ["MEMORY_ALLOCATION_ALLOCATE"]},
        ]
        gpu = process["agents"][1]["id"]
        process["buffer_records"].update(
            marker_api=[record(4, 0, 100, 200)],
            memory_allocation=[
                record(5, 0, 10, 20, agent_id=gpu, address="0x0000000000001000", allocation_size=64)
            ],
            pc_sample_host_trap=[{}, {}],
        )

    rows = rocprof_py.load(write_rocprofv3_json(tmp_path, change=change)).database.rows
    assert rows("SELECT name, duration_ns FROM markers") == [('a "range"', 100)]
    assert rows("SELECT address, bytes, kind FROM allocations") == [(4096, 64, "device")]
    assert rows("SELECT code, count FROM diagnostics") == [("unread_records", 2)]


def test_a_null_loses_only_what_belongs_with_it(tmp_path):
    def change(process):
        process["metadata"]["pid"] = "7.0"
        process["callback_records"]["counter_collection"][0]["records"] = [
            {"counter_id": {"handle": 0}, "value": None}
        ]
        process["buffer_records"]["hip_api"][0]["args"][0]["value"] = None

    trace = rocprof_py.load(write_rocprofv3_json(tmp_path, ["A"], change=change))
    assert (len(trace.counters), trace.api.args.count()) == (len(LAUNCHES) - 1, len(STEPS) - 1)
    assert (faults_of(trace), list(trace.processes.pid)) == ({"bad_record": 1}, [7])


def test_a_file_cut_before_its_records_is_refused(tmp_path):
    path = write_rocprofv3_json(tmp_path)
    path.write_text(path.read_text()[:300])
    with pytest.raises(rocprof_py.InputError, match="the file is cut"):
        rocprof_py.load(path)
