-- The public views. Columns may be added; none is ever removed or renamed.

CREATE VIEW meta AS SELECT key, value FROM meta_entry;

CREATE VIEW processes AS
SELECT id, host, rank, pid, command, parent_pid, world_size, clock_offset_ns, clock_drift, clock_error_ns
FROM process;

CREATE VIEW agents AS
SELECT agent.id, agent.process_id, process.host, agent.kind, agent.gpu, agent.node_id, agent.architecture,
    agent.name, agent.compute_units, agent.properties
FROM agent
LEFT JOIN process ON process.id = agent.process_id;

CREATE VIEW streams AS
SELECT process_id, stream, handle, flags, priority, owner_tid, begin_ns, end_ns FROM stream;

CREATE VIEW diagnostics AS SELECT code, severity, count, message, source, line FROM diagnostic;

CREATE VIEW api AS
SELECT api_call.id, api_call.process_id, process.rank, process.pid, api_call.begin_ns, api_call.end_ns,
    api_call.end_ns - api_call.begin_ns AS duration_ns,
    api_call.tid, domain.text AS domain, name.text AS name, api_call.correlation_id, api_call.stream,
    -- Unlike coalesce(), this has a declared type.
    (SELECT text FROM string WHERE id = api_call.common_args_id UNION ALL SELECT api_call.args) AS args,
    api_call.result, api_call.parent_id, api_call.host_op_id, api_call.stack_id
FROM api_call
LEFT JOIN process ON process.id = api_call.process_id
LEFT JOIN string AS domain ON domain.id = api_call.domain_id
LEFT JOIN string AS name ON name.id = api_call.name_id;

CREATE VIEW frames AS
SELECT frame.stack_id, frame.depth, function.text AS function, file.text AS file, frame.line,
    module.text AS module, language.text AS language, frame.module_offset
FROM frame
LEFT JOIN string AS function ON function.id = frame.function_id
LEFT JOIN string AS file ON file.id = frame.file_id
LEFT JOIN string AS module ON module.id = frame.module_id
LEFT JOIN string AS language ON language.id = frame.language_id;

CREATE VIEW host_ops AS
SELECT host_op.id, host_op.process_id, process.rank, process.pid, host_op.begin_ns, host_op.end_ns,
    host_op.end_ns - host_op.begin_ns AS duration_ns,
    host_op.tid, category.text AS category, name.text AS name, host_op.parent_id, host_op.args
FROM host_op
LEFT JOIN process ON process.id = host_op.process_id
LEFT JOIN string AS category ON category.id = host_op.category_id
LEFT JOIN string AS name ON name.id = host_op.name_id;

CREATE VIEW markers AS
SELECT marker.id, marker.process_id, process.rank, process.pid, marker.begin_ns, marker.end_ns,
    marker.end_ns - marker.begin_ns AS duration_ns,
    marker.tid, name.text AS name, marker.depth, marker.parent_id,
    CASE marker.kind WHEN 0 THEN 'mark' WHEN 1 THEN 'push' ELSE 'start' END AS kind
FROM marker
LEFT JOIN process ON process.id = marker.process_id
LEFT JOIN string AS name ON name.id = marker.name_id;

CREATE VIEW kernels AS
SELECT op.id, op.process_id, process.rank, process.pid, op.begin_ns, op.end_ns,
    op.end_ns - op.begin_ns AS duration_ns,
    name.text AS name, op.gpu, op.queue, op.runtime_queue, op.stream, op.correlation_id, op.api_id, op.tid,
    op.marker_id, op.dispatch_index, op.grid_size, op.grid_x, op.grid_y, op.grid_z,
    op.workgroup_size, op.workgroup_x, op.workgroup_y, op.workgroup_z, op.collective,
    op.lds_bytes, op.scratch_bytes, op.vgpr_count, op.accum_vgpr_count, op.sgpr_count, op.wave_size,
    symbol.text AS symbol, op.args, category.text AS category,
    op.stack_id, op.capture_marker_id, op.graph_id, op.graph_node
FROM op
LEFT JOIN process ON process.id = op.process_id
LEFT JOIN string AS name ON name.id = op.name_id
LEFT JOIN string AS symbol ON symbol.id = op.symbol_id
LEFT JOIN string AS category ON category.id = op.category_id
WHERE op.kind = 1;

