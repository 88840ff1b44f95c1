// A record that ops name by its number, and that is needed only while its graph lives.
//
// Under --max-spool it waits in the ledger and joins the events at its end, so it goes when its ops do.
#pragma once

#include <cstdint>
#include <vector>

#include "spool/writer.h"

namespace tracer::provenance {

class Definition {
 public:
  // `record` is a kProvenance or a kCaptureRange, without its id.
  Definition(spool::Record record, const std::vector<uint64_t>& words);
  ~Definition();
  Definition(const Definition&) = delete;

  // For one that is never given up.
  static uint64_t write_for_good(spool::Record record, const std::vector<uint64_t>& words);

  uint64_t id() const { return id_; }

 private:
  const uint64_t id_;
  bool is_in_ledger_ = false;
};

}  // namespace tracer::provenance
