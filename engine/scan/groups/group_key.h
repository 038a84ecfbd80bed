#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/expression/builders.h"
#include "engine/scan/rows/axis.h"
#include "engine/scan/rows/frame.h"

namespace orrery::scan {

/// Gives each row a digit that stands for the values of some expressions: rows have the same digit
/// exactly when they have the same values.
///
/// Thread safety: safe.
class GroupKey {
 public:
  virtual ~GroupKey() = default;

  /// Above every digit.
  [[nodiscard]] virtual std::uint64_t radix() const = 0;
  /// The digit of all the piece's rows, if its statistics show that they have only one.
  [[nodiscard]] virtual std::optional<std::uint32_t> OnlyDigit(const Piece& /*piece*/) const {
    return std::nullopt;
  }
  /// The result lies in `room` or in the frame.
  [[nodiscard]] virtual Rows Digits(Frame& frame, const Scratch<std::uint32_t>& room) const = 0;
  /// A column for each expression. Takes up to a block's worth of digits that rows have had.
  [[nodiscard]] virtual std::vector<Column> Label(Rows digits) const = 0;
  /// The digit for which the first expression is NULL, if there is one.
  [[nodiscard]] virtual std::optional<std::uint32_t> NullDigit() const;
};

using GroupKeyPtr = std::unique_ptr<const GroupKey>;

/// The position is the digit. Requires: the axis of a bare column.
[[nodiscard]] GroupKeyPtr MakePositionKey(const Axis& axis, const ExpressionList& expressions);

/// The number of the row is the digit. Requires: `table` decides the expressions, and they include
/// a key that tells apart all its rows that are reached.
[[nodiscard]] GroupKeyPtr MakeRowKey(const Star& star, std::size_t table,
                                     const ExpressionList& expressions);

/// Computes the values for each row and looks them up, one thread at a time. It takes any
/// expressions, but only suits few rows.
[[nodiscard]] GroupKeyPtr MakeValueKey(const Extent& extent, const ExpressionList& expressions);

[[nodiscard]] Layout ColumnsOfAll(const ExpressionList& expressions);

/// Several expressions, with the columns that they need between them.
class Labeller {
 public:
  explicit Labeller(const ExpressionList& expressions);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::vector<Type> types() const { return types_; }
  [[nodiscard]] std::vector<Column> Evaluate(const Batch& batch) const;

 private:
  Layout layout_;
  std::vector<Type> types_;
  std::vector<Evaluator> evaluators_;
};

}  // namespace orrery::scan
