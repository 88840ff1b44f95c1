import pytest

import rocprof_py
from benchmarks.foreign.databases import write_rpd
from benchmarks.foreign.workload import PID
from tests.support.foreign import LAUNCHES, STEPS, edit_database, faults_of

TO_SCHEMA_2 = """
    UPDATE rocpd_metadata SET value = '2' WHERE tag = 'schema_version'; DROP TABLE rocpd_ustring;
    DROP TABLE rocpd_counter; ALTER TABLE rocpd_api DROP domain_id; ALTER TABLE rocpd_api DROP category_id;"""


@pytest.fixture
def load_with(tmp_path):
    return lambda script: rocprof_py.load(edit_database(write_rpd(tmp_path, STEPS), script))


def test_the_tasks_of_a_graph_are_kernels_with_arrows(load_with, perfetto, tmp_path):
    trace = load_with(f"""{TO_SCHEMA_2}
        INSERT INTO rocpd_string VALUES (90, 'hipGraphLaunch'), (91, 'Task'), (92, 'node');
        INSERT INTO rocpd_api VALUES (90, {PID}, {PID}, 100, 200, 90, 1);
        INSERT INTO rocpd_op VALUES (91, 2, 0, 0, 300, 400, 92, 91), (92, 2, 0, 0, 400, 500, 92, 91);
        INSERT INTO rocpd_api_ops VALUES (91, 90, 91), (92, 90, 92)""")
    arrows = perfetto.assert_equals_database(
        trace.export(tmp_path / "t.json").path, trace.path
    ).launch_arrows()
    assert [(end.name, end.category) for start, end in arrows if start.name == "hipGraphLaunch"] == [
        ("node", "kernel")
    ] * 2


def test_markers_operators_and_counters(load_with):
    rows = load_with(f"""
        INSERT INTO rocpd_string VALUES (90, 'UserMarker'), (91, 'torch'), (92, 'aten::mm'), (93, 'SQ_WAVES');
        INSERT INTO rocpd_ustring VALUES (2, 'step');
        INSERT INTO rocpd_api VALUES (90, {PID}, 1, 100, 200, 90, 1, 1, 2),
            (91, {PID}, 1, 110, 120, 92, 1, 91, 1);
        INSERT INTO rocpd_counter VALUES (1, 64, 503, 93)""").database.rows
    assert rows("SELECT name, duration_ns FROM markers") == [("step", 100)]
    assert rows("SELECT name, duration_ns FROM host_ops") == [("aten::mm", 10)]
    assert rows("SELECT c.name, value, begin_ns FROM counters c JOIN kernels k ON k.id = kernel_id") == [
        ("SQ_WAVES", 64, STEPS[2].begin_ns)
    ]


def test_the_nodes_of_a_merged_file_are_unfolded(load_with):
    trace = load_with("""
        UPDATE rocpd_api SET pid = pid + 10000000, tid = tid + 10000000 WHERE id > 10;
        UPDATE rocpd_op SET gpuId = gpuId + 1000 WHERE id > 510""")
    assert (
        trace.database.rows("SELECT pid, tid, gpu, count(*) FROM kernels GROUP BY process_id")
        == [(PID, PID, 2, len(LAUNCHES) // 2)] * 2
    )


def test_text_among_numbers_loses_only_its_cell(load_with):
    trace = load_with(
        "UPDATE rocpd_op SET end = 'soon' WHERE id = 501; UPDATE rocpd_api SET tid = '' WHERE id = 2"
    )
    assert (trace.kernels.end_ns.count(), trace.api.tid.count()) == (len(LAUNCHES) - 1, len(STEPS) - 1)
    assert faults_of(trace)["bad_number"] == 1


def test_a_newer_schema_is_refused(load_with):
    with pytest.raises(rocprof_py.InputError, match=r"rpd schema version 4.*upgrade"):
        load_with("UPDATE rocpd_metadata SET value = '4' WHERE tag = 'schema_version'")
