"""Counters on the real runtimes. ROCPROF_PY_AQLPROFILE runs these against AMD's aqlprofile.

For W wavefronts the virtual GPU counts SQ_WAVES = W, and e * W for most other events e.
"""

import itertools
import subprocess
import sys
from dataclasses import dataclass

import pytest

from rocprof_py.store.trace import Trace

VALUES = """
    SELECT kernels.*, counters.value, counters.shared, counters.pass, counters.mode, counters.group_id,
        kernels.grid_size / kernels.workgroup_size * ((kernels.workgroup_size + 63) / 64) AS waves
    FROM counters JOIN kernels ON kernels.id = kernel_id WHERE counters.name = ?
    ORDER BY kernels.process_id, dispatch_index"""
SEQUENCE_WAVES = [10, 4, 20, 8, 30, 12, 110, 4, 120, 8, 130, 12]
MIXED_KERNELS = 8 + 600 + 6
MIXED_WAVES = {0: 2 + 3000 + sum(range(2, 602)) + 2 * 12, 1: 2 + 3002}


@dataclass
class Run:
    trace: Trace
    out: str
    err: str

    def rows(self, name):
        return self.trace.database.records(VALUES, [name])

    def values(self, name):
        return [row["value"] for row in self.rows(name)]

    def by_index(self, name):
        return {row["dispatch_index"]: row["value"] for row in self.rows(name)}

    def query(self, sql):
        return self.trace.database.rows(sql)

    @property
    def warnings(self):
        return dict(self.query("SELECT code, sum(count) FROM diagnostics WHERE severity != 'info' GROUP BY 1"))


@pytest.fixture
def profile(tmp_path):
    def run(runtime, options, *scenario, status=0, **variables):
        options = options.split() if isinstance(options, str) else options
        command = [sys.executable, "-m", "rocprof_py", "--virtual-gpu", "--format=db", "-o", "out", *options]
        command += ["--", runtime.program("counters"), *scenario]
        environment = runtime.environment(ROCM_PATH=tmp_path / "no-rocm", **variables)
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=200)
        assert done.returncode == status, done.stderr
        return Run(Trace(tmp_path / "out.db"), done.stdout, done.stderr)

    return run


def overlap(one, other):
    return one["gpu"] == other["gpu"] and one["begin_ns"] < other["end_ns"] and other["begin_ns"] < one["end_ns"]


def group_totals(run):
    return dict(run.query("SELECT gpu, sum(value) FROM counter_groups WHERE name = 'SQ_WAVES' GROUP BY 1"))


# Each hardware unit's counter starts 50 short of wrapping around.
WRAPPING = {"ROCPROF_PY_VIRTUAL_GPU_COUNTER_BITS": 32, "ROCPROF_PY_VIRTUAL_GPU_COUNTER_START": 2**32 - 50}


def test_concurrent_mode_on_two_gpus_with_threads_graphs_and_wrap_around(runtime, profile):
    run = profile(runtime, "--concurrent", "mixed", **WRAPPING)

    rows = run.rows("SQ_WAVES")
    assert len(rows) == MIXED_KERNELS
    assert all(row["value"] == row["waves"] for row in rows if not row["shared"])
    assert all(row["waves"] <= row["value"] <= MIXED_WAVES[row["gpu"]] for row in rows)
    assert [(row["value"], row["shared"]) for row in rows[-6:]] == [(2, 0), (4, 0), (6, 0)] * 2
    assert group_totals(run) == MIXED_WAVES
    groups = dict(run.query("SELECT id, value FROM counter_groups WHERE name = 'SQ_WAVES'"))
    for group, total in groups.items():
        assert total == sum(row["waves"] for row in rows if row["group_id"] == group)

    for gpu in (0, 1):
        first, second = (row for row in rows if row["gpu"] == gpu and "sleep" in row["name"])
        assert overlap(first, second)
        assert (first["shared"], second["shared"], first["group_id"]) == (1, 1, second["group_id"])
        assert first["duration_ns"] == pytest.approx(200e6, abs=1000)
    # The virtual GPU's clock runs at 1 GHz.
    assert all(row["value"] >= row["duration_ns"] - 100 for row in run.rows("GRBM_COUNT"))
    assert len(run.rows("GRBM_GUI_ACTIVE")) == MIXED_KERNELS
    assert "are exclusive" in run.err
    assert "Use --serial" in run.err
    assert run.warnings == {}


