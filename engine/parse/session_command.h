#pragma once

#include <optional>
#include <string>
#include <vector>

namespace orrery {

/// SET, RESET or DISCARD.
struct SessionCommand {
  struct Assignment {
    std::string setting;
    /// The items of a list, or one value. None means the default.
    std::optional<std::vector<std::string>> values;
    /// The one value holds any list already, as for `set_config`.
    bool is_whole = false;
  };

  std::string tag;
  std::vector<Assignment> assignments;
  /// The assignments last until the end of the transaction.
  bool is_local = false;
  bool resets_all = false;
  bool discards_temporary_tables = false;
};

}  // namespace orrery
