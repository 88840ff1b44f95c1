// The types of the HSA runtime that the tracer uses. They have not changed from ROCm 5.2 to 7.x.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracer::hsa {

using Status = uint32_t;
constexpr Status kSuccess = 0;

struct Agent {
  uint64_t handle;
};
struct Signal {
  uint64_t handle;
};
struct MemoryPool {
  uint64_t handle;
};
struct Executable {
  uint64_t handle;
};
struct Symbol {
  uint64_t handle;
};

struct Queue {
  uint32_t type;
  uint32_t features;
  void* base_address;
  Signal doorbell_signal;
  uint32_t size;
  uint32_t reserved;
  uint64_t id;
};

struct Times {
  uint64_t start;
  uint64_t end;
};

enum PacketType : uint16_t {
  kVendorPacket = 0,
  kInvalidPacket = 1,
  kDispatchPacket = 2,
  kBarrierAndPacket = 3
};
constexpr uint16_t kBarrierBit = 1 << 8;
constexpr uint16_t kSystemAcquire = 2 << 9;
constexpr uint16_t kSystemRelease = 2 << 11;

struct DispatchPacket {
  uint16_t header;
  uint16_t setup;
  uint16_t workgroup_size[3];
  uint16_t reserved0;
  uint32_t grid_size[3];
  uint32_t private_segment_size;
  uint32_t group_segment_size;
  uint64_t kernel_object;
  void* kernarg_address;
  uint64_t reserved2;
  Signal completion_signal;
};

struct BarrierPacket {
  uint16_t header;
  uint16_t reserved0;
  uint32_t reserved1;
  Signal dep_signal[5];
  uint64_t reserved2;
  Signal completion_signal;
};

// The packet that aqlprofile fills in.
struct Pm4Packet {
  uint16_t header;
  uint16_t command[27];
  Signal completion_signal;
};

union Packet {
  BarrierPacket barrier;
  DispatchPacket dispatch;
  Pm4Packet pm4;

  PacketType type() const { return static_cast<PacketType>(barrier.header & 0xff); }
};
static_assert(sizeof(Packet) == 64);

// A barrier-AND packet that waits for no signal; `flags` are the header's barrier and fence bits.
inline Packet barrier_packet(uint16_t flags, Signal completion) {
  Packet packet{};
  packet.barrier.header = kBarrierAndPacket | flags;
  packet.barrier.completion_signal = completion;
  return packet;
}

enum Condition : uint32_t { kEqual = 0, kNotEqual = 1, kLess = 2, kGreaterOrEqual = 3 };
enum WaitState : uint32_t { kBlocked = 0, kActive = 1 };
constexpr uint64_t kSignalGpuOnly = 1;

enum SystemInfo : uint32_t { kSystemTimestamp = 2, kSystemTimestampFrequency = 3 };
enum AgentInfo : uint32_t {
  kAgentName = 0,
  kAgentWavefrontSize = 6,
  kAgentQueueMaxSize = 14,
  kAgentDevice = 17,
  kAgentDriverNodeId = 0xA004,
  kAgentComputeUnits = 0xA002,
  kAgentPciId = 0xA006,
  kAgentProductName = 0xA009,
};
enum DeviceType : uint32_t { kCpuDevice = 0, kGpuDevice = 1 };
enum SymbolInfo : uint32_t {
  kSymbolType = 0,
  kSymbolNameLength = 1,
  kSymbolName = 2,
  kSymbolKernargSize = 11,
  kSymbolKernelObject = 22,
};
constexpr uint32_t kKernelSymbol = 1;

struct TableVersion {
  uint32_t major;
  uint32_t size_in_bytes;
  uint32_t step;
  uint32_t reserved;
};

// The slots of a table follow its version.
struct RootTable {
  TableVersion version;
  TableVersion* core;
  TableVersion* amd;
};

using QueueErrorHandler = void (*)(Status, Queue*, void*);
using SignalHandler = bool (*)(int64_t value, void* data);
using PacketWriter = void (*)(const void* packets, uint64_t count);
using InterceptHandler = void (*)(const void* packets, uint64_t count, uint64_t index, void* data,
                                  PacketWriter);

}  // namespace tracer::hsa
