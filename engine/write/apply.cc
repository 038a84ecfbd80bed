#include "engine/write/apply.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <variant>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/bind/policy_guard.h"
#include "engine/plan/planner.h"
#include "engine/plan/rollups/rollup_planning.h"
#include "engine/system/virtual_tables.h"
#include "engine/write/first_claims.h"
#include "engine/write/materialized_views.h"
#include "engine/write/merge_writer.h"
#include "engine/write/returned_rows.h"
#include "proto/types/batch_sizes.h"
#include "proto/types/error.h"
#include "storage/catalog/definition_edits.h"

namespace orrery {
namespace {

/// `bound_to` is as in `RunningQuery`.
template <typename Consumer>
std::uint64_t ForEachBatch(Query rows, const TaskContext& task, const Consumer& consume,
                           const Snapshot* bound_to = nullptr) {
  std::ranges::for_each(ScannedTables(*rows.plan), &Table::DistrustBlocks);
  RunningQuery query(std::move(rows), task, bound_to);
  std::uint64_t row_count = 0;
  while (std::optional<Batch> batch = query.Next()) {
    CheckRowSizes(*batch);
    row_count += batch->row_count;
    consume(*batch);
  }
  return row_count;
}

std::vector<std::size_t> VisibleColumns(const TableDefinition& table) {
  std::vector<std::size_t> columns(table.visible_column_count());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

bool MayBreakPolicies(const Statement& statement) {
  const auto* change = std::get_if<SchemaStatement>(&statement);
  return std::holds_alternative<DropStatement>(statement) ||
         std::holds_alternative<AlterTableStatement>(statement) ||
         std::holds_alternative<CreateViewStatement>(statement) ||
         (change != nullptr && std::holds_alternative<std::vector<SetEnum>>(change->change));
}

class Applier {
 public:
  Applier(Transaction& transaction, const TaskContext& task, ReturnedRows* returned)
      : transaction_(transaction), task_(task), returned_(returned) {}

  WriteOutcome operator()(CreateTableStatement& statement) {
    const std::shared_ptr<const Snapshot> bound_to = transaction_.snapshot();
    std::vector<std::size_t> columns = VisibleColumns(statement.definition);
    const TableId table = transaction_.CreateTable(std::move(statement.definition));
    WriteOutcome outcome{"CREATE TABLE"};
    if (statement.rows) {
      TableWriter& writer =
          transaction_.OpenWriter(table, {std::move(columns), WriteMode::kInsert});
      outcome.rows_affected = WriteRows(std::move(*statement.rows), writer, task_, bound_to.get());
    }
    return outcome;
  }

  WriteOutcome operator()(DropStatement& statement) {
    for (const QualifiedName& view : statement.views) {
      transaction_.DropView(view);
    }
    for (const TableAlteration& referrer : statement.referrers) {
      transaction_.AlterTable(referrer);
    }
    transaction_.DropTables(statement.tables);
    for (const std::string& schema : statement.schemas) {
      transaction_.DropSchema(schema);
    }
    if (!statement.schemas.empty()) {
      return {"DROP SCHEMA"};
    }
    if (statement.says_materialized) {
      return {"DROP MATERIALIZED VIEW"};
    }
    return {statement.tables.empty() ? "DROP VIEW" : "DROP TABLE"};
  }

  WriteOutcome operator()(AlterTableStatement& statement) {
    (*this)(statement.dependents);
    transaction_.AlterTable(statement.alteration);
    const std::shared_ptr<const Snapshot> altered = transaction_.snapshot();
    for (const std::uint64_t view : statement.views_to_check) {
      CheckViewSurvives(*altered->ViewWithId(view), ContextOfDefinitions(*altered));
    }
    return {"ALTER TABLE"};
  }

  WriteOutcome operator()(RenameTableStatement& statement) {
    transaction_.RenameTable(statement.table, std::move(statement.new_name));
    return {"ALTER TABLE"};
  }

  WriteOutcome operator()(CreateViewStatement& statement) {
    const ViewDefinition& view = statement.definition;
    transaction_.DefineView(view);
    if (view.is_materialized && view.id == 0) {
      const std::shared_ptr<const Snapshot> defined = transaction_.snapshot();
      static_cast<void>(RollupOfView(*defined->FindView(view.qualified_name()), *defined));
    }
    return {std::move(statement.command)};
  }

  WriteOutcome operator()(SchemaStatement& statement) {
    if (auto* create = std::get_if<CreateSchema>(&statement.change)) {
      transaction_.CreateSchema(std::move(create->name));
    } else if (const auto* rename = std::get_if<RenameSchema>(&statement.change)) {
      transaction_.RenameSchema(rename->name, rename->new_name);
    } else if (const auto* move = std::get_if<MoveToSchema>(&statement.change)) {
      transaction_.MoveToSchema(move->member, move->schema);
    } else if (const auto* enums = std::get_if<std::vector<SetEnum>>(&statement.change)) {
      for (const SetEnum& change : *enums) {
        transaction_.DefineEnum(change);
      }
    } else if (const auto* accesses = std::get_if<std::vector<SetAccess>>(&statement.change)) {
      for (const SetAccess& change : *accesses) {
        transaction_.DefineAccess(change);
      }
    } else if (const auto* refresh = std::get_if<RefreshView>(&statement.change)) {
      const std::shared_ptr<const Snapshot> snapshot = transaction_.snapshot();
      static_cast<void>(RollupOfView(*snapshot->ViewWithId(refresh->view), *snapshot));
      task_.rollups->store().Refresh(refresh->view, task_.cancellation);
    } else {
      auto& comment = std::get<SetComment>(statement.change);
      transaction_.SetComment(comment.target, std::move(comment.text));
    }
    return {std::move(statement.command)};
  }

  WriteOutcome operator()(CreateIndexStatement& statement) {
    TableAlteration alteration{.wanted = DeclaredForm(Definition(statement.table)),
                               .constraints_to_check = {statement.index.name}};
    alteration.wanted.constraints.push_back(std::move(statement.index));
    transaction_.AlterTable(alteration);
    return {"CREATE INDEX"};
  }

  WriteOutcome operator()(DropIndexStatement& statement) {
    for (const auto& [table, name] : statement.indexes) {
      TableDefinition wanted = DeclaredForm(Definition(table));
      std::erase_if(wanted.constraints,
                    [&](const TableConstraint& index) { return index.name == name; });
      transaction_.AlterTable({std::move(wanted)});
    }
    return {"DROP INDEX"};
  }

  WriteOutcome operator()(TruncateStatement& statement) {
    for (const TableId table : statement.tables) {
      transaction_.Truncate(table);
    }
    return {"TRUNCATE TABLE"};
  }

  WriteOutcome operator()(InsertStatement& statement) {
    const std::shared_ptr<const Snapshot> bound_to = transaction_.snapshot();
    TableWriter& writer = transaction_.OpenWriter(
        statement.table, {.columns = std::move(statement.columns),
                          .mode = statement.upsert ? WriteMode::kUpsert : WriteMode::kInsert,
                          .zone = statement.zone});
    FirstClaims claims(statement.contested_key_sizes, statement.rows.schema, task_.memory);
    std::uint64_t row_count = 0;
    const auto write = [&](Batch& batch) {
      claims.Filter(batch);
      KeepReturned(batch);
      writer.Write(batch);
      row_count += batch.row_count;
    };
    ForEachBatch(std::move(statement.rows), task_, write, bound_to.get());
    return {.tag = "INSERT", .rows_affected = row_count};
  }

  WriteOutcome operator()(UpdateStatement& statement) {
    const TableDefinition& table = Definition(statement.table);
    const bool adds_versions = statement.adds_versions;
    TableWriter& writer = transaction_.OpenWriter(
        table.id, {.columns = VisibleColumns(table),
                   .mode = adds_versions ? WriteMode::kUpsert : WriteMode::kInsert,
                   .corrects_versions = !adds_versions});
    const auto replace = [&](Batch& batch) {
      KeepReturned(batch);
      if (!adds_versions) {
        transaction_.DeleteRows(table.id, batch.columns.front().values<std::int64_t>(),
                                DeleteCause::kUpdate);
      }
      batch.columns.erase(batch.columns.begin());
      writer.Write(batch);
    };
    return {.tag = "UPDATE",
            .rows_affected = ForEachBatch(std::move(statement.rows), task_, replace)};
  }

  WriteOutcome operator()(DeleteStatement& statement) {
    return {.tag = "DELETE", .rows_affected = Delete(statement, DeleteCause::kDelete)};
  }

  std::uint64_t Delete(DeleteStatement& statement, DeleteCause cause) {
    cause = statement.single_versions ? DeleteCause::kDeleteVersion : cause;
    return ForEachBatch(std::move(statement.rows), task_, [&](Batch& batch) {
      KeepReturned(batch);
      transaction_.DeleteRows(statement.table, batch.columns.front().values<std::int64_t>(), cause);
    });
  }

  WriteOutcome operator()(MergeStatement& statement) {
    MergeWriter writer(statement, transaction_, task_.memory);
    const auto write = [&](Batch& batch) {
      KeepReturned(batch);
      writer.Write(batch);
    };
    return {.tag = statement.command,
            .rows_affected = ForEachBatch(std::move(statement.rows), task_, write)};
  }

  WriteOutcome operator()(SkippedStatement& statement) {
    WriteOutcome outcome{std::move(statement.command)};
    if (!statement.reason.empty()) {
      outcome.notices.push_back(std::move(statement.reason));
    }
    return outcome;
  }

  WriteOutcome operator()(Query& /*query*/) { return RefuseQuery(); }
  WriteOutcome operator()(ExplainStatement& /*explain*/) { return RefuseQuery(); }

 private:
  static WriteOutcome RefuseQuery() {
    Fail(ErrorCode::kInternal, "Internal error: a query was run as a statement that writes.");
  }

  void KeepReturned(Batch& batch) {
    if (returned_ != nullptr) {
      returned_->TakeFrom(batch);
    }
  }

  [[nodiscard]] const TableDefinition& Definition(TableId table) const {
    return transaction_.snapshot()->table(table).definition();
  }

  Transaction& transaction_;
  const TaskContext& task_;
  ReturnedRows* returned_;
};

}  // namespace

WriteOutcome Apply(Statement statement, Transaction& transaction, const TaskContext& task) {
  std::shared_ptr<ReturnedRows> returned;
  if (Schema schema = ReturnedSchema(statement); !schema.empty()) {
    returned = std::make_shared<ReturnedRows>(std::move(schema), *task.spill);
  }
  std::optional<PolicyGuard> guard;
  if (MayBreakPolicies(statement)) {
    guard.emplace(ContextOfDefinitions(*transaction.snapshot()));
  }
  WriteOutcome outcome = std::visit(Applier(transaction, task, returned.get()), statement);
  if (guard) {
    guard->Check(ContextOfDefinitions(*transaction.snapshot()));
  }
  outcome.returned = std::move(returned);
  return outcome;
}

std::uint64_t DeleteRows(DeleteStatement statement, DeleteCause cause, Transaction& transaction,
                         const TaskContext& task) {
  return Applier(transaction, task, nullptr).Delete(statement, cause);
}

std::uint64_t WriteRows(Query rows, TableWriter& writer, const TaskContext& task,
                        const Snapshot* bound_to) {
  return ForEachBatch(
      std::move(rows), task, [&](const Batch& batch) { writer.Write(batch); }, bound_to);
}

}  // namespace orrery
