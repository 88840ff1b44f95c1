"""The graphs of tests/programs/graphs.hip."""

import pytest

MANY_COUNTERS = "--concurrent", "--pmc", "FetchSize,L2CacheHit,TA_BUSY_avr,SQ_WAVES"


def kernels_per_launch(run):
    sql = """SELECT count(kernels.id) FROM api LEFT JOIN kernels ON api.id = api_id
        WHERE api.name = 'hipGraphLaunch' GROUP BY api.id ORDER BY api.begin_ns"""
    return run.column(sql)


def assert_each_kernel_has_its_waves(run, count):
    sql = """SELECT count(*) FROM counters JOIN kernels ON id = kernel_id
        WHERE counters.name = 'SQ_WAVES' AND value = grid_x / 64"""
    assert run.value(sql) == count


@pytest.mark.parametrize("waits", [1, 0], ids=["finished", "running"])
def test_a_graph_is_destroyed_right_after_its_launch(runtime, profile_here, waits):
    run = profile_here(runtime, runtime.program("graphs"), "destroy", 20, 200, waits)
    assert (kernels_per_launch(run), run.faults) == ([20] * 200, {})


def test_a_stream_is_destroyed_before_hip_has_seen_to_its_work(runtime, profile_here):
    # The allocator overwrites what is freed, so that reading it shows.
    run = profile_here(runtime, runtime.program("graphs"), "destroy_stream", 20, MALLOC_PERTURB_=165)
    assert (kernels_per_launch(run), run.faults) == ([5] * 20, {})


def test_so_is_one_that_another_threads_wait_lets_go_of_last(runtime, profile_here):
    run = profile_here(runtime, runtime.program("last_user"), MALLOC_PERTURB_=165)
    assert (run.value("SELECT count(api_id) FROM kernels"), run.faults) == (2, {})


def test_so_is_a_graph_with_branches(runtime, profile_here):
    if runtime.version[0] == 6:
        pytest.skip("with no profiler too, this HIP hangs if the end of a launch frees such a graph")
    run = profile_here(runtime, runtime.program("graphs"), "destroy_branches", 15, MALLOC_PERTURB_=165)
    assert (kernels_per_launch(run), run.faults) == ([3, 33, 63, 93, 123] * 3, {})


def test_a_graph_is_updated_right_after_its_launch(runtime, profile_here):
    run = profile_here(runtime, runtime.program("graphs"), "update", 100, 200)
    assert (kernels_per_launch(run), run.faults) == ([100] * 200, {})
    assert run.column("SELECT count(*) FROM kernels GROUP BY name") == [10_000, 10_000]


def test_an_empty_graph_is_no_warning(runtime, profile_here, cli):
    run = profile_here(runtime, runtime.program("graphs"), "empty")
    assert (kernels_per_launch(run), run.faults) == ([0, 1], {})
    assert cli("check", run.database).status == 0


def test_a_graph_that_is_longer_than_the_runtimes_ring(runtime, profile_here):
    run = profile_here(runtime, runtime.program("graphs"), "destroy", 3000, 2, 1, ROC_AQL_QUEUE_SIZE=512)
    assert (kernels_per_launch(run), run.faults) == ([3000] * 2, {})


@pytest.mark.parametrize("options", [MANY_COUNTERS, ("--serial", "--pmc", "SQ_WAVES")], ids=lambda o: o[0])
def test_a_graph_with_more_kernels_than_can_be_counted_at_once(runtime, profile_here, options):
    run = profile_here(runtime, *options, runtime.program("graphs"), "destroy", 1500, 2, 1)
    assert (kernels_per_launch(run), run.faults) == ([1500] * 2, {})
    assert_each_kernel_has_its_waves(run, 3000)


def test_a_launch_does_not_wait_for_room_to_count_in(runtime, profile_here):
    if runtime.version < (5, 4):
        pytest.skip("under any profiler this HIP lets a stream get only 32 launches ahead")
    run = profile_here(runtime, *MANY_COUNTERS, runtime.program("graphs"), "behind_a_gate", 3000)
    assert (kernels_per_launch(run), run.faults) == ([3000], {})
    assert_each_kernel_has_its_waves(run, 3000)


@pytest.mark.parametrize("start", ["on", "off"])
def test_the_copies_of_a_graph_have_their_direction_and_size(runtime, profile_here, start):
    run = profile_here(runtime, "--trace-start", start, runtime.program("graphs"), "copies")
    assert run.faults == {}
    launch = run.value("SELECT id FROM api WHERE name = 'hipGraphLaunch'")
    assert run.rows("SELECT direction, bytes FROM memcopies WHERE api_id = ? ORDER BY begin_ns", launch) == [
        ("HtoD", 500_000),
        ("DtoH", 700_000),
        ("DtoH", 900),
        ("DtoD", 1000),
        ("DtoD", 2003),
        ("HtoD", 3_000_000),
    ]
    assert run.column("SELECT bytes FROM memsets WHERE api_id = ? ORDER BY begin_ns", launch) == [4096, 8192]
