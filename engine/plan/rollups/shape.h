#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/plan/rollups/grain.h"
#include "storage/catalog/table_definition.h"

namespace orrery::planning {

/// How queries test a group. A rollup is sorted by its groups in this order, so that its blocks can
/// be skipped. Stored shapes hold these numbers.
enum class GroupUse : std::uint8_t { kPoints, kRanges, kUntested };

struct ShapeGroup {
  std::string term;
  /// Of the term's top node.
  ExpressionKind kind = ExpressionKind::kColumn;
  Grain grain = Grain::kExact;
  GroupUse use = GroupUse::kUntested;
};

/// What a rollup holds, in terms (see terms.h). Its rows have the groups, and then the measures.
/// All its joins are left joins, so it has each fact once, whichever of them a query needs.
struct Shape {
  /// None for one that another version wrote.
  [[nodiscard]] static std::optional<Shape> Parse(std::string_view bytes);
  [[nodiscard]] std::string Bytes() const;

  /// These keep the lists in one order, whatever the order of the calls.
  void Add(ShapeGroup group);
  void AddMeasure(std::string term);
  /// Requires: the same facts and filters.
  void Add(const Shape& other);

  /// These give positions in the lists.
  [[nodiscard]] std::optional<std::size_t> FindGroup(std::string_view term) const;
  [[nodiscard]] std::optional<std::size_t> FindMeasure(std::string_view term) const;

  TableId facts{};
  std::vector<ShapeGroup> groups;
  std::vector<std::string> measures;
  /// It holds only the facts that meet these.
  std::vector<std::string> filters;
};

}  // namespace orrery::planning
