#include "spool/writer.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "spool/chunks.h"
#include "spool/file.h"
#include "spool/format.h"
#include "thread_storage.h"

namespace tracer::spool {

std::atomic<FileHeader*> current_header{nullptr};

namespace {

constexpr uint32_t kEntryWords = sizeof(Entry) / 8;
constexpr uint32_t kHeaderWords = sizeof(ChunkHeader) / 8;
// Beside its own words: its entry, its own numbers, and the four words that may lead its payload.
constexpr uint32_t kMostOverhead = 2 * kEntryWords + 4;
// With many threads chunks stay small, so that all together take little memory, and little of a limit.
constexpr uint64_t kLargeChunksAtOnce = 32;
constexpr uint64_t kRetryAfterNs = 100000000;
// A preloaded library's thread storage is taken from the stack of every thread, however small that is.
#ifdef IS_PRELOADED
constexpr int kHashBits = 1, kWays = 1, kLastBits = 1;
#else
constexpr int kHashBits = 10, kWays = 4, kLastBits = 7;
#endif

struct OpenChunk {
  ChunkHeader* header;
  uint32_t size;
  uint32_t free_start;  // In words, like free_end.
  uint32_t free_end;
  uint64_t created_ns;
  uint64_t earliest_ns;
  uint64_t sum;  // Of the header's time and thread, and the words of the entries and payloads.
  uint64_t retry_ns;

