#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/csv/field_table.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

struct CsvLayout {
  CsvShape shape;
  /// A name for each field. An empty one marks a margin, which must stay empty.
  std::vector<std::string> names;
  /// The header has a space after each delimiter, so such spaces are not part of values.
  bool padded = false;
  std::uint64_t title_lines = 0;
  /// What comes before the first row of data.
  std::size_t preamble_bytes = 0;
  std::uint64_t preamble_lines = 0;
};

/// Finds the delimiter and the header from the start of a file. `names` is empty if it has no rows.
[[nodiscard]] CsvLayout FindCsvLayout(std::string_view head, const SourceOptions& options);

}  // namespace orrery::sources
