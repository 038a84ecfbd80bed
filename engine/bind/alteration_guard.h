#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/bind/dependents.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

enum class Dependents { kRefuse, kDrop };

/// Keeps an ALTER TABLE from breaking the views and the foreign keys that rely on its table: it
/// refuses the change, or adds them to what the statement drops.
class AlterationGuard {
 public:
  AlterationGuard(const BindContext& context, const TableDefinition& stored,
                  AlterTableStatement& statement)
      : context_(context), stored_(stored), statement_(statement) {}

  /// For a column that is dropped, or changes its type.
  void ReleaseColumn(const ColumnDefinition& column, const ast::Name& name, Dependents dependents);
  /// Removes one of the table's foreign keys.
  void DropForeignKey(std::size_t key, std::size_t position, Dependents dependents);
  /// Removes the primary key.
  void DropPrimaryKey(std::size_t position, Dependents dependents);

  /// Once all changes are made: the keys' types must match, and the views must be checked again.
  void CheckKeyTypes(std::size_t position) const;
  void ListViewsToCheck();

 private:
  [[nodiscard]] TableDefinition& wanted() const { return statement_.alteration.wanted; }
  [[nodiscard]] const std::vector<ViewUse>& uses();
  /// `need` completes `View "v" ...`.
  void ReleaseViews(const std::function<bool(const ViewUse&)>& depends, std::string_view need,
                    std::size_t position, Dependents dependents);
  /// For the foreign keys that `stored` has and `remaining` lacks.
  void ReleaseKeys(const TableDefinition& stored, const TableDefinition& remaining,
                   std::size_t position, Dependents dependents);

  const BindContext& context_;
  const TableDefinition& stored_;
  AlterTableStatement& statement_;
  std::optional<std::vector<ViewUse>> uses_;
  std::set<const ViewDefinition*> dropped_views_;
};

}  // namespace orrery::binder
