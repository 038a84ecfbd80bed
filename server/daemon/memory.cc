#include "server/daemon/memory.h"

#include <jemalloc/jemalloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#pragma weak mallctl

/// Freed pages go back to the system within a second, so that the process stays near its budget.
/// Until then even the largest are reused, which spares a sort most of its page faults.
const char* malloc_conf =
    "background_thread:true,dirty_decay_ms:1000,muzzy_decay_ms:0,oversize_threshold:0";

namespace orrery {
namespace {

std::size_t LeastLimit(std::filesystem::path folder, const std::filesystem::path& group,
                       const char* file_name) {
  std::size_t least = SIZE_MAX;
  for (const std::filesystem::path& part : "." / group.relative_path()) {
    folder /= part;
    // No file, or the word "max", means no limit.
    if (std::size_t limit = 0; std::ifstream(folder / file_name) >> limit) {
      least = std::min(least, limit);
    }
  }
  return least;
}

}  // namespace

std::size_t AvailableMemoryBytes(const std::filesystem::path& root) {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) {
      bytes = std::min(bytes, LeastLimit(mount, group, "memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      bytes = std::min(bytes, LeastLimit(mount / "memory", group, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

std::size_t AllocatedBytes() {
  std::size_t bytes = 0;
  if (mallctl != nullptr) {
    std::uint64_t epoch = 1;
    std::size_t size = sizeof bytes;
    mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);  // Refreshes the statistics.
    mallctl("stats.allocated", &bytes, &size, nullptr, 0);
  }
  return bytes;
}

}  // namespace orrery