def test_serial_values_are_exact_while_threads_launch_at_once(runtime, profile):
    run = profile(runtime, "--serial", "mixed")

    rows = sorted(run.rows("SQ_WAVES"), key=lambda row: (row["gpu"], row["begin_ns"]))
    assert len(rows) == MIXED_KERNELS
    assert all((row["value"], row["shared"], row["mode"]) == (row["waves"], 0, "serial") for row in rows)
    assert not any(overlap(*pair) for pair in itertools.pairwise(rows))
    assert group_totals(run) == MIXED_WAVES
    assert run.warnings == {}


@pytest.mark.parametrize("mode", ["--serial", "--concurrent"])
def test_eight_threads_on_one_hardware_queue(runtime, profile, mode):
    rows = profile(runtime, mode, "one_queue", GPU_MAX_HW_QUEUES=1).rows("SQ_WAVES")

    assert len({row["queue"] for row in rows}) == 1
    assert sorted(row["value"] for row in rows) == list(range(1, 801))
    assert all((row["value"], row["shared"]) == (row["waves"], 0) for row in rows)


def test_the_runtimes_fill_kernel_is_other_work(runtime, profile):
    concurrent = profile(runtime, "--concurrent", "fill").rows("SQ_WAVES")[-1]
    assert concurrent["shared"] == 1
    assert concurrent["value"] > 7

    assert profile(runtime, "--serial", "fill").values("SQ_WAVES") == [1, 1, 7]


