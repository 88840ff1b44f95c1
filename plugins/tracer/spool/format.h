// The layout of a spool file. schemas/spool/README.md describes it; readers/spool/layout.py reads it.
#pragma once

#include <atomic>
#include <cstdint>

namespace tracer::spool {

constexpr uint64_t kFileMagic = 0x4c4f4f5053595052;  // "RPYSPOOL"
constexpr uint64_t kVersion = 3;
constexpr uint64_t kPageSize = 4096;
constexpr uint64_t kChunkAlignment = 256;
constexpr uint64_t kLargestChunk = 512 * 1024;

// A word whose value is not known.
constexpr uint64_t kUnknown = uint64_t{1} << 63;

// The first page. Every library of ours in the process maps it, so it also holds what they share.
struct FileHeader {
  std::atomic<uint64_t> magic;
  uint64_t version;
  uint64_t pid;
  uint64_t parent_pid;
  uint64_t start_ns;
  uint64_t start_wall_ns;  // The same moment, since 1970.
  std::atomic<uint64_t> allocated_bytes;
  std::atomic<uint64_t> lost_records;
  std::atomic<uint64_t> lost_errno;
  std::atomic<uint64_t> exit_ns;     // 0 until the exit handlers run.
  std::atomic<uint64_t> own_switch;  // As JobHeader::trace_switch, and it counts until that is thrown again.
  std::atomic<uint64_t> last_string_id;
  std::atomic<uint64_t> last_function_code;
  std::atomic<uint64_t> last_range_id;
  std::atomic<uint64_t> chunk_count;
  std::atomic<uint64_t> ring_chunk_count;
  alignas(128) std::atomic<uint64_t> last_correlation_id;
  alignas(64) std::atomic<uint64_t> dispatch_count;
  std::atomic<uint64_t> transfer_count;
  std::atomic<uint64_t>
      untraced_lifetimes;  // 1 once an untraced call has made or ended an allocation or a stream.
};

// The file `job`, which the launcher makes and all processes of the job map.
struct JobHeader {
  uint64_t magic;
  std::atomic<uint64_t> trace_switch;  // Twice the number of times that it was thrown, plus 1 for off.
  uint64_t disk_limit;                 // In bytes, or 0 for none. The rest is used only with one.
  std::atomic<uint64_t> bytes_freed_by_launcher;
  alignas(64) std::atomic<uint64_t> bytes_claimed;
  std::atomic<uint64_t> sealed_chunks;
  std::atomic<uint64_t> dropped_chunks;
  std::atomic<uint64_t> cut_ns;  // No record that was written later has been dropped.
};

// What a chunk holds. It is also the chunk's first word.
enum class ChunkUse : uint64_t {
  kEvents = 0x544e455645595052,       // "RPYEVENT": what happened. Under a limit the oldest are dropped.
  kDefinitions = 0x5354434146595052,  // "RPYFACTS": what other records need.
  kLedger = 0x4556494c41595052,       // "RPYALIVE": slots for what has begun and not yet ended.
};

// One thread writes a chunk: entries grow up from this header, and their payloads down from the end.
struct ChunkHeader {
  ChunkUse use;
  uint32_t size;
  uint32_t tid;
  // Of the entries, in the low and the high half. Stored only when an entry and its payload are complete.
  std::atomic<uint64_t> count_and_checksum;
  uint64_t created_ns;
  std::atomic<uint64_t> sealed_ns;  // 0 while more may be written.
  uint64_t earliest_ns;             // The first begin of its records, once it is sealed.
  char thread_name[16];
  uint64_t last_correlation_id;  // When it was made.
  uint64_t process_start_ns;
  uint64_t number;
  uint64_t offset;  // In the process's file, or 0 if it has a file of its own.
};

enum Kind : uint16_t {
  kString = 1,
  kFact = 2,
  kDiagnostic = 3,
  kAgent = 4,
  kFunction = 5,
  kCall = 6,
  kKernel = 7,
  // 8 is written by version 1 alone.
  kHsaCopy = 9,
  kMarker = 10,
  kMemoryPool = 11,
  kTransfer = 12,
  kWorkerLink = 13,
  kPlacement = 14,
  kStandingCall = 15,
  kStandingProvenance = 16,
  kStandingCaptureRange = 17,
  kStandingRange = 30,
  // 32 to 47 are the counter collector's.
  kFirstCounterKind = 32,
  kFirstDefinitionKind = 48,
  kModule = 48,
  kPythonCode = 49,
  kStack = 50,
  kProvenance = 54,
  kCaptureRange = 55,
  kOwnNumbers = 127,  // No record, but the rest of the entry before it.
};

constexpr bool is_definition(uint16_t kind) {
  return kind <= kFunction || kind == kMemoryPool || kind == kFirstCounterKind ||
         kind >= kFirstDefinitionKind;
}

// Its payload begins with a word that has the kind, the code and the number of words that follow.
struct Entry {
  static constexpr int kTimeBits = 40, kIdBits = 40, kKindShift = 56;
  // The numbers did not fit, so the begin, the end and the id come after the payload's first word.
  static constexpr uint64_t kWide = uint64_t{1} << 63;

  uint64_t begin_and_length;  // The begin is counted from the chunk's creation, and has a sign.
  uint64_t id_payload_and_kind;
};

// A slot of the ledger. Its payload follows.
struct Slot {
  std::atomic<uint64_t> checksum;  // Of the times, the id and the payload. 0 while the slot is free.
  Slot* next;
  uint64_t key;
  uint16_t kind;
  uint16_t code;
  uint16_t words;
  uint16_t size_class;
  uint64_t begin_ns;
  uint64_t end_ns;
  uint64_t id;
};

static_assert(sizeof(ChunkHeader) == 96 && sizeof(Entry) == 16 && sizeof(Slot) == 56);
static_assert(sizeof(FileHeader) <= kPageSize && sizeof(JobHeader) <= kPageSize);

constexpr uint64_t kOddMixer = 0x9e3779b97f4a7c15;
constexpr uint64_t checksum_of(uint64_t sum) { return sum * kOddMixer >> 32 | 1; }

}  // namespace tracer::spool
