#include "engine/bind/join_names.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/bind/undated_matches.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

ast::Names SharedNames(const VisibleNames& left, const VisibleNames& right, std::size_t position) {
  ast::Names shared;
  for (const NamedValue& column : left.columns) {
    ast::Name name{column.name, position};
    if (FindByName(right.columns, name) != nullptr) {
      shared.push_back(std::move(name));
    }
  }
  return shared;
}

/// Takes the column out of those that a bare name can mean.
NamedValue TakeUsingColumn(Binding& binding, VisibleNames& side, const ast::Name& name,
                           std::string_view side_name) {
  const NamedValue* found = FindByName(side.columns, name);
  if (found == nullptr) {
    FailAt(name.position, sqlstate::kUndefinedColumn,
           "The {} side of the join has no column \"{}\" for USING.", side_name, name.text);
  }
  NamedValue column = *found;
  side.columns.erase(side.columns.begin() + (found - side.columns.data()));
  NoteDependency(binding, *column.value);
  return column;
}

}  // namespace

VisibleNames JoinNames(Binding& binding, const ast::Join& join, VisibleNames left,
                       VisibleNames right, std::size_t position, ExpressionList& conditions) {
  std::vector<NamedValue> merged;
  for (const ast::Name& name :
       join.natural ? SharedNames(left, right, position) : join.using_columns) {
    NamedValue column = TakeUsingColumn(binding, left, name, "left");
    const ExpressionPtr other = TakeUsingColumn(binding, right, name, "right").value;
    NoteMatches(binding, {&column.value, 1}, {&other, 1}, name.position);
    Locating(name.position, [&] {
      conditions.push_back(
          MakeCompare(CompareOp::kEqual, column.value, other, binding.expressions));
      if (join.kind == ast::Join::Kind::kFull) {
        column.value = MakeCoalesce({column.value, other}, binding.expressions);
      } else if (join.kind == ast::Join::Kind::kRight) {
        column.value = other;
      }
    });
    merged.push_back(std::move(column));
  }
  left.columns.insert(left.columns.begin(), merged.begin(), merged.end());
  std::ranges::move(right.columns, std::back_inserter(left.columns));
  if (join.using_alias) {
    right.ranges.push_back({join.using_alias->name.text, std::move(merged)});
  }
  for (Range& range : right.ranges) {
    if (!range.name.empty() && std::ranges::any_of(left.ranges, [&](const Range& earlier) {
          return SameName(earlier.name, range.name) &&
                 (earlier.schemas.empty() || range.schemas.empty() ||
                  earlier.schemas == range.schemas);
        })) {
      Reject(position, "FROM names \"{}\" twice. Give one of them an alias.", range.name);
    }
    left.ranges.push_back(std::move(range));
  }
  return left;
}

void ApplyAlias(const ast::Alias& alias, VisibleNames& names) {
  if (alias.columns.size() > names.columns.size()) {
    Reject(alias.name.position, "\"{}\" has {} columns, but {} names are given.", alias.name.text,
           names.columns.size(), alias.columns.size());
  }
  for (std::size_t column = 0; column < alias.columns.size(); ++column) {
    names.columns[column].name = alias.columns[column].text;
  }
  const ExpressionPtr table_oid = names.ranges.size() == 1 ? names.ranges[0].table_oid : nullptr;
  names.ranges = {{.name = alias.name.text, .columns = names.columns, .table_oid = table_oid}};
}

}  // namespace orrery::binder
