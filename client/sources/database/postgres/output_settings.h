#pragma once

#include <fmt/format.h>

#include <string>

namespace orrery::sources {

enum class SettingScope { kTransaction, kSession };

/// How values are written, whatever the server's or the role's settings. DateStyle keeps its order
/// of day and month, which the query's own literals may rely on.
[[nodiscard]] inline std::string PostgresOutputSettings(SettingScope scope) {
  return fmt::format(R"(
    SELECT set_config('DateStyle', 'ISO', {0}), set_config('IntervalStyle', 'postgres', {0}),
           set_config('extra_float_digits', '3', {0}), set_config('bytea_output', 'hex', {0}))",
                     scope == SettingScope::kTransaction);
}

}  // namespace orrery::sources
