#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/sources/parquet/metadata.h"

namespace orrery::sources::parquet {

/// The index of a pandas frame, which the frame's columns do not include.
struct FrameIndex {
  /// An index that counts in equal steps is stored as no more than this.
  struct Range {
    std::string name;
    std::int64_t start = 0;
    std::int64_t stop = 0;
    std::int64_t step = 1;
  };

  std::optional<Range> named_range;
  /// Fields such as `__index_level_0__`, which hold the levels that have no name.
  std::vector<std::string> unnamed_fields;
};

/// Annotates the leaves of `fields`, which are the nodes of each child of the schema's root, with
/// what Arrow, pandas, Spark and Orrery say of them in the footer. `zone` stands in for a Spark
/// session's, if that is not given. Throws: kDataLoss.
[[nodiscard]] FrameIndex ApplyWriterMetadata(const Footer& footer,
                                             std::span<const std::span<SchemaNode>> fields,
                                             absl::TimeZone zone);

}  // namespace orrery::sources::parquet
