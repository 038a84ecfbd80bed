#include "engine/plan/late_columns.h"

#include <algorithm>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

/// Row 0 reads as NULL.
RowList RowNumbers(const Column& numbers, std::size_t first, std::size_t count) {
  RowList rows(count);
  const std::int64_t* values = numbers.values<std::int64_t>().data() + first;
  for (std::size_t row = 0; row < count; ++row) {
    rows[row] = numbers.IsNull(first + row) ? 0 : values[row];
  }
  return rows;
}

}  // namespace

std::vector<LateColumns> PutOffColumns(StarQuery& star, const ColumnSet& late,
                                       ColumnRegistry& columns) {
  std::vector<LateColumns> tables;
  for (StarTable& joined : star.tables) {
    // An array lasts only as long as its scan.
    if (joined.method == JoinMethod::kArray) {
      continue;
    }
    const TableDefinition& definition = joined.scan.table->definition();
    LateColumns table{joined.scan.table};
    for (const ScanColumn& read : joined.scan.columns) {
      if (definition.is_resident() && late.Has(read.id) &&
          read.column < definition.columns.size()) {
        table.columns.push_back(read);
      }
    }
    if (!table.columns.empty()) {
      table.row = columns.Add("row", kBigIntType);
      joined.scan.columns.push_back({ScanColumn::kRowId, table.row});
      tables.push_back(std::move(table));
    }
  }
  return tables;
}

OperatorPtr ReadLateColumns(OperatorPtr input, std::vector<LateColumns> tables) {
  const Layout given = input->layout();
  Layout kept = given;
  for (const LateColumns& table : tables) {
    std::erase(kept, table.row);
  }
  Layout layout = kept;
  for (const LateColumns& table : tables) {
    std::ranges::transform(table.columns, std::back_inserter(layout), &ScanColumn::id);
  }
  auto read = [given, kept, tables = std::move(tables)](const Batch& batch, const BatchSink& sink) {
    for (std::size_t first = 0; first < batch.row_count; first += kStretchRows) {
      Batch part{std::min(kStretchRows, batch.row_count - first)};
      for (const ColumnId id : kept) {
        part.columns.push_back(batch.columns[PositionOf(given, id)].Slice(first, part.row_count));
      }
      for (const auto& [table, row, columns] : tables) {
        const RowList rows =
            RowNumbers(batch.columns[PositionOf(given, row)], first, part.row_count);
        for (const ScanColumn& column : columns) {
          part.columns.push_back(table->dimension().Read(column.column, rows));
        }
      }
      sink(std::move(part));
    }
  };
  return MakeTransform(std::move(input), std::move(layout), std::move(read), nullptr,
                       [passed = ColumnSet(kept)](const ExpressionPtr& test) {
                         return passed.Covers(test) ? test : nullptr;
                       });
}

}  // namespace orrery::planning
