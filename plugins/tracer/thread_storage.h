// Thread-local variables on the path of every call.
#pragma once

namespace tracer {

// In a shared library each use of one is a call into the loader, which the compiler repeats freely, even
// through a reference. It cannot see through this one.
template <typename Variable>
Variable& located(Variable& variable) {
  Variable* address = &variable;
  asm("" : "+r"(address));
  return *address;
}

}  // namespace tracer
