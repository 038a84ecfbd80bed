#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/task_context.h"
#include "storage/sort/row_sort.h"
#include "storage/state/database_state.h"

namespace orrery {

inline constexpr std::string_view kOrderingPurpose = "Ordering a dimension";

/// A filter on fewer rows is so small a set that it is tested in registers.
inline constexpr std::size_t kFewestOrderedRows = 512;

/// The rows of a plain dimension, in the order of their ordinals, wherever they lie.
struct RowsToOrder {
  const TableLayout& layout;
  std::size_t row_count;
  /// One column of some rows, in stored form. The rows count from 0, and ascend.
  std::function<Column(std::size_t column, std::span<const std::uint32_t> rows)> read;

  /// `present` are its rows. Both outlive the result.
  [[nodiscard]] static RowsToOrder Of(const DimensionRows& rows,
                                      std::span<const std::uint32_t> present);
};

/// Two or more attributes of a dimension of which each refines the one before it, such as region,
/// nation and city. They may belong to the dimensions that it references. With ordinals in their
/// order, a filter on one of them is a few ranges.
class Hierarchy {
 public:
  /// Judges by a sample. None also if the order that the rows have is worth more, as in a calendar.
  /// The arguments outlive the result.
  [[nodiscard]] static std::optional<Hierarchy> Find(const RowsToOrder& rows,
                                                     const DatabaseState& state,
                                                     const TaskContext& context);

  /// Whether sorting would bring together rows that now lie far apart.
  [[nodiscard]] bool is_scattered() const { return is_scattered_; }
  /// Rows that it does not tell apart keep their order. Throws: kResourceExhausted.
  [[nodiscard]] std::vector<std::uint32_t> SortRows() const;

 private:
  /// A column of the dimension itself, or else the foreign keys that lead to one, and then that.
  using Path = std::vector<std::size_t>;
  struct Candidates;

  Hierarchy(const RowsToOrder& rows, const DatabaseState& state, const TaskContext& context)
      : rows_(&rows), state_(&state), context_(&context) {}

  void AddCandidates(const TableLayout& layout, Path path, Candidates& candidates) const;
  [[nodiscard]] SortKeyColumn Read(const Path& path, std::span<const std::uint32_t> rows) const;
  [[nodiscard]] std::vector<std::uint32_t> Sort(std::span<const std::uint32_t> rows) const;

  const RowsToOrder* rows_;
  const DatabaseState* state_;
  const TaskContext* context_;
  std::vector<Path> levels_;
  bool is_scattered_ = false;
};

}  // namespace orrery
