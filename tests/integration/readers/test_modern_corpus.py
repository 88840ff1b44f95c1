"""Real traces of other profilers. What is expected is computed from the files, with the standard library."""

import csv
import gzip
import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from decimal import Decimal
from functools import cache

import pytest

import rocprof_py

KINETO = ("mi210-gpu-only", "mi250-rocm62", "multirank-rccl", "sglang-decode", "vllm-graph-decode")
KINETO_VIEWS = {
    "cuda_runtime": "api",
    "kernel": "kernels",
    "gpu_memcpy": "memcopies",
    "gpu_memset": "memsets",
    "cpu_op": "host_ops",
    "python_function": "host_ops",
    "user_annotation": "markers",
}
TIMED_VIEWS = ("api", "kernels", "memcopies", "memsets", "host_ops", "markers")
REFUSED = {"stats": "summary", "summary": "summary", "pc_sampling": "PC sampling"}


@pytest.fixture(scope="module")
def modern(corpus):
    return corpus / "modern"


@pytest.fixture(scope="module")
def load():
    yield (cached := cache(rocprof_py.load))
    cached.cache_clear()


def stored_times(trace):
    """How often each (view, begin, end) is there."""
    select = " UNION ALL ".join(f"SELECT '{view}', begin_ns, end_ns FROM {view}" for view in TIMED_VIEWS)
    return Counter(trace.database.rows(select))


def counter_totals(trace):
    return dict(trace.database.rows("SELECT name, total(value) FROM counters GROUP BY 1"))


def csv_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def kineto_file(modern, name):
    (path,) = (modern / f"kineto-{name}").glob("*.json.gz")
    return path


def kineto_document(modern, name):
    return json.loads(gzip.decompress(kineto_file(modern, name).read_bytes()), parse_float=Decimal)


@pytest.mark.parametrize("name", KINETO)
def test_every_kineto_event_is_stored_to_the_nanosecond(modern, load, name):
    document, trace = kineto_document(modern, name), load(kineto_file(modern, name))
    events = [event for event in document["traceEvents"] if event.get("cat") in KINETO_VIEWS]
    base = document.get("baseTimeNanoseconds", 0)
    assert stored_times(trace) == Counter(
        (
            KINETO_VIEWS[event["cat"]],
            begin := base + round(event["ts"] * 1000),
            begin + round(event["dur"] * 1000),
        )
        for event in events
    )
    # In ROCm 6.2 only the call has the size.
    sizes = {
        event["args"]["correlation"]: event["args"]["size"] for event in events if "size" in event["args"]
    }
    copies = [event["args"] for event in events if event["cat"] == "gpu_memcpy"]
    copied = [int(copy.get("bytes") or sizes[copy["correlation"]]) for copy in copies]
    assert trace.memcopies.bytes.sum() == sum(copied)


@pytest.mark.parametrize("name", ["sglang-decode", "vllm-graph-decode"])
def test_every_graph_kernel_of_kineto_has_its_arrow(modern, load, perfetto, tmp_path, name):
    events = kineto_document(modern, name)["traceEvents"]
    launches = {event["args"]["correlation"] for event in events if event.get("name") == "hipGraphLaunch"}
    in_graphs = sum(e.get("cat") == "kernel" and e["args"]["correlation"] in launches for e in events)
    assert graph_arrows(load(kineto_file(modern, name)), perfetto, tmp_path) == in_graphs > 400


def graph_arrows(trace, perfetto, folder):
    trace.export(folder / "trace.pftrace")
    arrows = perfetto.open(folder / "trace.pftrace").launch_arrows()
    return sum(start.name == "hipGraphLaunch" and end.category == "kernel" for start, end in arrows)


@pytest.mark.parametrize("name", ["mi210-gpu-only", "sglang-decode", "vllm-graph-decode"])
def test_gpu_time_agrees_with_tracelens(modern, cli, name):
    theirs = csv_rows(modern / f"kineto-{name}" / "expected" / "gpu_timeline.csv")
    renamed = {"computation": "compute", "exposed_memcpy": "exposed_copy"}
    expected = {
        f"{renamed.get(kind, kind)}_ns": float(row["time ms"]) * 1e6
        for row in theirs
        if (kind := row["type"].removesuffix("_time")) not in ("total_comm", "total_memcpy")
    }
    (ours,) = json.loads(cli("stats", kineto_file(modern, name), "--report", "gpu-time", "--json").out)
    assert {key: ours[key] for key in expected} == pytest.approx(expected, rel=0.001)


