#pragma once

namespace orrery::sources {

/// How values are written, whatever the server's or the role's settings. DateStyle keeps its order
/// of day and month, which the query's own literals may rely on.
inline constexpr const char* kPostgresOutputSettings = R"(
  SELECT set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
         set_config('extra_float_digits', '3', true), set_config('bytea_output', 'hex', true))";

}  // namespace orrery::sources
