#include "spool/ledger.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "spool/chunks.h"
#include "spool/file.h"
#include "spool/format.h"
#include "spool/writer.h"

namespace tracer::spool {
namespace {

// Slots have 128 bytes times a power of 2, and a chunk has one size of slot, from this offset on.
constexpr uint64_t kSmallestSlot = 128;
constexpr int kSizeClasses = 6;
constexpr uint64_t kMostBytes = 32 << 20;
constexpr int kHashBits = 14;

struct Ledger {
  pthread_mutex_t mutex;
  Slot* used[1 << kHashBits];
  Slot* free[kSizeClasses];
  uint64_t last_chunk_size[kSizeClasses];
  uint64_t bytes;
  bool has_overflowed;
} ledger;

pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;
thread_local bool holds_lock;

// Not taken in a signal handler that has interrupted its holder.
class Lock {
 public:
  Lock() : is_taken_(!holds_lock) {
    if (!is_taken_) return;
    holds_lock = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    // The child of a fork has a file of its own, and may find the mutex locked.
    pthread_once(&fork_handler_once, [] { pthread_atfork(nullptr, nullptr, [] { ledger = {}; }); });
    pthread_mutex_lock(&ledger.mutex);
  }
  ~Lock() {
    if (!is_taken_) return;
    pthread_mutex_unlock(&ledger.mutex);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    holds_lock = false;
  }
  explicit operator bool() const { return is_taken_; }

 private:
  const bool is_taken_;
};

constexpr size_t words_in(int size_class) { return ((kSmallestSlot << size_class) - sizeof(Slot)) / 8; }

uint64_t* payload_of(Slot* slot) { return reinterpret_cast<uint64_t*>(slot + 1); }

Slot*& chain_of(uint64_t key) { return ledger.used[key * kOddMixer >> (64 - kHashBits)]; }

void free_slot(Slot* slot) {
  slot->checksum.store(0, std::memory_order_release);
  slot->next = ledger.free[slot->size_class];
  ledger.free[slot->size_class] = slot;
}

// Of the slots with this key whose records ended by then, the newest leaves its chain and the rest are freed.
Slot* unlink_slot(uint64_t key, uint64_t until_ns) {
  Slot* newest = nullptr;
  for (Slot** link = &chain_of(key); *link != nullptr;) {
    Slot* slot = *link;
    if (slot->key != key || slot->end_ns > until_ns) {
      link = &slot->next;
      continue;
    }
    *link = slot->next;
    if (newest != nullptr) free_slot(slot);
    if (newest == nullptr) newest = slot;
  }
  return newest;
}

void link_slot(Slot* slot) { slot->next = std::exchange(chain_of(slot->key), slot); }

void add_slots(int size_class) {
  const SystemCalls unnoticed;
  const uint64_t slot_size = kSmallestSlot << size_class;
  const uint64_t size = std::clamp(2 * ledger.last_chunk_size[size_class], 4 * slot_size, 16 * kPageSize);
  ChunkHeader* chunk =
      ledger.bytes + size <= kMostBytes ? map_chunk(header(), ChunkUse::kLedger, size) : nullptr;
  if (chunk == nullptr) return;
  ledger.last_chunk_size[size_class] = size;
  ledger.bytes += size;
  chunk->count_and_checksum = slot_size;
  for (uint64_t offset = kSmallestSlot; offset + slot_size <= size; offset += slot_size) {
    auto* slot = reinterpret_cast<Slot*>(reinterpret_cast<char*>(chunk) + offset);
    slot->size_class = static_cast<uint16_t>(size_class);
    free_slot(slot);
  }
}

Slot* take_free_slot(int size_class) {
  if (ledger.free[size_class] == nullptr) add_slots(size_class);
  Slot* slot = ledger.free[size_class];
  if (slot != nullptr) {
    ledger.free[size_class] = slot->next;
  } else if (!ledger.has_overflowed) {
    ledger.has_overflowed = true;
    diagnostic(kInfo, "ledger_full",
               "some allocations, streams or open ranges could not be remembered, so a window that begins "
               "after them lacks them");
  }
  return slot;
}

}  // namespace

bool enter_in_ledger(uint64_t key, const Record& record, std::initializer_list<uint64_t> words,
                     std::string_view bytes) {
  bytes = {bytes.data(), std::min(bytes.size(), (words_in(kSizeClasses - 1) - words.size()) * 8)};
  const size_t count = words.size() + (bytes.size() + 7) / 8;
  int size_class = 0;
  while (words_in(size_class) < count) ++size_class;

  const Lock lock;
  if (!lock) return false;
  // The call that freed this address may be yet to return, on another thread.
  if (Slot* previous = unlink_slot(key, ~uint64_t{0})) link_slot(previous);
  Slot* slot = take_free_slot(size_class);
  if (slot == nullptr) return false;
  slot->key = key;
  slot->kind = record.kind;
  slot->code = record.code;
  slot->words = static_cast<uint16_t>(count);
  slot->begin_ns = record.begin_ns;
  slot->end_ns = record.end_ns;
  slot->id = record.id;
  uint64_t* payload = payload_of(slot);
  payload[count - 1] = 0;
  std::copy(bytes.begin(), bytes.end(),
            reinterpret_cast<char*>(std::copy(words.begin(), words.end(), payload)));
  uint64_t sum = record.begin_ns + record.end_ns + record.id;
  for (size_t i = 0; i < count; ++i) sum += payload[i];
  slot->checksum.store(checksum_of(sum), std::memory_order_release);
  link_slot(slot);
  return true;
}

Departure::Departure(uint64_t key, uint64_t until_ns) {
  const Lock lock;
  slot_ = lock ? unlink_slot(key, until_ns) : nullptr;
}

Departure::~Departure() {
  if (slot_ == nullptr) return;
  const Lock lock;
  free_slot(slot_);
}

void Departure::recall(std::initializer_list<uint64_t> first_words) const {
  uint64_t words[words_in(kSizeClasses - 1)];
  std::copy_n(payload_of(slot_), slot_->words, words);
  std::copy(first_words.begin(), first_words.end(), words);
  write({slot_->kind, slot_->code, slot_->id, slot_->begin_ns, slot_->end_ns}, words, slot_->words);
}

}  // namespace tracer::spool
