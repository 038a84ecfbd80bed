#include "engine/write/merge_writer.h"

#include <fmt/format.h>

#include <numeric>
#include <string>
#include <vector>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

constexpr std::size_t kActionOutput = 0;
constexpr std::size_t kRowIdOutput = 1;
constexpr std::size_t kFirstKeyOutput = 2;

}  // namespace

MergeWriter::MergeWriter(const MergeStatement& statement, Transaction& transaction,
                         MemoryBudget& memory)
    : statement_(statement),
      transaction_(transaction),
      table_(transaction.snapshot()->table(statement.table).definition()),
      adds_versions_(table_.time_key && !statement.single_versions),
      reservation_(memory, "MERGE") {
  for (const RowAction action : statement.actions) {
    WriteOptions options{.mode = WriteMode::kInsert};
    options.columns.resize(table_.visible_column_count());
    std::iota(options.columns.begin(), options.columns.end(), 0);
    if (action == RowAction::kInsertUndated) {
      std::erase(options.columns, *table_.time_key);
      options.zone = statement.zone;
    } else if (action == RowAction::kUpdate) {
      options.mode = adds_versions_ ? WriteMode::kUpsert : WriteMode::kInsert;
      options.corrects_versions = table_.time_key && !adds_versions_;
    }
    if (action != RowAction::kDelete) {
      writers_[action] = &transaction.OpenWriter(table_.id, std::move(options));
    }
  }
}

void MergeWriter::Write(const Batch& rows) {
  std::map<RowAction, std::vector<std::uint32_t>> by_action;
  const auto actions = rows.columns[kActionOutput].values<std::int64_t>();
  for (std::uint32_t row = 0; row < rows.row_count; ++row) {
    by_action[static_cast<RowAction>(actions[row])].push_back(row);
  }
  for (const auto& [action, chosen] : by_action) {
    Batch some = by_action.size() == 1 ? rows : rows.Take(chosen);
    const auto ids = some.columns[kRowIdOutput].values<std::int64_t>();
    if (action == RowAction::kDelete) {
      NoteChanged(some);
      transaction_.DeleteRows(
          table_.id, ids,
          statement_.single_versions ? DeleteCause::kDeleteVersion : DeleteCause::kDelete);
      continue;
    }
    if (action == RowAction::kUpdate) {
      NoteChanged(some);
      if (!adds_versions_) {
        transaction_.DeleteRows(table_.id, ids, DeleteCause::kUpdate);
      }
    }
    std::vector<Column>& columns = some.columns;
    columns.erase(columns.begin(), columns.begin() + kFirstKeyOutput + table_.primary_key.size());
    if (action == RowAction::kInsertUndated) {
      columns.erase(columns.begin() + *table_.time_key);
    }
    writers_.at(action)->Write(some);
  }
}

void MergeWriter::NoteChanged(const Batch& rows) {
  const auto ids = rows.columns[kRowIdOutput].values<std::int64_t>();
  auto block = changed_rows_.end();
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const std::int64_t number = ids[row] >> RowPlace::kBlockShift;
    if (block == changed_rows_.end() || block->first != number) {
      const auto [found, is_new] = changed_rows_.try_emplace(number);
      if (is_new) {
        reservation_.Grow(sizeof(BlockBits));
      }
      block = found;
    }
    BlockBits::reference is_changed = block->second[RowPlace::Of(ids[row]).row];
    if (is_changed) {
      FailOnSecondChange(rows, row);
    }
    is_changed = true;
  }
}

void MergeWriter::FailOnSecondChange(const Batch& rows, std::size_t row) const {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const std::size_t column : table_.primary_key) {
    values.push_back(
        ValueText(rows.columns[kFirstKeyOutput + names.size()].ValueAt(row), statement_.zone));
    names.push_back(table_.columns[column].name);
  }
  Fail(sqlstate::kRowChangedTwice,
       "{} would change {} of table \"{}\" twice. Let at most one source row match it.",
       statement_.command,
       names.empty()
           ? "a row"
           : fmt::format("the row with ({})=({})", fmt::join(names, ", "), fmt::join(values, ", ")),
       table_.name);
}

}  // namespace orrery
