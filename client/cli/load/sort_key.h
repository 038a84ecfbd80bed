#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

#include "proto/types/column.h"
#include "proto/types/table_description.h"

namespace orrery::cli {

/// The variety and order of a column's first rows.
class ColumnSample {
 public:
  static constexpr std::size_t kRows = 100'000;

  void Add(const Column& texts);

  [[nodiscard]] bool full() const { return row_count_ >= kRows; }
  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  [[nodiscard]] std::size_t distinct_count() const { return hashes_.size(); }
  [[nodiscard]] bool mostly_null() const { return null_count_ * 2 > row_count_; }
  /// Whether the values nearly always rise, as the times in a log do.
  [[nodiscard]] bool in_order() const { return descents_ * 10 <= row_count_; }

 private:
  std::unordered_set<std::size_t> hashes_;
  std::string previous_;
  std::size_t row_count_ = 0;
  std::size_t null_count_ = 0;
  std::size_t descents_ = 0;
};

/// The time, if the rows are events. Otherwise the columns with the fewest distinct values first,
/// until they would tell the rows apart. `samples` lies beside the table's first columns.
[[nodiscard]] std::vector<std::string> ProposeSortKey(const TableDescription& table,
                                                      const std::vector<ColumnSample>& samples);

}  // namespace orrery::cli