CREATE VIEW memcopies AS
SELECT op.id, op.process_id, process.rank, process.pid, op.begin_ns, op.end_ns,
    op.end_ns - op.begin_ns AS duration_ns,
    name.text AS name, op.gpu, op.queue, op.runtime_queue, op.stream, op.correlation_id, op.api_id, op.tid,
    op.marker_id, direction.text AS direction, op.bytes, op.is_async,
    src_type.text AS src_type, dst_type.text AS dst_type,
    op.stack_id, op.capture_marker_id, op.graph_id, op.graph_node
FROM op
LEFT JOIN process ON process.id = op.process_id
LEFT JOIN string AS name ON name.id = op.name_id
LEFT JOIN string AS direction ON direction.id = op.direction_id
LEFT JOIN string AS src_type ON src_type.id = op.src_type_id
LEFT JOIN string AS dst_type ON dst_type.id = op.dst_type_id
WHERE op.kind = 2;

CREATE VIEW memsets AS
SELECT op.id, op.process_id, process.rank, process.pid, op.begin_ns, op.end_ns,
    op.end_ns - op.begin_ns AS duration_ns,
    name.text AS name, op.gpu, op.queue, op.runtime_queue, op.stream, op.correlation_id, op.api_id, op.tid,
    op.marker_id, op.bytes, op.value, op.is_async, dst_type.text AS dst_type,
    op.stack_id, op.capture_marker_id, op.graph_id, op.graph_node
FROM op
LEFT JOIN process ON process.id = op.process_id
LEFT JOIN string AS name ON name.id = op.name_id
LEFT JOIN string AS dst_type ON dst_type.id = op.dst_type_id
WHERE op.kind = 3;

CREATE VIEW barriers AS
SELECT op.id, op.process_id, process.rank, process.pid, op.begin_ns, op.end_ns,
    op.end_ns - op.begin_ns AS duration_ns,
    name.text AS name, op.gpu, op.queue, op.runtime_queue, op.stream, op.correlation_id, op.api_id, op.tid,
    op.marker_id,
    op.stack_id, op.capture_marker_id, op.graph_id, op.graph_node
FROM op
LEFT JOIN process ON process.id = op.process_id
LEFT JOIN string AS name ON name.id = op.name_id
WHERE op.kind = 4;

CREATE VIEW allocations AS
SELECT allocation.id, allocation.process_id, process.rank, process.pid, allocation.begin_ns, allocation.end_ns,
    allocation.end_ns - allocation.begin_ns AS duration_ns,
    allocation.address, allocation.bytes, kind.text AS kind, allocation.gpu, allocation.api_id,
    allocation.free_api_id, allocation.stack_id
FROM allocation
LEFT JOIN process ON process.id = allocation.process_id
LEFT JOIN string AS kind ON kind.id = allocation.kind_id;

CREATE VIEW in_flight AS
SELECT item.id, item.process_id, process.rank, process.pid, item.begin_ns, item.end_ns,
    item.end_ns - item.begin_ns AS duration_ns,
    item.kind, item.state, item.name, item.gpu, item.queue, item.count, item.tid, item.call, item.correlation_id,
    item.dispatch_ns, item.range_name, item.call_site, item.address, item.bytes, item.operation, item.sequence,
    item.communicator, item.communicator_rank, item.communicator_size
FROM in_flight_item AS item
LEFT JOIN process ON process.id = item.process_id;

CREATE VIEW counters AS
SELECT counter_value.op_id AS kernel_id, name.text AS name, counter_value.value, counter_value.pass,
    mode.text AS mode, counter_value.shared, counter_value.group_number AS group_id,
    CASE WHEN counter_value.shared THEN counter_value.estimate ELSE counter_value.value END AS estimate,
    CASE WHEN counter_value.shared THEN counter_value.estimate_error WHEN counter_value.value NOT NULL THEN 0.0 END
        AS estimate_error,
    reason.text AS estimate_reason
FROM counter_value
LEFT JOIN string AS reason ON reason.id = counter_value.estimate_reason_id
LEFT JOIN string AS name ON name.id = counter_value.name_id
LEFT JOIN string AS mode ON mode.id = counter_value.mode_id;

CREATE VIEW counter_groups AS
SELECT counter_group.id, counter_group.gpu, name.text AS name, counter_group.value, counter_group.kernels,
    counter_group.process_id, counter_group.pass
FROM counter_group
LEFT JOIN string AS name ON name.id = counter_group.name_id;
