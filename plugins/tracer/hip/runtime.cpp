#include "hip/runtime.h"

#include <execinfo.h>
#include <link.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "api/tables.h"
#include "spool/writer.h"

namespace tracer::hip {
namespace {

// A row is `hip RELEASE SONAME LAST_ID LACKS CALLBACK BLOCK DEVICES`.
enum Column { kRelease = 1, kSoname, kLastId, kLacks, kCallback, kBlock, kDevices, kColumnCount };

// Wheels rename the file, and some cut the version off the soname too: the result is then empty.
std::string major_version(void* library) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return "";
  const char* strings = nullptr;
  const ElfW(Dyn)* soname = nullptr;
  for (const ElfW(Dyn)* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = reinterpret_cast<const char*>(entry->d_un.d_ptr);
    if (entry->d_tag == DT_SONAME) soname = entry;
  }
  if (strings == nullptr || soname == nullptr) return "";
  const char* suffix = strstr(strings + soname->d_un.d_val, ".so.");
  return suffix != nullptr ? std::to_string(atoi(suffix + strlen(".so."))) : "";
}

uint32_t last_function_id(const Runtime& runtime) {
  constexpr uint32_t kBeyondAnyId = 2048;
  const auto name_of = runtime.find<const char*(uint32_t)>("hipApiName");
  uint32_t last = 0;
  for (uint32_t id = 1; name_of != nullptr && id < kBeyondAnyId; ++id) {
    const char* name = name_of(id);
    if (name != nullptr && strcmp(name, "unknown") != 0) last = id;
  }
  return last;
}

bool describes(const Row& row, const Runtime& runtime, const std::string& major) {
  return row.size() == kColumnCount && row[0] == "hip" && (major.empty() || row[kSoname] == major) &&
         runtime.last_function_id > 0 &&
         runtime.last_function_id <= strtoul(row[kLastId].c_str(), nullptr, 10) &&
         (row[kLacks] == "-" || dlsym(runtime.library, row[kLacks].c_str()) == nullptr) &&
         dlsym(runtime.library, row[kCallback].c_str()) != nullptr;
}

}  // namespace

std::string calling_library() {
  constexpr int kFrames = 20;
  void* frames[kFrames];
  const int count = backtrace(frames, kFrames);
  for (int i = 0; i < count; ++i) {
    Dl_info found;
    if (dladdr(frames[i], &found) == 0 || found.dli_fname == nullptr) continue;
    if (strstr(basename(found.dli_fname), "libamdhip64") != nullptr) return found.dli_fname;
  }
  return "";
}

std::optional<Runtime> identify(const std::string& path) {
  Runtime runtime{};
  runtime.library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (runtime.library == nullptr) return std::nullopt;
  char real_path[PATH_MAX];
  spool::fact("hip_library", realpath(path.c_str(), real_path) != nullptr ? real_path : path.c_str());
  runtime.last_function_id = last_function_id(runtime);
  const std::string major = major_version(runtime.library);

  for (const Row& row : read_table("runtimes.txt")) {
    if (!describes(row, runtime, major)) continue;
    spool::fact("hip_layout", row[kRelease]);
    runtime.release = release_number(row[kRelease]);
    runtime.has_tracer_callback = row[kCallback] == "hipRegisterTracerCallback";
    runtime.block_size = strtoul(row[kBlock].c_str(), nullptr, 10);
    runtime.devices_are_nodes = row[kDevices] == "node";
    return runtime;
  }
  spool::diagnostic(
      spool::kWarning, "unknown_hip_runtime",
      path + " (major version " + major + ", " + std::to_string(runtime.last_function_id) +
          " functions) is not a known HIP release, so kernels and copies were captured at the HSA "
          "level, without HIP calls or streams; --backend rocprofv3 records those");
  return std::nullopt;
}

}  // namespace tracer::hip
