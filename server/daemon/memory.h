#pragma once

#include <cstddef>
#include <filesystem>

namespace orrery {

/// The machine's memory, or the least limit of this process's cgroup and those above it.
/// `root` is where `proc` and `sys` are found.
[[nodiscard]] std::size_t AvailableMemoryBytes(const std::filesystem::path& root = "/");

/// What jemalloc has handed out. Sanitizers replace it, and then this is 0.
[[nodiscard]] std::size_t AllocatedBytes();

}  // namespace orrery
