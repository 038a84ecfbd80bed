#include "engine/shard/cluster_writes.h"

#include <algorithm>
#include <variant>

#include "engine/shard/spread.h"
#include "engine/system/descriptions.h"
#include "proto/types/error.h"

namespace orrery::shard {
namespace {

/// Whether rows that share the constraint's key are sure to lie on one shard.
bool HoldsAcrossShards(const TableConstraint& constraint, const ColumnDefinition& shard_key) {
  return !constraint.is_unique() ||
         std::ranges::count(constraint.key, RowFormula::OfColumn(shard_key.name)) > 0;
}

class WriteChecker {
 public:
  explicit WriteChecker(const ShardRecord& record) : record_(record) {}

  void operator()(const CreateTableStatement& create) const {
    if (create.rows) {
      CheckRows(create.definition, *create.rows);
    }
  }

  void operator()(const InsertStatement& insert) const {
    const TableDefinition& table = Definition(insert.table);
    RefuseInsertIfSplit(table);
    if (table.time_key && std::ranges::count(insert.columns, *table.time_key) == 0) {
      RefuseOwnClocks(table);
    }
    CheckRows(table, insert.rows);
  }

  void operator()(const UpdateStatement& update) const {
    const TableDefinition& table = Definition(update.table);
    if (update.adds_versions) {
      RefuseOwnClocks(table);
    }
    for (const std::size_t column : update.assigned) {
      RefuseIfKey(table, column);
    }
    CheckRows(table, update.rows);
  }

  void operator()(const DeleteStatement& remove) const {
    CheckRows(Definition(remove.table), remove.rows);
  }

  void operator()(const MergeStatement& merge) const {
    const TableDefinition& table = Definition(merge.table);
    if (merge.actions.contains(RowAction::kInsert)) {
      RefuseInsertIfSplit(table);
    }
    if (merge.actions.contains(RowAction::kInsertUndated) ||
        (table.time_key && !merge.single_versions && merge.actions.contains(RowAction::kUpdate))) {
      RefuseOwnClocks(table);
    }
    for (const std::size_t column : merge.assigned) {
      RefuseIfKey(table, column);
    }
    CheckRows(table, merge.rows);
  }

  void operator()(const CreateIndexStatement& create) const {
    CheckCanHold(Definition(create.table), create.index);
  }

  void operator()(const AlterTableStatement& alter) const {
    (*this)(alter.dependents);
    CheckKeepsShardKey(alter.alteration);
  }

  void operator()(const DropStatement& drop) const {
    for (const TableAlteration& referrer : drop.referrers) {
      CheckKeepsShardKey(referrer);
    }
  }

  void operator()(const Query& /*query*/) const { RefuseQuery(); }
  void operator()(const ExplainStatement& /*explain*/) const { RefuseQuery(); }
  void operator()(const DropIndexStatement& /*drop*/) const {}
  void operator()(const RenameTableStatement& /*rename*/) const {}
  void operator()(const CreateViewStatement& /*create*/) const {}
  void operator()(const TruncateStatement& /*truncate*/) const {}
  void operator()(const SchemaStatement& /*change*/) const {}
  void operator()(const SkippedStatement& /*skipped*/) const {}

 private:
  [[nodiscard]] const TableDefinition& Definition(TableId id) const {
    return record_.snapshot()->table(id).definition();
  }

  void CheckRows(const TableDefinition& table, const Query& rows) const {
    const Spread spread = SpreadOf(*rows.plan, record_);
    if (spread.is_split() && !record_.KeyOf(table)) {
      Fail(ErrorCode::kUnsupported,
           "Each shard would change its copy of \"{}\" by its own part of \"{}\". Query the "
           "cluster, and load the result instead.",
           table.name, spread.split_table);
    }
  }

  void RefuseInsertIfSplit(const TableDefinition& table) const {
    if (record_.KeyOf(table)) {
      Fail(ErrorCode::kUnsupported,
           "\"{}\" is split, and INSERT would put each row on every shard. Load the rows instead.",
           table.name);
    }
  }

  void CheckCanHold(const TableDefinition& table, const TableConstraint& constraint) const {
    if (const std::optional<std::size_t> key = record_.KeyOf(table);
        key && !HoldsAcrossShards(constraint, table.columns[*key])) {
      Fail(ErrorCode::kUnsupported,
           R"(Each shard checks only its own part of "{}", so a unique key must include "{}".)",
           table.name, table.columns[*key].name);
    }
  }

