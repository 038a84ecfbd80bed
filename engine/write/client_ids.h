#pragma once

#include <fmt/core.h>

#include <chrono>
#include <random>
#include <string>

// The server keeps a client's transaction and temporary tables under ids that the client sends
// back.

namespace orrery {

/// When an id counts as abandoned: unused for so long, or for so long after its connection closed.
inline constexpr std::chrono::hours kUnusedTimeout(24);
inline constexpr std::chrono::seconds kTimeToReconnect(2);

[[nodiscard]] inline std::string NewSecretId() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace orrery
