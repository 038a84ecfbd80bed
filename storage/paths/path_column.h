#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/task_context.h"
#include "storage/paths/located_path.h"

namespace orrery {

inline constexpr std::string_view kPathReadingPurpose = "Reading a path of JSON";

/// A column that one query sees beside a table's own, made from its stored paths. Its calls mean
/// what those of `Segment` do, and take the segment's place in the table.
///
/// Thread safety: safe.
class PathColumn {
 public:
  virtual ~PathColumn() = default;

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] virtual const KeySpace* key_space() const { return nullptr; }
  [[nodiscard]] const BlockStatistics& statistics(std::size_t segment, std::size_t block) const {
    return statistics_[segment][block];
  }
  [[nodiscard]] virtual ColumnBlock Read(std::size_t segment, std::size_t block) const = 0;
  /// Requires: a block without codes.
  [[nodiscard]] virtual Column ReadValues(std::size_t segment, std::size_t block) const {
    return Read(segment, block).Decode(type_);
  }

 protected:
  Type type_;
  std::vector<std::vector<BlockStatistics>> statistics_;
};

using PathColumnPtr = std::unique_ptr<const PathColumn>;

// The makers throw kResourceExhausted, and kDataLoss.

/// As text it is what `->>` gives. As bytea it has the bytes of the jsonb that `->` gives.
[[nodiscard]] PathColumnPtr MakeCodedPath(LocatedPath path, Type type, const TaskContext& context);

/// Has the numbers that `->>` shows, in the type `wanted` if that holds them all exactly, and else
/// in a numeric that does. Null unless all the values are numbers of up to 18 digits.
[[nodiscard]] PathColumnPtr MakeNumberPath(LocatedPath path, Type wanted,
                                           const TaskContext& context);
/// Whether it is known that no value is a string or JSON's null. Requires: jsonb.
[[nodiscard]] bool HoldsOnlyNumbers(const LocatedPath& path);

/// True, or NULL where the table's column is. The table must outlive it.
[[nodiscard]] PathColumnPtr MakePresence(const StoredTable& table, std::size_t column);

}  // namespace orrery
