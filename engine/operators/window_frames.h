#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <optional>
#include "engine/execution/batch_flow.h"
#include "engine/execution/mapped_rows.h"
#include "runtime/budgeted_array.h"
#include "runtime/row_order.h"

namespace orrery {

inline constexpr std::string_view kWindowPurpose = "A window function";

/// Rows `begin` to `end - 1`.
struct RowSpan {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  [[nodiscard]] std::uint32_t size() const { return end - begin; }
  friend bool operator==(RowSpan, RowSpan) = default;
};

/// Where the arrays lie that have an entry for each row.
enum class Storage : std::uint8_t { kMemory, kDisk };

/// Runs of sorted rows that are equal in some keys.
class Runs {
 public:
  /// Flags the rows from `first` on that start a run. Requires: `first > 0`.
  using Flagger = std::function<void(std::size_t first, std::span<std::uint32_t> flags)>;

  Runs(std::size_t row_count, const Flagger& flag, const TaskContext& context, Storage storage);
  /// Divides the runs of `coarser`, which may be null, by more keys.
  Runs(const Batch& rows, std::span<const SortColumn> keys, const Runs* coarser,
       const TaskContext& context, Storage storage);

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] std::span<const std::uint32_t> NumbersOf(RowSpan rows) const {
    return numbers_.subspan(rows.begin, rows.size());
  }
  [[nodiscard]] std::uint32_t NumberOf(std::size_t row) const { return numbers_[row]; }
  /// One past the last run, this is the row count.
  [[nodiscard]] std::uint32_t StartOf(std::size_t run) const { return starts_[run]; }
  [[nodiscard]] RowSpan Around(std::size_t row) const {
    return {starts_[numbers_[row]], starts_[numbers_[row] + 1]};
  }

  /// See `MappedRows::Check`.
  void Check() const;

 private:
  void FindInMemory(std::size_t row_count, const Flagger& flag, const TaskContext& context);
  void FindOnDisk(std::size_t row_count, const Flagger& flag, const TaskContext& context);

  std::span<const std::uint32_t> numbers_;
  std::span<const std::uint32_t> starts_;
  BudgetedArray<std::uint32_t> held_numbers_;
  BudgetedArray<std::uint32_t> held_starts_;
  std::optional<MappedArray<std::uint32_t>> mapped_numbers_;
  std::optional<MappedArray<std::uint32_t>> mapped_starts_;
};

/// Whole partitions, sorted.
struct WindowRows {
  Batch batch;
  const Layout& layout;
  /// The window's ORDER BY.
  std::span<const SortColumn> order;
  const Runs& partitions;
  /// Only for a call that `ReadsPeers`.
  const Runs& peers;
  const TaskContext& context;
  Storage storage;
};

/// Some of the rows, whose results are computed together.
struct WindowPiece {
  RowSpan span;
  Batch batch;
  const Layout& layout;

  [[nodiscard]] Column Evaluate(const ExpressionPtr& expression) const;
};

/// One call's results. It is called by many workers at once, and the rows outlive it.
using PieceFunction = std::function<Column(const WindowPiece&)>;

/// The rows of some frames: for each part, a span of each frame. There is one part, but EXCLUDE
/// leaves three: the rows before the gap, perhaps the current row, and those after the gap.
using FrameParts = std::vector<std::vector<RowSpan>>;

/// The frame of each row of the piece.
[[nodiscard]] FrameParts FramesOf(const WindowRows& rows, const WindowPiece& piece,
                                  const WindowFrame& frame);

[[nodiscard]] bool ReadsPeers(const WindowCall& call);

/// These do, in parallel where they can, the work that all pieces share. The call outlives them.
[[nodiscard]] PieceFunction PrepareCall(const WindowRows& rows, const WindowCall& call);
[[nodiscard]] PieceFunction PrepareAggregate(const WindowRows& rows, const WindowCall& call);

}  // namespace orrery