def test_a_big_request_is_split_and_joined(runtime, profile):
    events = range(26, 36)
    names = [f"SQ:{event}" for event in events] + ["FETCH_SIZE", "WRITE_SIZE", "L2CacheHit", "TCC_HIT[31]"]
    metrics = ["Left=SQ_WAVES-3-2", "Never=1/(SQ_WAVES-SQ_WAVES)", "Units=CU_NUM+SE_NUM", "Most=reduce(SQ_WAVES,max)"]
    options = ["--pmc", ",".join(names), *(f"--metric={metric}" for metric in metrics)]
    run = profile(runtime, options, "sequence")

    assert run.query("SELECT DISTINCT pass FROM counters ORDER BY 1") == [(1,), (2,)]
    for event in events:
        assert run.values(f"SQ:{event}") == [event * waves for waves in SEQUENCE_WAVES]
    # A wavefront reads four times 64 bytes and writes two; three of its four requests hit.
    assert run.values("FETCH_SIZE") == [waves / 4 for waves in SEQUENCE_WAVES]
    assert run.values("WRITE_SIZE") == [waves / 8 for waves in SEQUENCE_WAVES]
    assert run.values("L2CacheHit") == [75] * 12
    # Wavefronts are dealt in turn to the 32 L2 channels and to the 8 shader engines.
    assert run.values("TCC_HIT[31]") == [waves // 32 * 3 for waves in SEQUENCE_WAVES]
    assert run.values("Most") == [-(-waves // 8) for waves in SEQUENCE_WAVES]
    assert run.values("Left") == [waves - 5 for waves in SEQUENCE_WAVES]
    assert (run.values("Never"), run.values("Units")) == ([None] * 12, [104 + 8] * 12)
    assert run.warnings == {}


def test_rocprof_filters(system_runtime, profile, tmp_path):
    (tmp_path / "in.txt").write_text("pmc: SQ_WAVES\nrange: 3:10\ngpu: 1\nkernel: wav, absent")
    run = profile(system_runtime, "-i in.txt", "sequence")

    assert run.by_index("SQ_WAVES") == {6: 110, 8: 120}
    assert run.query("SELECT count(*) FROM kernels") == [(12,)]


def test_rocprofv3_filters(system_runtime, profile, tmp_path):
    (tmp_path / "in.yaml").write_text(
        "jobs:\n"
        "- {pmc: [SQ_WAVES], kernel_exclude_regex: rag, kernel_iteration_range: '[2-3]'}\n"
        "- {pmc: ['SQ_INSTS:device=0']}\n"
        "- {pmc: [GRBM_COUNT], kernel_include_regex: absent}\n"
    )
    run = profile(system_runtime, r"-i in.yaml --concurrent --kernel ^waves\(", "sequence")

    assert run.by_index("SQ_WAVES") == {2: 20, 4: 30, 8: 120, 10: 130}
    assert run.by_index("SQ_INSTS") == {0: 250, 2: 500, 4: 750}
    assert run.warnings == {"no_kernel_selected": 1}


THREE_PASSES = "--pmc " + ",".join(f"TA:{event}" for event in range(1, 6))


def test_runs_that_differ_leave_null(system_runtime, profile):
    run = profile(system_runtime, THREE_PASSES, "changing", "runs")

    assert run.values("TA:1") == [10, 20, 30, 30]
    assert run.values("TA:3") == [30, 60, None, None]
    assert run.warnings == {"counter_passes_differ": 4}
    assert "did not launch the same kernels" in run.err


def test_a_failed_pass_loses_none_of_the_earlier_ones(system_runtime, profile, tmp_path):
    run = profile(system_runtime, THREE_PASSES, "fails_later", "runs", status=3)

    assert (run.values("TA:1"), run.values("TA:2"), run.values("TA:3")) == ([5], [10], [])
    assert run.warnings == {"counter_pass_missing": 2}
    assert (tmp_path / "runs").read_text() == "xx"


def test_one_process_has_the_counters_of_a_gpu(system_runtime, profile):
    run = profile(system_runtime, THREE_PASSES, "family")

    assert run.values("TA:5") == [5 * waves for waves in [3, *SEQUENCE_WAVES[6:]]]
    assert run.query("SELECT count(*) FROM kernels") == [(13,)]
    assert set(run.warnings) == {"counters_locked"}
    assert "another process is using the counters of GPU 0" in run.err


def test_serial_mode_with_a_kernel_that_waits_for_later_work(runtime, profile):
    run = profile(runtime, "--serial --serial-patience 1000", "waits_for_later")

    earlier, later = run.rows("SQ_WAVES")[2:]
    assert (earlier["value"], later["value"]) == (11, 22)
    assert later["end_ns"] <= earlier["begin_ns"]


def test_values_are_dropped_when_patience_runs_out(system_runtime, profile):
    run = profile(system_runtime, "--serial --serial-patience 0.01", "mixed")

    rows = run.rows("SQ_WAVES")
    assert [row["value"] for row in rows if "sleep" in row["name"]] == [None] * 4
    assert all(row["value"] in (None, row["waves"]) for row in rows)
    assert "counters_overtaken" in run.warnings


def test_100000_dispatches_behind_one_long_kernel(runtime, profile):
    few = profile(runtime, "--concurrent --pmc SQ_WAVES", "backlog", "10000")
    run = profile(runtime, "--concurrent --pmc SQ_WAVES", "backlog", "100000")

    exact = "SELECT count(*) FROM counters JOIN kernels ON id = kernel_id WHERE value = grid_size / 64 AND NOT shared"
    assert run.query(exact) == [(100_002,)]
    assert group_totals(run) == {0: 2 + 1000 * sum(range(1, 101))}
    assert run.warnings == {}
    print(few.out, run.out)