def test_the_long_gap_of_sglang_is_work_queued_behind_an_event_wait(modern, cli):
    (finding,) = json.loads(cli("analyze", kineto_file(modern, "sglang-decode"), "--json").out)
    assert (finding["gap_class"], finding["time_at_stake_ns"] // 10**6) == ("work queued but waiting", 463)
    assert "event wait" in finding["title"] and "copy" not in finding["advice"]
    assert "cuda_graph_runner.py" in finding["host_ops"] and "aten::copy_" in finding["host_ops"]


def test_fused_ranks_are_parted_again(modern, load):
    events = kineto_document(modern, "multirank-rccl")["traceEvents"]
    kernels = load(kineto_file(modern, "multirank-rccl")).kernels
    assert Counter(kernels["rank"]) == Counter(e["args"]["rank"] for e in events if e.get("cat") == "kernel")
    assert kernels.collective.all()


def test_rpd_has_every_row_and_an_arrow_for_every_graph_kernel(modern, perfetto, tmp_path):
    packed, plain = modern / "rpd-raptor" / "mytrace.rpd.gz", tmp_path / "plain.rpd"
    plain.write_bytes(gzip.decompress(packed.read_bytes()))
    with closing(sqlite3.connect(plain)) as source:
        expected = source.execute("""
            SELECT iif(apiName = 'UserMarker', 'markers', 'api'), start, end FROM api UNION ALL
            SELECT iif(opType LIKE 'Copy%', 'memcopies', 'kernels'), start, end FROM op""").fetchall()
        (in_graphs,) = source.execute("""
            SELECT count(*) FROM rocpd_api_ops JOIN api ON api.id = api_id JOIN op ON op.id = op_id
            WHERE apiName = 'hipGraphLaunch' AND opType NOT LIKE 'Copy%'""").fetchone()
    trace = rocprof_py.load(packed)
    assert stored_times(trace) == Counter(expected)
    assert graph_arrows(trace, perfetto, tmp_path) == in_graphs > 0


def test_rocprofv3_json_has_every_dispatch(modern):
    path = modern / "v3-json-tracelens" / "908_results.json.gz"
    (process,) = json.loads(gzip.decompress(path.read_bytes()))["rocprofiler-sdk-tool"]
    expected = Counter(
        (record["start_timestamp"], record["end_timestamp"], info["dispatch_id"], info["grid_size"]["x"])
        for record in process["buffer_records"]["kernel_dispatch"]
        for info in [record["dispatch_info"]]
    )
    stored = rocprof_py.load(path).database.rows(
        "SELECT begin_ns, end_ns, dispatch_index, grid_x FROM kernels"
    )
    assert Counter(stored) == expected and len(stored) == 43_915


def view_of(row):
    if "Kernel_Name" in row:
        return "kernels"
    return "memcopies" if "Direction" in row else "markers" if "MARKER" in row.get("Domain", "") else "api"


def check_rocprofv3_csv(path):
    rows, trace = csv_rows(path), rocprof_py.load(path)
    if "Allocation_Size" in rows[0]:
        assert trace.allocations.bytes.sum() == sum(int(row["Allocation_Size"]) for row in rows)
        return
    totals = defaultdict(float)
    if "Counter_Name" in rows[0]:
        for row in rows:
            totals[row["Counter_Name"]] += float(row["Counter_Value"])
        assert len(trace.counters) == len(rows)
        rows = {row["Dispatch_Id"]: row for row in rows}.values()
    assert counter_totals(trace) == pytest.approx(totals)
    assert stored_times(trace) == Counter(
        (
            view_of(row),
            *(int(row[key]) if key in row else None for key in ("Start_Timestamp", "End_Timestamp")),
        )
        for row in rows
    )


@pytest.mark.parametrize("folder", ["doc-samples", "hipkittens-counters", "llama-gfx1151"])
def test_rocprofv3_csv_file_by_file(modern, folder):
    paths = [path for path in (modern / f"v3-csv-{folder}").iterdir() if "agent_info" not in path.name]
    assert len(paths) >= 4
    for path in paths:
        if refusal := next((words for part, words in REFUSED.items() if part in path.name), None):
            with pytest.raises(rocprof_py.InputError, match=f"{path.name} .*{refusal}"):
                rocprof_py.load(path)
        else:
            check_rocprofv3_csv(path)


def test_the_files_of_one_rocprofv3_run_link(modern):
    paths = [modern / "v3-csv-llama-gfx1151" / f"decode_{kind}_trace.csv" for kind in ("hip_api", "kernel")]
    calls = {row["Correlation_Id"] for row in csv_rows(paths[0])}
    linked = sum(row["Correlation_Id"] in calls for row in csv_rows(paths[1]))
    assert rocprof_py.load(paths).kernels.api_id.count() == linked > 0


def test_agents_number_the_gpus_from_zero(modern):
    trace = rocprof_py.load((modern / "v3-csv-hipkittens-counters").glob("hit_rate_*"))
    gpus = trace.agents[trace.agents.kind == "gpu"]
    assert set(gpus.architecture) == {"gfx950"} and sorted(gpus.gpu) == list(range(len(gpus)))
    assert set(trace.kernels.gpu) <= set(gpus.gpu)


@pytest.mark.parametrize("name", ["mi200-rocprofv1", "mi300x-rocprofv2", "mi300x-rocpd-csv"])
def test_a_compute_workload_has_three_kernels_with_all_counters(modern, name):
    rows, trace = (
        csv_rows(modern / f"compute-{name}" / "pmc_perf.csv"),
        rocprof_py.load(modern / f"compute-{name}"),
    )
    expected = defaultdict(float)
    for row in rows:
        for key, value in (
            [(row["Counter_Name"], row["Counter_Value"])] if "Counter_Name" in row else row.items()
        ):
            if key.startswith(("SQ", "TC", "TA_", "TD_", "CP", "SPI", "GRBM")) and "ACCUM" not in key:
                expected[key] += float(value)
    totals = counter_totals(trace)
    assert len(trace.kernels) == 3 and len(expected) > 500
    assert {key: totals.get(key) for key in expected} == pytest.approx(expected)
