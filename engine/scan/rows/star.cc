#include "engine/scan/rows/star.h"

#include <algorithm>

#include "engine/expression/analysis.h"

namespace orrery::scan {

Star::Star(StarQuery query, const TaskContext& context)
    : context_(context),
      query_(std::move(query)),
      decides_(table_count(), std::vector<bool>(table_count())) {
  rows_.reserve(table_count());
  for (std::size_t index = 0; index < table_count(); ++index) {
    const StarTable& joined = table(index);
    rows_.emplace_back(*joined.scan.table);
    for (const ScanColumn& column : joined.scan.columns) {
      places_[column.id] = {index, column.column};
    }
    decides_[index][index] = true;
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      decides_[earlier][index] =
          decides_[earlier][joined.parent] && (!joined.time || Decides(earlier, *joined.time));
      if (joined.condition && !Decides(earlier, *joined.condition)) {
        decides_[earlier][index] = false;
      }
    }
    resolvers_.push_back(index == 0 ? nullptr : MakeResolver(*this, index));
  }
}

bool Star::Decides(std::size_t table, const Expression& expression) const {
  return std::ranges::all_of(ColumnsOf(expression), [&](ColumnId column) -> bool {
    return decides_[table][place(column).table];
  });
}

bool Star::FollowsPairTest(const Expression& expression) const {
  for (const ColumnId column : ColumnsOf(expression)) {
    for (std::size_t index = place(column).table; index > 0; index = table(index).parent) {
      if (table(index).condition && !Decides(index, *table(index).condition)) {
        return true;
      }
    }
  }
  return false;
}

std::optional<ColumnPlace> Star::OnlyColumn(const Expression& expression, std::size_t table) const {
  const std::vector<ColumnId> columns = ColumnsOf(expression);
  if (columns.empty() || place(columns[0]).table != table || IsVolatile(expression) ||
      std::ranges::any_of(columns, [&](ColumnId id) { return place(id) != place(columns[0]); })) {
    return std::nullopt;
  }
  return place(columns[0]);
}

std::optional<std::size_t> Star::Branch(std::size_t root, std::size_t table) const {
  for (std::size_t child = root + 1; child <= table; ++child) {
    if (query_.tables[child].parent == root && decides_[child][table]) {
      return child;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> Star::Branch(std::size_t root, const Expression& expression) const {
  const std::vector<ColumnId> columns = ColumnsOf(expression);
  if (columns.empty() || IsVolatile(expression)) {
    return std::nullopt;
  }
  const std::optional<std::size_t> child = Branch(root, place(columns[0]).table);
  return child && Decides(*child, expression) ? child : std::nullopt;
}

}  // namespace orrery::scan
