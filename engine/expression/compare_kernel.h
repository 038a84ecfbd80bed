#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/expression/expression.h"
#include "engine/expression/operand.h"

namespace orrery {

/// SQL's three truth values, numbered so that AND is the lesser of two and OR the greater.
inline constexpr std::uint8_t kFalse = 0;
inline constexpr std::uint8_t kUnknown = 1;
inline constexpr std::uint8_t kTrue = 2;
using Truths = std::vector<std::uint8_t>;

[[nodiscard]] Truths TruthsOf(const Column& booleans);
[[nodiscard]] Column BooleansOf(const Truths& truths);

/// Requires: one physical type and scale.
[[nodiscard]] Truths CompareRows(CompareOp op, const Operand& left, const Operand& right,
                                 std::size_t rows);

/// The constants of an IN list.
class ValueSet {
 public:
  /// Requires: ascending, no NULL, and the physical type and scale of `type`.
  ValueSet(std::span<const Value> values, Type type);

  [[nodiscard]] Truths Contains(const Column& column) const;

 private:
  Column sorted_;
  /// For integers that lie close together: the answers from the least one on, and then a last
  /// false. For texts: whether any has each mark.
  Truths table_;
};

}  // namespace orrery
