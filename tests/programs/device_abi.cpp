// Compiles only if the virtual GPU's own declarations agree with a runtime's headers.
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include "virtual_gpu/aqlprofile/aqlprofile_abi.h"
#include "virtual_gpu/engine/aql_abi.h"

#define SAME_PLACE(Ours, our_field, Theirs, their_field) \
  static_assert(offsetof(Ours, our_field) == offsetof(Theirs, their_field))
#define SAME_FIELD(Ours, Theirs, field) SAME_PLACE(Ours, field, Theirs, field)
#define SAME_VALUE(ours, theirs) static_assert(int{ours} == int{theirs})

namespace vgpu::aql {
SAME_VALUE(kInvalid, HSA_PACKET_TYPE_INVALID);
SAME_VALUE(kDispatch, HSA_PACKET_TYPE_KERNEL_DISPATCH);
SAME_VALUE(kBarrierAnd, HSA_PACKET_TYPE_BARRIER_AND);
SAME_VALUE(kBarrierOr, HSA_PACKET_TYPE_BARRIER_OR);
SAME_VALUE(kGreaterOrEqual, HSA_SIGNAL_CONDITION_GTE);
SAME_VALUE(kBarrierBit, 1 << HSA_PACKET_HEADER_BARRIER);
SAME_VALUE(kProfilingEnabled, AMD_QUEUE_PROPERTIES_ENABLE_PROFILING);
SAME_PLACE(Dispatch, workgroup_size, hsa_kernel_dispatch_packet_t, workgroup_size_x);
SAME_PLACE(Dispatch, grid_size, hsa_kernel_dispatch_packet_t, grid_size_x);
SAME_FIELD(Dispatch, hsa_kernel_dispatch_packet_t, kernel_object);
SAME_FIELD(Dispatch, hsa_kernel_dispatch_packet_t, kernarg_address);
SAME_FIELD(Dispatch, hsa_kernel_dispatch_packet_t, completion_signal);
SAME_FIELD(Barrier, hsa_barrier_and_packet_t, dep_signal);
SAME_FIELD(Pm4, hsa_ext_amd_aql_pm4_packet_t, completion_signal);
SAME_FIELD(Signal, amd_signal_t, value);
SAME_FIELD(Signal, amd_signal_t, event_mailbox_ptr);
SAME_FIELD(Signal, amd_signal_t, event_id);
SAME_FIELD(Signal, amd_signal_t, start_ts);
SAME_FIELD(Signal, amd_signal_t, end_ts);
static_assert(offsetof(amd_queue_t, read_dispatch_id) + offsetof(QueueTail, queue_properties) ==
              offsetof(amd_queue_t, queue_properties));
}  // namespace vgpu::aql

namespace vgpu::aqlprofile {
SAME_VALUE(kData, HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA);
SAME_VALUE(kBlockSlots, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS);
SAME_VALUE(kBlockId, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID);
SAME_VALUE(kEnableCommand, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD);
SAME_VALUE(kDisableCommand, HSA_VEN_AMD_AQLPROFILE_INFO_DISABLE_CMD);
static_assert(sizeof(Event) == sizeof(hsa_ven_amd_aqlprofile_event_t));
SAME_FIELD(Profile, hsa_ven_amd_aqlprofile_profile_t, events);
SAME_FIELD(Profile, hsa_ven_amd_aqlprofile_profile_t, event_count);
SAME_FIELD(Profile, hsa_ven_amd_aqlprofile_profile_t, output_buffer);
SAME_FIELD(Profile, hsa_ven_amd_aqlprofile_profile_t, command_buffer);
SAME_PLACE(Sample, event, hsa_ven_amd_aqlprofile_info_data_t, pmc_data.event);
SAME_PLACE(Sample, result, hsa_ven_amd_aqlprofile_info_data_t, pmc_data.result);
SAME_FIELD(BlockQuery, hsa_ven_amd_aqlprofile_id_query_t, instance_count);
}  // namespace vgpu::aqlprofile

int main() {}
