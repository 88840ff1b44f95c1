// The HSA runtime's function table, by name. Slots move between releases: see schemas/api/runtimes.txt.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "hsa/abi.h"

namespace tracer::hsa {

// Takes the table that OnLoad is given. False, after a diagnostic, if its layout is not a known one.
bool adopt_table(RootTable* root);

// The names of the functions that this runtime has.
std::vector<std::string> function_names();

// The runtime's own function, without any hook of ours; null if this runtime lacks it.
void* original_function(const char* name);

// Puts `hook` in the table and returns what it must call next; null, and no change, if there is no such
// function.
void* replace_function(const char* name, void* hook);

template <typename Signature>
class Function;

// Any function of the table: `inline Function<Status(Signal)> signal_destroy{"hsa_signal_destroy"};`.
// A call goes straight to the runtime, so it is never traced.
template <typename Result, typename... Arguments>
class Function<Result(Arguments...)> {
 public:
  using Pointer = Result (*)(Arguments...);

  constexpr explicit Function(const char* name) : name_(name) {}

  Result operator()(Arguments... arguments) const { return original()(arguments...); }
  bool exists() const { return original() != nullptr; }

  // Only while the tool loads or HIP starts. Hooks chain: each calls the function that it is handed here.
  Pointer hook(Pointer replacement) const {
    return reinterpret_cast<Pointer>(replace_function(name_, reinterpret_cast<void*>(replacement)));
  }

 private:
  Pointer original() const {
    Pointer known = original_.load(std::memory_order_relaxed);
    if (known == nullptr) {
      known = reinterpret_cast<Pointer>(original_function(name_));
      original_.store(known, std::memory_order_relaxed);
    }
    return known;
  }

  const char* name_;
  mutable std::atomic<Pointer> original_{nullptr};
};

}  // namespace tracer::hsa
