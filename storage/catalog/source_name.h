#pragma once

#include <cstdint>
#include <string>

namespace orrery {

/// What a name in stored SQL meant when that was written.
struct SourceName {
  /// Both as they were written. The schema is empty if none was.
  std::string schema;
  std::string name;
  /// Of a table, a view or an enum.
  std::uint64_t id = 0;
  /// `_current`, `_history`, nothing, or `::` for an enum.
  std::string suffix;
};

}  // namespace orrery