  uint64_t* word_at(uint32_t index) const { return reinterpret_cast<uint64_t*>(header) + index; }
};

struct ThreadWriter {
  bool writing;
  OpenChunk events;
  OpenChunk definitions;
  // By the hash of a payload, where an equal one may lie among the events.
  uint16_t payload_starts[1 << kHashBits][kWays];
  // By the hash of a kind and code, where its last payload lies. Most records repeat that one.
  uint16_t last_starts[1 << kLastBits];
};

thread_local ThreadWriter this_thread;
std::atomic<uint64_t> mapped_bytes{0};
uint32_t fork_count = 1;
pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
pthread_once_t handlers_once = PTHREAD_ONCE_INIT;
pthread_key_t thread_exit_key;

void finish_chunk(OpenChunk& chunk) {
  if (chunk.header == nullptr) return;
  seal_chunk(chunk.header, chunk.earliest_ns);
  mapped_bytes -= chunk.size;
  chunk.header = nullptr;
  chunk.free_start = chunk.free_end = 0;
}

void finish_chunks(void* thread_writer) {
  auto& writer = *static_cast<ThreadWriter*>(thread_writer);
  finish_chunk(writer.events);
  finish_chunk(writer.definitions);
}

// Only the forking thread lives on in the child, so only its chunks could still be written.
void forget_parent() {
  for (const OpenChunk& chunk : {this_thread.events, this_thread.definitions}) {
    if (chunk.header != nullptr) unmap_chunk(chunk.header);
  }
  this_thread = {};
  mapped_bytes = 0;
  current_header = nullptr;
  opening = PTHREAD_MUTEX_INITIALIZER;
  ++fork_count;
}

void mark_exit() {
  if (FileHeader* header = current_header.load()) header->exit_ns = now_ns();
}

void install_handlers() {
  pthread_key_create(&thread_exit_key, finish_chunks);
  pthread_atfork(nullptr, nullptr, forget_parent);
  atexit(mark_exit);
}

void describe_process() {
  char text[4096] = {};
  gethostname(text, sizeof text - 1);
  fact("host", text);

  const int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  const ssize_t length = file < 0 ? 0 : read(file, text, sizeof text);
  if (file >= 0) close(file);
  if (length > 0) {
    std::replace(text, text + length - 1, '\0', ' ');
    fact("command", {text, strnlen(text, length)});
  }

  // ranks/launchers.py works out the rank from these. No other variable is stored.
  for (const char* name : {"RANK", "LOCAL_RANK", "WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                           "PMIX_RANK", "PMI_RANK", "PMI_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE",
                           "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID",
                           "SLURM_NTASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    if (const char* value = getenv(name)) fact(name, value);
  }
}

uint32_t next_chunk_size(const OpenChunk& chunk, ChunkUse use, uint32_t words) {
  const uint64_t largest = use == ChunkUse::kEvents ? largest_chunk() : 4 * kPageSize;
  const uint64_t grown = std::clamp<uint64_t>(chunk.size * uint64_t{4}, 2 * kChunkAlignment, largest);
  const uint64_t wanted = mapped_bytes + grown > kLargeChunksAtOnce * largest_chunk()
                              ? std::min(grown, std::max(largest_chunk() / 32, kPageSize))
                              : grown;
  return static_cast<uint32_t>(std::max(wanted, rounded_up((kHeaderWords + words) * 8, kChunkAlignment)));
}

__attribute__((noinline)) bool start_chunk(ThreadWriter& writer, OpenChunk& chunk, uint32_t words) {
  if (chunk.retry_ns != 0 && now_ns() < chunk.retry_ns) return false;
  const SystemCalls unnoticed;
  finish_chunk(chunk);
  const ChunkUse use = &chunk == &writer.events ? ChunkUse::kEvents : ChunkUse::kDefinitions;
  const uint32_t size = next_chunk_size(chunk, use, words);
  ChunkHeader* made = map_chunk(header(), use, size);
  if (made == nullptr) {
    chunk.size = 0;
    chunk.retry_ns = now_ns() + kRetryAfterNs;
    return false;
  }
  chunk = {
      made, size, kHeaderWords, size / 8, made->created_ns, made->created_ns, made->created_ns + made->tid,
      0};
  if (use == ChunkUse::kEvents) {
    memset(writer.payload_starts, 0, sizeof writer.payload_starts);
    memset(writer.last_starts, 0, sizeof writer.last_starts);
  }
  mapped_bytes += size;
  pthread_setspecific(thread_exit_key, &writer);
  return true;
}

// Returns where the words start. The chunk has room for them, and that room holds zeros.
template <typename Value>
uint32_t add_words(OpenChunk& chunk, size_t words, const Value* values, size_t count) {
  chunk.free_end -= words;
  std::copy_n(values, count, reinterpret_cast<Value*>(chunk.word_at(chunk.free_end)));
  return chunk.free_end;
}

struct Payload {
  size_t words;
  const uint64_t* recurring = nullptr;  // Its words, if an equal payload is worth looking for.
  const OwnNumbers* own = nullptr;
};

bool lies_at(const OpenChunk& chunk, uint32_t start, uint64_t lead, const Payload& payload) {
  return *chunk.word_at(start) == lead && std::equal(payload.recurring, payload.recurring + payload.words,
                                                     chunk.word_at(start + 1), std::equal_to<>());
}

// The place that has the start of an equal payload, or else 0 and room to remember one.
uint16_t& remembered_start(ThreadWriter& writer, uint64_t lead, const Payload& payload) {
  uint64_t sum = lead;
  for (size_t i = 0; i < payload.words; ++i) sum = sum * 33 + payload.recurring[i];
  uint16_t* places = writer.payload_starts[(sum ^ sum >> 29) * kOddMixer >> (64 - kHashBits)];
  for (int way = 0; way < kWays; ++way) {
    if (places[way] == 0 || lies_at(writer.events, places[way], lead, payload)) return places[way];
  }
  return places[kWays - 1] = 0;
}

void add_entry(OpenChunk& chunk, Entry entry) {
  *reinterpret_cast<Entry*>(chunk.word_at(chunk.free_start)) = entry;
  chunk.sum += entry.begin_and_length + entry.id_payload_and_kind;
  chunk.free_start += kEntryWords;
}

template <typename Store>
void add_record(ThreadWriter& writer, OpenChunk& chunk, const Record& record, const Payload& payload,
                Store store) {
  constexpr uint64_t kTimeRange = uint64_t{1} << Entry::kTimeBits;
  const uint64_t begin = record.begin_ns - chunk.created_ns, length = record.end_ns - record.begin_ns;
  const bool fits = begin + kTimeRange / 2 < kTimeRange && length >> (64 - Entry::kTimeBits) == 0 &&
                    record.id >> Entry::kIdBits == 0;
  const uint64_t lead = record.kind | uint64_t{record.code} << 16 | payload.words << 32;
  const bool may_share = fits && payload.recurring != nullptr && &chunk == &writer.events;
  uint16_t& last = writer.last_starts[lead * kOddMixer >> (64 - kLastBits)];
  const bool repeats = may_share && last != 0 && lies_at(chunk, last, lead, payload);
  uint16_t* known = repeats ? &last : may_share ? &remembered_start(writer, lead, payload) : nullptr;
  uint64_t start = known != nullptr ? *known : 0;
  if (start == 0) {
    const uint32_t older_payloads = chunk.free_end;
    store(chunk);
    const uint64_t leading[] = {lead, record.begin_ns, record.end_ns, record.id};
    start = fits ? add_words(chunk, 1, leading, 1) : add_words(chunk, 4, leading, 4);
    for (uint32_t i = chunk.free_end; i < older_payloads; ++i) chunk.sum += *chunk.word_at(i);
    if (known != nullptr) *known = static_cast<uint16_t>(start);
  }
  if (may_share) last = static_cast<uint16_t>(start);
  const uint64_t place = start << Entry::kIdBits | uint64_t{record.kind} << Entry::kKindShift;
  add_entry(chunk, fits ? Entry{begin % kTimeRange | length << Entry::kTimeBits, record.id | place}
                        : Entry{0, place | Entry::kWide});
  if (payload.own != nullptr)
    add_entry(chunk, {payload.own->word, payload.own->bits | uint64_t{kOwnNumbers} << Entry::kKindShift});
  if (record.begin_ns - 1 < chunk.earliest_ns) chunk.earliest_ns = record.begin_ns;
  // The next call takes its id with a locked instruction, which waits for these stores to reach the cache.
  __builtin_prefetch(chunk.word_at(chunk.free_start) + 32, 1);
  const uint64_t count = (chunk.free_start - kHeaderWords) / kEntryWords;
  chunk.header->count_and_checksum.store(checksum_of(chunk.sum) << 32 | count, std::memory_order_release);
}

// `store` is given the chunk, and adds the payload's words to it.
template <typename Store>
bool append(const Record& record, const Payload& payload, Store store) {
  ThreadWriter& writer = located(this_thread);
  OpenChunk& chunk = is_definition(record.kind) ? writer.definitions : writer.events;
  // Opening the file writes records of its own.
  if (chunk.header == nullptr) header();
  // A signal handler that interrupted a write must not write into the middle of it.
  if (writer.writing || payload.words > kMostWords) {
    ++header().lost_records;
    return false;
  }
  writer.writing = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const auto words = static_cast<uint32_t>(kMostOverhead + payload.words);
  const bool has_room = chunk.free_start + words <= chunk.free_end || start_chunk(writer, chunk, words);
  if (has_room) {
    add_record(writer, chunk, record, payload, store);
  } else {
    ++header().lost_records;
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  writer.writing = false;
  return has_room;
}

void append_words(const Record& record, const Payload& payload, const uint64_t* words) {
  append(record, payload, [&](OpenChunk& chunk) { add_words(chunk, payload.words, words, payload.words); });
}

// The payload is `name=text`.
void write_named_text(const Record& record, std::string_view name, std::string_view text) {
  const size_t text_size = std::min(text.size(), kMostWords * 8 - name.size() - 1);
  const size_t words = (name.size() + 1 + text_size + 7) / 8;
  append(record, {words}, [&](OpenChunk& chunk) {
    const uint32_t start = add_words(chunk, words, name.data(), name.size());
    char* equals = reinterpret_cast<char*>(chunk.word_at(start)) + name.size();
    *equals = '=';
    std::copy_n(text.begin(), text_size, equals + 1);
  });
}

}  // namespace

FileHeader& open_header() {
  const SystemCalls unnoticed;
  bool created = false;
  pthread_once(&handlers_once, install_handlers);
  pthread_mutex_lock(&opening);
  if (current_header.load() == nullptr) current_header = open_file(&created);
  pthread_mutex_unlock(&opening);
  if (created) describe_process();
  return *current_header.load();
}

uint32_t generation() { return fork_count; }

void write(const Record& record, const uint64_t* words, size_t count) {
  append_words(record, {count}, words);
}

void write_recurring(const Record& record, const uint64_t* words, size_t count) {
  append_words(record, {count, words}, words);
}

void write_recurring(const Record& record, std::initializer_list<uint64_t> words, OwnNumbers own) {
  append_words(record, {words.size(), words.begin(), &own}, words.begin());
}

bool write_text(const Record& record, std::string_view text) {
  const size_t size = std::min(text.size(), kMostWords * 8);
  const size_t words = (size + 7) / 8;
  return append(record, {words}, [&](OpenChunk& chunk) { add_words(chunk, words, text.data(), size); });
}

uint64_t current_chunk() {
  const ChunkHeader* chunk = this_thread.events.header;
  return chunk != nullptr ? chunk->number : kUnknown;
}

uint64_t add_string(std::string_view text) {
  const uint64_t id = ++header().last_string_id;
  write_text({kString, 0, id}, text);
  return id;
}

void fact(std::string_view key, std::string_view value) { write_named_text({kFact}, key, value); }

void diagnostic(Severity severity, std::string_view code, std::string_view message, uint64_t count) {
  write_named_text({kDiagnostic, severity, count}, code, message);
}

}  // namespace tracer::spool
