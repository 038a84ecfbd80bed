#include "storage/catalog/table_constraint.h"

#include <algorithm>
#include <set>
#include <utility>

namespace orrery {
namespace {

void ForEachColumnName(auto& constraint, const auto& visit) {
  for (auto& part : constraint.key) {
    std::ranges::for_each(part.columns, visit);
  }
  if (constraint.condition) {
    std::ranges::for_each(constraint.condition->columns, visit);
  }
}

}  // namespace

RowFormula RowFormula::OfColumn(std::string name) { return {{"", ""}, {std::move(name)}}; }

bool RowFormula::is_plain_column() const {
  return columns.size() == 1 && pieces.front().empty() && pieces.back().empty();
}

std::vector<std::string> TableConstraint::Columns() const {
  std::vector<std::string> columns;
  std::set<std::string_view> seen;
  ForEachColumnName(*this, [&](const std::string& column) {
    if (seen.insert(column).second) {
      columns.push_back(column);
    }
  });
  return columns;
}

bool TableConstraint::Reads(std::string_view column) const {
  return std::ranges::count(Columns(), column) > 0;
}

void TableConstraint::RenameColumn(std::string_view column, const std::string& new_name) {
  ForEachColumnName(*this, [&](std::string& written) {
    if (written == column) {
      written = new_name;
    }
  });
}

}  // namespace orrery
