#include "counters/aqlprofile.h"

#include <dlfcn.h>

#include <cstdlib>

namespace tracer::counters::aql {
namespace {

template <typename Pointer>
void bind(void* handle, const std::string& name, Pointer& function) {
  function = reinterpret_cast<Pointer>(dlsym(handle, ("hsa_ven_amd_aqlprofile_" + name).c_str()));
  if (function == nullptr) throw Unavailable("aqlprofile has no function " + name);
}

Library load() {
  const char* named = std::getenv("ROCPROF_PY_AQLPROFILE");
  void* handle = dlopen(named && *named ? named : "libhsa-amd-aqlprofile64.so", RTLD_NOW | RTLD_NODELETE);
  if (handle == nullptr) throw Unavailable(std::string("cannot load aqlprofile: ") + dlerror());
  Library loaded{};
  bind(handle, "validate_event", loaded.validate_event);
  bind(handle, "start", loaded.start);
  bind(handle, "stop", loaded.stop);
  bind(handle, "read", loaded.read);
  bind(handle, "get_info", loaded.get_info);
  bind(handle, "iterate_data", loaded.iterate_data);
  bind(handle, "error_string", loaded.error_string);
  return loaded;
}

}  // namespace

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

void check(hsa::Status status, const std::string& action) {
  if (status == hsa::kSuccess) return;
  const char* reason = nullptr;
  library().error_string(&reason);
  throw Unavailable("aqlprofile cannot " + action + (reason && *reason ? std::string(": ") + reason : ""));
}

}  // namespace tracer::counters::aql
