#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/scan/rows/axis.h"

namespace orrery::scan {

/// Which rows of a piece pass, as far as its statistics show.
enum class Verdict { kNone, kSome, kAll };

/// What a row must meet: an expression or, if that is null, having a match in `table`.
struct Condition {
  ExpressionPtr expression;
  std::size_t table = 0;
};

/// One for each term of nested ANDs. None for a null pointer.
[[nodiscard]] std::vector<Condition> ConditionsOf(const ExpressionPtr& filter);

/// Thread safety: safe.
class Filter {
 public:
  virtual ~Filter() = default;

  [[nodiscard]] virtual Verdict Judge(const Piece& piece) const = 0;
  /// Clears the bits of the rows that fail. It may compact the frame, and the mask with it.
  virtual void Apply(Frame& frame, RowMask& mask) const = 0;

  /// The time for a row, in units of a comparison on packed data.
  [[nodiscard]] virtual double cost() const = 0;
  /// The same, in a piece that is being scanned.
  [[nodiscard]] virtual double CostIn(const Piece& /*piece*/) const { return cost(); }
  /// With a smaller share of its rows left, a frame should be compacted first. A filter that can
  /// fail must never do so on a rejected row.
  [[nodiscard]] virtual double compact_below() const = 0;
};

using FilterPtr = std::unique_ptr<const Filter>;

/// Keeps values from `low` to `high`. Requires: a column of 64-bit integers, without codes.
[[nodiscard]] FilterPtr MakeRangeFilter(ColumnPlace place, std::int64_t low, std::int64_t high);

/// Tests each row, except in the pieces that `folded` covers.
[[nodiscard]] FilterPtr MakeRowFilter(const Extent& extent, const Condition& condition,
                                      const std::optional<Axis>& folded);

}  // namespace orrery::scan
