"""The workload as a rocpd and as an rpd database, with the tables and columns that their schemas name."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.foreign.workload import CALL_NS, COPY_BYTES, GPU_NODE, HOST, KERNELS, PID, WORKGROUP, Step

GUID = "0000ddb5-8903-7903-b269-cd8d3745bb8a"
ROCPD_TABLES = {
    "metadata": "tag, value",
    "string": "string",
    "info_node": "hostname",
    "info_process": "nid, ppid, pid, init, fini, start, end, command, environment",
    "info_thread": "nid, pid, tid",
    "info_agent": "type, absolute_index, logical_index, type_index, name, product_name",
    "info_pmc": "name, description, expression",
    "info_kernel_symbol": "kernel_name, display_name, sgpr_count, arch_vgpr_count, accum_vgpr_count",
    "track": "pid, tid, name_id",
    "event": "category_id, stack_id, parent_stack_id, correlation_id",
    "arg": "event_id, position, type, name, value",
    "pmc_event": "event_id, pmc_id, value",
    "region": "pid, tid, start, end, name_id, event_id",
    "sample": "track_id, timestamp, event_id",
    "kernel_dispatch": """pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, end,
        private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y, workgroup_size_z,
        grid_size_x, grid_size_y, grid_size_z, event_id""",
    "memory_copy": """pid, tid, start, end, name_id, dst_agent_id, dst_address, src_agent_id, src_address,
        size, stream_id, event_id""",
    "memory_allocate": "pid, tid, agent_id, type, level, start, end, address, size, event_id",
}
RPD_TABLES = {
    "metadata": "id INTEGER PRIMARY KEY, tag, value",
    "string": "id INTEGER PRIMARY KEY, string",
    "ustring": "id INTEGER PRIMARY KEY, string",
    "api": "id INTEGER PRIMARY KEY, pid, tid, start, end, apiName_id, category_id, domain_id, args_id",
    "op": "id INTEGER PRIMARY KEY, gpuId, queueId, sequenceId, start, end, description_id, opType_id",
    "api_ops": "id INTEGER PRIMARY KEY, api_id, op_id",
    "kernelapi": """api_ptr_id BIGINT PRIMARY KEY, stream, gridX, gridY, gridZ, workgroupX, workgroupY,
        workgroupZ, groupSegmentSize, privateSegmentSize, kernelName_id""",
    "copyapi": "api_ptr_id BIGINT PRIMARY KEY, stream, size, width, height, kind, dst, src",
    "counter": "id INTEGER PRIMARY KEY, value, op_id, name_id",
}

_KERNEL_NAMES = ", ".join(f"({10 + index}, '{name}')" for index, name in enumerate(KERNELS))
# The rows of each table, with its id and then its columns. Keys differ from the numbers that they stand for.
_ROCPD_ROWS = {
    "metadata": "VALUES (1, 'schema_version', '3')",
    "string": """VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'hipLaunchKernel'), (3, 'hipMemcpyAsync'),
        (4, 'MEMORY_COPY_HOST_TO_DEVICE'), (5, 'KERNEL_DISPATCH'), (6, 'MEMORY_COPY')""",
    "info_node": f"VALUES (1, '{HOST}')",
    "info_process": f"VALUES (7, 1, 1, {PID}, 0, 0, 0, 0, './app -n 3', '{{}}')",
    "info_thread": f"VALUES (8, 1, 7, {PID})",
    "info_agent": f"""VALUES (0, 'CPU', 0, 0, 0, 'EPYC', 'EPYC'),
        (9, 'GPU', {GPU_NODE}, {GPU_NODE}, 0, 'gfx942', 'MI300X')""",
    "info_kernel_symbol": f"SELECT column1, '', column2, 16, 8, 0 FROM (VALUES {_KERNEL_NAMES})",
    "event": """SELECT id, 1, id, 0, 0 FROM step
        UNION ALL SELECT id + (SELECT max(id) FROM step), 5 + is_copy, id, id, 0 FROM step""",
    "arg": f"""SELECT NULL, id, a.column1, 'T', iif(is_copy, a.column2, a.column4),
            replace(replace(iif(is_copy, a.column3, a.column5), 'BLOCKS', blocks), 'STREAM', stream)
        FROM step CROSS JOIN (VALUES
            (0, 'dst', '0x7f00', 'function_address', '0x2010'),
            (1, 'src', '0x5500', 'numBlocks', '{{z=1, y=1, x=BLOCKS}}'),
            (2, 'sizeBytes', '{COPY_BYTES}', 'dimBlocks', '{{z=1, y=1, x={WORKGROUP}}}'),
            (3, 'kind', 'HostToDevice', 'sharedMemBytes', '0'),
            (4, 'stream', '0x900STREAM', 'stream', '0x900STREAM')) a""",
    "region": f"SELECT id, 7, 8, call_ns, call_ns + {CALL_NS}, 2 + is_copy, id FROM step",
    "kernel_dispatch": f"""SELECT id, 7, 8, 9, 10 + kernel, id, stream, stream, begin_ns, end_ns, 0, 0,
        {WORKGROUP}, 1, 1, blocks * {WORKGROUP}, 1, 1, id + (SELECT max(id) FROM step)
        FROM step WHERE NOT is_copy""",
    "memory_copy": f"""SELECT id, 7, 8, begin_ns, end_ns, 4, 9, 32512, 0, 21760, {COPY_BYTES}, stream,
        id + (SELECT max(id) FROM step) FROM step WHERE is_copy""",
}
_RPD_ROWS = {
    "metadata": "VALUES (1, 'schema_version', '3'), (2, 'pid_stride', '10000000'), (3, 'gpu_stride', '1000')",
    "string": f"""VALUES (1, ''), (2, 'hipLaunchKernel'), (3, 'hipMemcpyAsync'), (4, 'KernelExecution'),
        (5, 'CopyHostToDevice'), (6, 'hip'), {_KERNEL_NAMES}""",
    "ustring": "VALUES (1, '')",
    "api": f"SELECT id, {PID}, {PID}, call_ns, call_ns + {CALL_NS}, 2 + is_copy, 1, 6, 1 FROM step",
    "op": f"""SELECT id + 500, {GPU_NODE}, stream, 0, begin_ns, end_ns, iif(is_copy, 1, 10 + kernel),
        4 + is_copy FROM step""",
    "api_ops": "SELECT id, id, id + 500 FROM step",
    "kernelapi": f"""SELECT id, '0x900' || stream, blocks, 1, 1, {WORKGROUP}, 1, 1, 0, 0, 10 + kernel
        FROM step WHERE NOT is_copy""",
    "copyapi": f"""SELECT id, '0x900' || stream, {COPY_BYTES}, '', '', 1, '0x7f00', '0x5500'
        FROM step WHERE is_copy""",
}


@contextmanager
def _database(path: Path, steps: Iterable[Step]) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        database.execute(f"CREATE TEMP TABLE step (id INTEGER PRIMARY KEY, {', '.join(Step._fields[1:])})")
        database.executemany(f"INSERT INTO step VALUES ({', '.join('?' * len(Step._fields))})", steps)
        yield database


def rocpd_table(name: str, guid: str = GUID) -> str:
    return f"rocpd_{name}_{guid.replace('-', '_')}"


def insert_rocpd_rows(database: sqlite3.Connection, rows: Mapping[str, str], guid: str = GUID) -> None:
    for name, select in rows.items():
        database.execute(f"INSERT INTO {rocpd_table(name, guid)} (id, {ROCPD_TABLES[name]}) {select}")


def write_rocpd(folder: Path, steps: Iterable[Step], guid: str = GUID) -> Path:
    """Writing again with another guid adds a run, as `rocpd merge` does."""
    path = folder / f"{PID}_results.db"
    with _database(path, steps) as database:
        shared = f"id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', extdata DEFAULT '{{}}'"
        for name, columns in ROCPD_TABLES.items():
            database.execute(f"CREATE TABLE {rocpd_table(name, guid)} ({shared}, {columns})")
        insert_rocpd_rows(database, _ROCPD_ROWS, guid)
    return path


def write_rpd(folder: Path, steps: Iterable[Step]) -> Path:
    path = folder / "trace.rpd"
    with _database(path, steps) as database:
        for name, columns in RPD_TABLES.items():
            database.execute(f"CREATE TABLE rocpd_{name} ({columns})")
        for name, select in _RPD_ROWS.items():
            database.execute(f"INSERT INTO rocpd_{name} {select}")
    return path
