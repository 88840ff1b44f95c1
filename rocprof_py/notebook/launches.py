"""Where each kernel's time goes, from its launch call to its end."""

from rocprof_py.reports.records import TIMED

LAUNCHES = f"""
    WITH kernel AS (SELECT *, {TIMED} AS is_timed FROM kernels),
        call AS (SELECT *, {TIMED} AS is_timed FROM api)
    SELECT kernel.id AS kernel_id, kernel.name, kernel.process_id, kernel.rank, kernel.gpu, kernel.stream,
        kernel.api_id, call.name AS call, kernel.begin_ns,
        iif(call.is_timed, call.duration_ns, NULL) AS launch_ns,
        iif(kernel.is_timed AND call.end_ns > 0, max(kernel.begin_ns - call.end_ns, 0), NULL) AS queue_ns,
        iif(kernel.is_timed, kernel.duration_ns, NULL) AS run_ns
    FROM kernel LEFT JOIN call ON call.id = kernel.api_id"""
