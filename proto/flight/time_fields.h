#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "proto/flight/arrow_field.h"

namespace orrery::flight {

struct TimeField {
  /// Of the column that it is, or lies within.
  std::string name;
  /// Its position among that column's fields that have no children.
  std::size_t leaf = 0;
  ArrowType type;
};

/// The timestamps and durations among the fields of a schema that may have any other types, as the
/// one in a Parquet file's footer does. Throws: as `DecodeSchema`.
[[nodiscard]] std::vector<TimeField> DecodeTimeFields(const std::string& header);

}  // namespace orrery::flight
