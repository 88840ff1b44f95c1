// Holds a record for each thing that has begun and not yet ended: an allocation, a stream, a range, or a
// node of a graph.
//
// A reader of a window needs those that began before it. One that is still alive is here. One that has
// ended is written among the events at that moment, and so lasts as long as any window that it reaches into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "spool/format.h"
#include "spool/writer.h"

namespace tracer::spool {

// The payload is the words and then the bytes. False if there is no room.
bool enter_in_ledger(uint64_t key, const Record& record, std::initializer_list<uint64_t> words,
                     std::string_view bytes);

// A record on its way out of the ledger. Readers see it there until this is destroyed.
class Departure {
 public:
  // The newest with that key that had ended by then.
  explicit Departure(uint64_t key, uint64_t until_ns = ~uint64_t{0});
  ~Departure();
  Departure(const Departure&) = delete;

  explicit operator bool() const { return slot_ != nullptr; }
  const Slot& slot() const { return *slot_; }
  uint64_t word(size_t index) const { return reinterpret_cast<const uint64_t*>(slot_ + 1)[index]; }

  // Writes it as an event, with `first_words` in place of as many of its own.
  void recall(std::initializer_list<uint64_t> first_words) const;

 private:
  Slot* slot_;
};

}  // namespace tracer::spool
