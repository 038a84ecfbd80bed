#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "engine/scan/joins/resolver.h"
#include "engine/scan/rows/table_rows.h"
#include "engine/scan/star_query.h"

namespace orrery::scan {

struct ColumnPlace {
  std::size_t table = 0;
  std::size_t column = 0;

  friend bool operator==(const ColumnPlace&, const ColumnPlace&) = default;
};

/// The tables of a star query, ready to be read and joined. Tables go by their position in it.
///
/// Thread safety: safe.
class Star {
 public:
  Star(StarQuery query, const TaskContext& context);

  [[nodiscard]] const TaskContext& context() const { return context_; }
  [[nodiscard]] const StarQuery& query() const { return query_; }
  [[nodiscard]] std::size_t table_count() const { return query_.tables.size(); }
  [[nodiscard]] const StarTable& table(std::size_t table) const { return query_.tables[table]; }
  [[nodiscard]] const TableRows& rows(std::size_t table) const { return rows_[table]; }
  [[nodiscard]] Resolver& resolver(std::size_t table) const { return *resolvers_[table]; }
  [[nodiscard]] ColumnPlace place(ColumnId column) const { return places_.at(column); }

  /// The place of the one column that the expression reads, if it is in `table`.
  [[nodiscard]] std::optional<ColumnPlace> OnlyColumn(const Expression& expression,
                                                      std::size_t table) const;
  /// The table joined directly to `root` whose row alone decides the expression, or the row of
  /// `table`.
  [[nodiscard]] std::optional<std::size_t> Branch(std::size_t root,
                                                  const Expression& expression) const;
  [[nodiscard]] std::optional<std::size_t> Branch(std::size_t root, std::size_t table) const;
  /// Whether the row of `table` is enough to read all of the expression's columns.
  [[nodiscard]] bool Decides(std::size_t table, const Expression& expression) const;

  /// Whether the join of a table that the expression reads tests more than that table's own row.
  /// Such a test must not meet the rows that earlier filters reject.
  [[nodiscard]] bool FollowsPairTest(const Expression& expression) const;

 private:
  const TaskContext context_;
  const StarQuery query_;
  std::vector<TableRows> rows_;
  std::vector<std::unique_ptr<Resolver>> resolvers_;
  absl::flat_hash_map<ColumnId, ColumnPlace> places_;
  /// `decides_[a][b]`: a row of `a` is enough to find its row of `b`.
  std::vector<std::vector<bool>> decides_;
};

}  // namespace orrery::scan
