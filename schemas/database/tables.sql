-- The tables of format version 3. Programs read the views of views.sql; these are shaped for speed.
-- Times are nanoseconds as recorded. Unknown is NULL. A column X_id with no table X refers to `string`.
-- Name each new table, column, index and view in rocprof_py/store/migrations.py.

CREATE TABLE meta_entry (key TEXT PRIMARY KEY, value TEXT);

CREATE TABLE string (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE process (
    id INTEGER PRIMARY KEY,
    host TEXT,
    rank INTEGER,
    pid INTEGER,
    parent_pid INTEGER,
    command TEXT,
    world_size INTEGER,
    -- Set when clocks were aligned: stored = recorded + offset + drift * (recorded - origin).
    clock_offset_ns INTEGER,
    clock_drift REAL,
    clock_origin_ns INTEGER,
    clock_error_ns INTEGER
);

-- The trace's clock and the wall clock, read at the same moment.
CREATE TABLE clock_pair (
    process_id INTEGER NOT NULL,
    trace_ns INTEGER NOT NULL,
    wall_ns INTEGER NOT NULL,
    error_ns INTEGER
);

CREATE TABLE thread (process_id INTEGER NOT NULL, tid INTEGER NOT NULL, name TEXT);

CREATE TABLE agent (
    id INTEGER PRIMARY KEY,
    process_id INTEGER,  -- NULL: every process
    kind TEXT,  -- gpu or cpu
    gpu INTEGER,
    node_id INTEGER,
    architecture TEXT,
    name TEXT,
    compute_units INTEGER,
    properties TEXT  -- a JSON object
);

CREATE TABLE stream (
    process_id INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    handle INTEGER,
    flags INTEGER,  -- NULL if its creation was not seen; bit 0 is hipStreamNonBlocking
    priority INTEGER,
    owner_tid INTEGER,  -- set for a thread's own default stream
    begin_ns INTEGER,
    end_ns INTEGER
);

CREATE TABLE api_call (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL,
    tid INTEGER,
    begin_ns INTEGER,
    end_ns INTEGER,
    domain_id INTEGER,
    name_id INTEGER,
    correlation_id INTEGER,
    stream INTEGER,
    event INTEGER,  -- the handle of the HIP event that the call takes
    result INTEGER,
    parent_id INTEGER,  -- api_call
    host_op_id INTEGER,
    args TEXT,
    stack_id INTEGER,
    common_args_id INTEGER  -- in place of `args`, for a text that many calls have
);

-- A call stack of the host. Its frames are missing if they could not be read.
CREATE TABLE stack (id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL);

CREATE TABLE frame (
    stack_id INTEGER NOT NULL,
    depth INTEGER NOT NULL,  -- 0 is innermost
    function_id INTEGER,
    file_id INTEGER,
    line INTEGER,
    module_id INTEGER,
    module_offset INTEGER,
    language_id INTEGER
);

CREATE INDEX frame_of_stack ON frame (stack_id, depth);

CREATE TABLE host_op (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL,
    tid INTEGER,
    begin_ns INTEGER,
    end_ns INTEGER,
    category_id INTEGER,
    name_id INTEGER,
    parent_id INTEGER,  -- host_op
    args TEXT
);

CREATE TABLE marker (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL,
    tid INTEGER,
    begin_ns INTEGER,
    end_ns INTEGER,  -- NULL if never closed
    kind INTEGER NOT NULL,  -- 0 mark, 1 push/pop range, 2 start/stop range
    name_id INTEGER,
    depth INTEGER,
    parent_id INTEGER,  -- marker: the innermost push/pop range around it
    range_id INTEGER  -- the number that the start of a range returned
);

CREATE TABLE op (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL,
    kind INTEGER NOT NULL,  -- 1 kernel, 2 copy, 3 memset, 4 barrier
    begin_ns INTEGER,
    end_ns INTEGER,
    name_id INTEGER,
    gpu INTEGER,
    queue INTEGER,
    runtime_queue INTEGER,
    stream INTEGER,
    correlation_id INTEGER,
    api_id INTEGER,  -- api_call
    tid INTEGER,
    marker_id INTEGER,  -- the innermost range around its call
    device_id INTEGER,  -- the device number as the source recorded it
    -- Copies and memsets.
    bytes INTEGER,
    direction_id INTEGER,
    is_async INTEGER,
    src_type_id INTEGER,
    dst_type_id INTEGER,
    value INTEGER,
    -- Kernels.
    collective INTEGER,
    dispatch_index INTEGER,
    grid_size INTEGER,
    grid_x INTEGER,
    grid_y INTEGER,
    grid_z INTEGER,
    workgroup_size INTEGER,
    workgroup_x INTEGER,
    workgroup_y INTEGER,
    workgroup_z INTEGER,
    lds_bytes INTEGER,
    scratch_bytes INTEGER,
    vgpr_count INTEGER,
    accum_vgpr_count INTEGER,
    sgpr_count INTEGER,
    wave_size INTEGER,
    symbol_id INTEGER,  -- the name as recorded, where it differs
    queue_index INTEGER,
    signal INTEGER,
    kernel_object INTEGER,
    dispatch_ns INTEGER,  -- host time of submission
    complete_ns INTEGER,  -- host time at which completion was seen
    args TEXT,  -- a JSON object with what else the source knew
    category_id INTEGER,  -- of a kernel: gemm, attention and so on
    stack_id INTEGER,  -- of its call; in a graph, of the call that was captured
    -- Ops of graphs.
    capture_marker_id INTEGER,  -- the innermost range around the call that was captured
    graph_id INTEGER,  -- a number within the process
    graph_node INTEGER  -- a number within the graph
);

CREATE TABLE allocation (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL,
    begin_ns INTEGER,
    end_ns INTEGER,
    address INTEGER,
    bytes INTEGER,
    kind_id INTEGER,
    gpu INTEGER,
    api_id INTEGER,  -- api_call
    free_api_id INTEGER,  -- api_call
    stack_id INTEGER
);

CREATE TABLE counter_value (
    op_id INTEGER NOT NULL,
    name_id INTEGER NOT NULL,
    value,  -- no affinity: counts stay exact integers, metrics are real
    pass INTEGER,
    mode_id INTEGER,
    shared INTEGER,
    group_number INTEGER,  -- counter_group.id
    -- Only where the value is shared.
    estimate,
    estimate_error REAL,
    estimate_reason_id INTEGER
);

CREATE INDEX counter_value_of_op ON counter_value (op_id, name_id);

-- One row per group and counter.
CREATE TABLE counter_group (
    id INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    gpu INTEGER,
    name_id INTEGER NOT NULL,
    value,
    kernels INTEGER,
    pass INTEGER
);

CREATE TABLE counter_definition (name TEXT NOT NULL, architecture TEXT, expression TEXT, description TEXT);

-- What a process had in flight at a fault or at its end. docs/hangs.md has the kinds of row.
CREATE TABLE in_flight_item (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT,
    name TEXT,
    gpu INTEGER,
    queue INTEGER,
    count INTEGER,
    begin_ns INTEGER,
    end_ns INTEGER,
    tid INTEGER,
    call TEXT,
    correlation_id INTEGER,
    dispatch_ns INTEGER,
    range_name TEXT,
    call_site TEXT,
    address INTEGER,
    bytes INTEGER,
    operation TEXT,
    sequence INTEGER,
    communicator INTEGER,
    communicator_rank INTEGER,
    communicator_size INTEGER
);

CREATE TABLE diagnostic (
    id INTEGER PRIMARY KEY,
    code TEXT NOT NULL,
    severity TEXT NOT NULL,
    count INTEGER NOT NULL,
    message TEXT NOT NULL,
    source TEXT,
    line INTEGER
);
