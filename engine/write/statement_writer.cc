#include "engine/write/statement_writer.h"

#include <optional>
#include <utility>
#include <variant>

#include <functional>
#include "engine/plan/planner.h"
#include "engine/write/hidden_keys.h"
#include "engine/write/write_scope.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

using ParameterSets = std::span<const std::vector<Value>>;

bool IsBlindInsert(const Statement& statement) {
  const auto* insert = std::get_if<InsertStatement>(&statement);
  return insert != nullptr && !insert->upsert && ScannedTables(*insert->rows.plan).empty();
}

void NoteAttachedRows(const CommitReport& report, const Rights& rights,
                      std::vector<std::string>& notices) {
  for (const TableReport& table : report.tables) {
    if (table.follows_parent && !rights.is_limited()) {
      notices.push_back(fmt::format("Also deleted {} attached row{} of \"{}\".", table.rows.deleted,
                                    table.rows.deleted == 1 ? "" : "s", table.table_name.Label()));
    }
  }
}

Query WithoutReturning(InsertStatement insert) {
  insert.rows.output.resize(insert.columns.size());
  insert.rows.schema.resize(insert.columns.size());
  return std::move(insert.rows);
}

/// Runs as many sets of parameters as can count as one statement, and takes them off the list.
WriteOutcome WriteSome(const ParsedStatement& parsed, ParameterSets& sets, Reads reads,
                       WriteScope& scope, HiddenKeys& hidden_keys, const TaskContext& task) {
  std::vector<std::string> notices;
  Rights rights;
  const auto bind_with = [&](const std::vector<Value>& parameters, BindContext context) {
    notices.clear();
    rights = context.rights;
    context.notices = &notices;
    context.parameters = parameters;
    return Bind(parsed, context);
  };
  Transaction& transaction = scope.transaction();
  Statement first = BindAndLock(std::bind_front(bind_with, std::cref(sets.front())),
                                scope.contexts(), reads, transaction);
  std::visit(
      [&](const auto& write) {
        if constexpr (requires { write.returned_count; }) {
          hidden_keys.NoteWritten(rights, *transaction.snapshot(), write.table);
        }
      },
      first);
  const std::size_t set_count = IsBlindInsert(first) ? sets.size() : 1;
  WriteOutcome outcome;
  if (set_count == 1) {
    outcome = Apply(std::move(first), transaction, task);
  } else {
    const auto& insert = std::get<InsertStatement>(first);
    const BindContext context = scope.contexts()(transaction.snapshot());
    TableWriter& writer = transaction.OpenWriter(
        insert.table, {.columns = insert.columns, .mode = WriteMode::kInsert, .zone = insert.zone});
    std::uint64_t row_count = 0;
    for (const std::vector<Value>& parameters : sets) {
      task.cancellation.Check();
      row_count +=
          WriteRows(WithoutReturning(std::get<InsertStatement>(bind_with(parameters, context))),
                    writer, task);
    }
    outcome = {.tag = "INSERT", .rows_affected = row_count};
  }
  outcome.notices.insert(outcome.notices.begin(), notices.begin(), notices.end());
  NoteAttachedRows(scope.Finish(), rights, outcome.notices);
  sets = sets.subspan(set_count);
  return outcome;
}

}  // namespace

WriteOutcome WriteStatement(const ParsedStatement& statement, ParameterSets parameter_sets,
                            OpenTransactions& transactions, Activity& activity,
                            const BindContextSource& contexts, const TaskContext& task) {
  WriteOutcome total;
  for (Reads reads = Reads::kChecked; !parameter_sets.empty();) {
    task.cancellation.Check();
    try {
      WriteScope scope(transactions, activity, WriterKind::kStatement, contexts, task);
      const std::uint64_t earlier_rows = total.rows_affected.value_or(0);
      HiddenKeys hidden_keys;
      total = hidden_keys.Run(
          [&] { return WriteSome(statement, parameter_sets, reads, scope, hidden_keys, task); });
      if (total.rows_affected) {
        *total.rows_affected += earlier_rows;
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict || !activity.session().transaction_id.empty()) {
        throw;
      }
      // With everything locked in one wait, nothing is left that could get in its way.
      reads = Reads::kLocked;
    }
  }
  return total;
}

}  // namespace orrery
