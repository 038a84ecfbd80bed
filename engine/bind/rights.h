#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/table/snapshot.h"

namespace orrery {

/// What one caller may see and do. What it may not see does not exist for it.
///
/// The definitions that it is asked about may come from any snapshot. Both they and the commit that
/// it was made with must give a right: an old snapshot keeps no old rights alive, and a new right
/// opens nothing that was removed before it was given.
///
/// Thread safety: safe.
class Rights {
 public:
  using PolicySet = std::vector<const Policy*>;

  /// None at all.
  Rights() = default;
  [[nodiscard]] static Rights ToRead();
  [[nodiscard]] static Rights ToReadAndWrite();
  [[nodiscard]] static Rights ToAdminister();
  /// Only what `last_commit` grants to this name or to everyone.
  [[nodiscard]] static Rights GrantedTo(std::string_view name,
                                        std::shared_ptr<const Snapshot> last_commit);
  /// For a statement that reads `snapshot`, whose schemas must allow it too.
  [[nodiscard]] Rights Within(const Snapshot& snapshot) const;

  [[nodiscard]] bool is_limited() const { return level_ == Level::kGranted; }
  [[nodiscard]] bool may_grant() const { return level_ == Level::kAdmin; }

  /// With a column, which is a position: on the whole or on that column. It does not ask about the
  /// schema.
  [[nodiscard]] bool Has(Privilege privilege, const TableDefinition& table,
                         std::optional<std::size_t> column = std::nullopt) const;
  [[nodiscard]] bool Has(Privilege privilege, const ViewDefinition& view,
                         std::optional<std::size_t> column = std::nullopt) const;
  [[nodiscard]] bool HasOnAnyColumn(Privilege privilege, const TableDefinition& table) const;
  [[nodiscard]] bool HasOnAnyColumn(Privilege privilege, const ViewDefinition& view) const;

  /// Whether it has USAGE.
  [[nodiscard]] bool MaySee(const SchemaDefinition& schema) const;
  /// Whether it may see the schema, and has any privilege on the whole or on a column.
  [[nodiscard]] bool MaySee(const TableDefinition& table) const;
  [[nodiscard]] bool MaySee(const ViewDefinition& view) const;
  /// Whether it may see the schema, and may read or write this column.
  [[nodiscard]] bool MaySee(const TableDefinition& table, std::size_t column) const;
  [[nodiscard]] bool MaySee(const ViewDefinition& view, std::size_t column) const;
  /// Whether it may see all the columns, as it must to see a key that has them.
  [[nodiscard]] bool MaySeeAll(const TableDefinition& table,
                               const std::vector<std::size_t>& columns) const;
  /// Whether it may see all that these name, in both tables.
  [[nodiscard]] bool MaySee(const TableDefinition& table, const ForeignKey& key) const;
  [[nodiscard]] bool MaySee(const TableDefinition& table, const TableConstraint& constraint) const;
  /// Whether it may list a grant to this grantee: only its own and everyone's, if it is limited.
  [[nodiscard]] bool MaySeeGrantsOf(std::string_view grantee) const;

  /// Whether it may see the schema, and has SELECT on the column.
  [[nodiscard]] bool MayRead(const TableDefinition& table, std::size_t column) const;
  /// Whether it may read all that a join along the key reads.
  [[nodiscard]] bool MayFollow(const TableDefinition& table, const ForeignKey& key) const;
  /// The same if a view gives it the key's own columns.
  [[nodiscard]] bool MayFollowFromView(const TableDefinition& table, const ForeignKey& key) const;

  /// Whether policies decide which rows it gets.
  [[nodiscard]] bool IsBoundByPolicies(const TableDefinition& table) const;
  /// Those that name it, for one command: of the last commit, and of `table` if that is older. A
  /// row must pass each set. Requires: `IsBoundByPolicies`.
  [[nodiscard]] std::vector<PolicySet> PoliciesFor(Privilege command,
                                                   const TableDefinition& table) const;
  /// Whether policies may let it update rows that they do not let it read.
  [[nodiscard]] bool MayUpdateHiddenRows(const TableDefinition& table) const;
  /// Whether it may read every row and column, as it must to learn counts, sizes and statistics.
  [[nodiscard]] bool MayReadAll(const TableDefinition& table) const;

 private:
  enum class Level { kGranted, kRead, kWrite, kAdmin };
  using ColumnTest = bool (Rights::*)(const TableDefinition&, std::size_t) const;

  explicit Rights(Level level) : level_(level) {}

  /// Null for what has been dropped.
  [[nodiscard]] const TableDefinition* Today(const TableDefinition& table) const;
  [[nodiscard]] const ViewDefinition* Today(const ViewDefinition& view) const;
  [[nodiscard]] bool RoleHas(Privilege privilege) const;
  [[nodiscard]] bool Holds(Privilege privilege, const Grants& grants) const;
  /// Requires: `relation`, a table or view, has not been dropped.
  template <typename Definition>
  [[nodiscard]] bool MayUseSchemaOf(const Definition& relation) const;
  [[nodiscard]] bool MayReachOwnColumns(const TableDefinition& table, const ForeignKey& key,
                                        ColumnTest may) const;
  [[nodiscard]] bool MayReachTarget(const TableDefinition& table, const ForeignKey& key,
                                    ColumnTest may) const;

  Level level_ = Level::kGranted;
  /// In lower case.
  std::string name_;
  std::shared_ptr<const Snapshot> last_commit_;
  /// Those of the statement's snapshot that give no USAGE, in lower case.
  std::vector<std::string> closed_schemas_;
};

}  // namespace orrery
