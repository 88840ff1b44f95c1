#include "provenance/definition.h"

#include <cstdint>
#include <vector>

#include "spool/format.h"
#include "spool/job.h"
#include "spool/ledger.h"
#include "spool/writer.h"

namespace tracer::provenance {
namespace {

// The strings' counter lives on across `exec`, as the file does.
uint64_t next_id() { return ++spool::header().last_string_id; }

// The ledger's other keys are addresses.
uint64_t key_of(uint64_t id) { return id | uint64_t{1} << 63; }

}  // namespace

Definition::Definition(spool::Record record, const std::vector<uint64_t>& words) : id_(next_id()) {
  record.id = id_;
  if (spool::job->disk_limit != 0) {
    spool::Record standing = record;
    standing.kind =
        record.kind == spool::kProvenance ? spool::kStandingProvenance : spool::kStandingCaptureRange;
    // A window looks into the chunks whose records begin before its end.
    if (standing.begin_ns == 0) standing.begin_ns = spool::header().start_ns;
    is_in_ledger_ = spool::enter_in_ledger(key_of(id_), standing, {},
                                           {reinterpret_cast<const char*>(words.data()), 8 * words.size()});
  }
  if (!is_in_ledger_) spool::write(record, words.data(), words.size());
}

Definition::~Definition() {
  if (!is_in_ledger_) return;
  if (const spool::Departure departure{key_of(id_)}) departure.recall({});
}

uint64_t Definition::write_for_good(spool::Record record, const std::vector<uint64_t>& words) {
  record.id = next_id();
  spool::write(record, words.data(), words.size());
  return record.id;
}

}  // namespace tracer::provenance
