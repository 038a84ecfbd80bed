#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/scan/filters/filter_chain.h"
#include "engine/scan/rows/extent.h"

namespace orrery::scan {

/// The joins and filters of a star query: it gives frames of the rows that pass them.
///
/// Thread safety: after `Open`, safe for different workers.
class StarScan {
 public:
  using Visitor = std::function<void(Frame&)>;

  StarScan(StarQuery query, const TaskContext& context) : star_(std::move(query), context) {}

  [[nodiscard]] const Star& star() const { return star_; }

  /// Folds the filters and prunes the blocks. The calls below require it.
  void Open();

  [[nodiscard]] const Extent& extent() const { return *extent_; }
  /// No frame is empty.
  void Scan(const Piece& piece, std::size_t worker, const Visitor& visit);
  /// The same for the piece's rows from `first` up to `end`.
  void ScanPart(const Piece& piece, std::size_t first, std::size_t end, std::size_t worker,
                const Visitor& visit);
  void ScanAll(const Visitor& visit);

  /// One line for the table, with the joins and filters under it. May come before `Open`.
  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const;

 private:
  void Filter(Frame& frame, RowMask& mask, const Visitor& visit);
  [[nodiscard]] std::string Measurements() const;

  Star star_;
  std::optional<Extent> extent_;
  std::optional<FilterChain> chain_;
  std::chrono::duration<double, std::milli> fold_time_{};
  std::atomic<std::uint64_t> blocks_read_ = 0;
  std::atomic<std::uint64_t> rows_passed_ = 0;
};

}  // namespace orrery::scan
