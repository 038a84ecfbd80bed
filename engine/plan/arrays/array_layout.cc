#include "engine/plan/arrays/array_layout.h"

#include <limits>

#include "engine/plan/arrays/codes.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/subquery_values.h"
#include "engine/scan/arrays/number_space.h"

namespace orrery::planning {
namespace {

// Integers without codes must repeat this often, or they are an order's keys and not a user's.
constexpr std::uint64_t kMinRowsPerNumber = 3;

}  // namespace

SpacePtr PlacesFor(const Table& table, std::size_t column) {
  const TableDefinition& definition = table.definition();
  if (column >= definition.columns.size()) {
    return nullptr;
  }
  if (const KeySpace* space = CodeSpaceOf(table, column)) {
    return {SpacePtr(), space};
  }
  const Type type = definition.columns[column].type;
  if (type.physical() != Physical::kInt64 || type.has_synonyms()) {
    return nullptr;
  }
  if (definition.is_resident()) {
    return definition.primary_key == std::vector{column} ? SpacePtr(SpacePtr(), &table.keys())
                                                         : nullptr;
  }
  // A path of JSON has no id, and no statistics where it is not stored.
  const auto range = definition.columns[column].id != 0 ? ColumnRange(table, column) : std::nullopt;
  const Int128 size = range ? Int128{range->max} - range->min + 2 : 0;
  return range && size <= table.row_count() / kMinRowsPerNumber &&
                 size < std::numeric_limits<Code>::max()
             ? std::make_shared<NumberSpace>(range->min, size)
             : nullptr;
}

std::optional<std::vector<ArrayTable::Source>> ArraySources(const Plan& rows, ColumnId key,
                                                            const Layout& values,
                                                            const ColumnRegistry& columns) {
  std::vector<ArrayTable::Source> sources = {{key, columns[key]}};
  for (const ColumnId id : values) {
    ArrayTable::Source& source = sources.emplace_back(id, columns[id]);
    // Without codes, its size would not be known beforehand.
    if (source.field.type.holds_views() && (source.space = TraceCodeSpace(rows, id)) == nullptr) {
      return std::nullopt;
    }
  }
  return sources;
}

bool ArraysFit(std::span<const ArrayTable::Source> sources, double cells, const TaskContext& task) {
  double bytes = cells * static_cast<double>(sources.size()) / 8;
  for (const ArrayTable::Source& source : sources.subspan(1)) {
    bytes += cells * static_cast<double>(source.cell_bytes());
  }
  return bytes <= RoomForSubquery(task);
}

}  // namespace orrery::planning