  /// Each row must still be on the shard where a load would put it.
  void CheckKeepsShardKey(const TableAlteration& alteration) const {
    const TableDefinition& wanted = alteration.wanted;
    const TableDefinition& table = Definition(wanted.id);
    const std::optional<std::size_t> old_key = record_.KeyOf(table);
    const auto key = old_key ? wanted.FindColumnById(table.columns[*old_key].id) : std::nullopt;
    if (!key || std::ranges::count(alteration.conversions, *key, &ColumnConversion::column) > 0) {
      RefuseIfKey(table, old_key);
    }
    const bool is_keyed_by_it = key && std::ranges::count(wanted.primary_key, *key) > 0 &&
                                (!wanted.sort_key.empty() || wanted.parent_key);
    if (record_.KeyOf(wanted) != key || (key && !wanted.primary_key.empty() && !is_keyed_by_it)) {
      Fail(ErrorCode::kUnsupported,
           "The change would not fit the way that \"{}\" is split among the shards. Create a new "
           "table, and load the rows into it.",
           table.name);
    }
    for (const TableConstraint& constraint : wanted.constraints) {
      CheckCanHold(wanted, constraint);
    }
  }

  void RefuseIfKey(const TableDefinition& table, std::optional<std::size_t> column) const {
    if (column && column == record_.KeyOf(table)) {
      Fail(ErrorCode::kUnsupported, R"("{}" is the shard key of "{}", so it cannot change.)",
           table.columns[*column].name, table.name);
    }
  }

  [[noreturn]] static void RefuseOwnClocks(const TableDefinition& table) {
    Fail(ErrorCode::kUnsupported,
         "Each shard would date the new version of \"{}\" by its own clock. Load it with its time "
         "key or with as_of instead.",
         table.name);
  }

  [[noreturn]] static void RefuseQuery() {
    Fail(ErrorCode::kUnsupported, "The statement returns rows. Run it as a query.");
  }

  const ShardRecord& record_;
};

void CheckNewKey(const Table& table, std::size_t key) {
  const TableDefinition& definition = table.definition();
  const ColumnDefinition& column = definition.columns[key];
  const auto refuse = [&](std::string_view reason) {
    Fail(ErrorCode::kInvalidArgument, R"("{}" cannot be split by "{}": {}.)", definition.name,
         column.name, reason);
  };
  if (definition.is_resident()) {
    refuse("it is a dimension, which every shard holds whole");
  }
  if (definition.parent_key) {
    refuse("it follows its parent, which is not split");
  }
  if (!definition.primary_key.empty() && std::ranges::count(definition.primary_key, key) == 0) {
    refuse("the shard key must be part of the primary key, so that an upsert finds its row");
  }
  for (const TableConstraint& constraint : definition.constraints) {
    if (!HoldsAcrossShards(constraint, column)) {
      refuse(fmt::format("the shard key must be part of the unique key \"{}\"", constraint.name));
    }
  }
  if (!column.type.is_integer() && column.type.id != TypeId::kText && column.type != kDateType) {
    refuse("a shard key is an integer, text or a date");
  }
  if (table.row_count() > 0) {
    refuse("it has rows that were not split. TRUNCATE it first");
  }
}

}  // namespace

void CheckRunsOnEveryShard(const Statement& statement, const ShardRecord& record) {
  if (!ReturnedSchema(statement).empty()) {
    Fail(ErrorCode::kUnsupported,
         "A write to every shard cannot have RETURNING. Query afterwards.");
  }
  std::visit(WriteChecker(record), statement);
}

std::optional<std::size_t> ChooseShardKey(const Table& table, std::string_view shard_by,
                                          const Rights& rights, const ShardRecord& record) {
  const TableDefinition& definition = table.definition();
  const std::optional<std::size_t> recorded = record.KeyOf(definition);
  if (shard_by.empty()) {
    if (!recorded && definition.primary_key.empty() && !definition.parent_key) {
      Fail(ErrorCode::kInvalidArgument,
           "\"{}\" holds facts, so its first load needs shard_by: the column to split it by.",
           definition.name);
    }
    return recorded;
  }
  const std::size_t key = ColumnNamed(rights, definition, shard_by);
  if (!recorded) {
    CheckNewKey(table, key);
  } else if (key != *recorded) {
    Fail(ErrorCode::kInvalidArgument, R"("{}" is split by "{}", not by "{}".)", definition.name,
         definition.columns[*recorded].name, definition.columns[key].name);
  }
  return key;
}

}  // namespace orrery::shard
