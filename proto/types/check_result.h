#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace orrery {

/// What verifying a data folder found.
struct CheckResult {
  std::uint64_t files_checked = 0;
  std::uint64_t bytes_checked = 0;
  /// One sentence for each damaged thing. Empty if all is well.
  std::vector<std::string> problems;
};

}  // namespace orrery
