#include "client/cli/follow/reconciliation.h"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/cli/follow/change_writer.h"
#include "client/cli/follow/replayer.h"
#include "client/cli/import/import_run.h"
#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/messages.h"
#include "proto/types/qualified_name.h"

namespace orrery::cli {
namespace {

/// A table is not gone just because the command has ceased to name its schema.
bool IsInSchemasOf(const sources::CatalogShape& catalog, const sources::TableShape& table) {
  return std::ranges::any_of(catalog.tables(), [&](const auto& other) {
    return other.second.root().schema == table.root().schema;
  });
}

class Reconciliation {
 public:
  Reconciliation(const WriteContext& context, ImportCommand command, const SourceSurvey& survey,
                 const StaleCounts& failures, FollowRecord& record)
      : context_(context),
        command_(std::move(command)),
        survey_(survey),
        failures_(failures),
        record_(record),
        moment_(sources::ParseMoment(survey.moment)),
        changes_(survey.shape.Since(record.shape)) {
    if (command_.as_of.empty() || record.position) {
      command_.as_of = InstantText(moment_.clock, context.values.zone);
    }
    if (record.position) {
      command_.deletes.emplace_back("mirror");
    }
  }

  std::vector<FollowedTable> Run(std::optional<sources::Lsn> new_start) {
    const absl::Time began = absl::Now();
    const ImportSession& session = context_.session;
    session.Execute("BEGIN");
    DropGoneTables();
    RefuseFollowedTables(session, *survey_.database, survey_.chosen, command_,
                         context_.slot.name());
    if (!new_start) {
      FindFollowed();
    }
    FindStale();
    // The stream may bring values for new columns and labels. Otherwise the import comes last, so
    // that it finds the tables which it does not read in the state of those that it does.
    const bool imports_first =
        stale_.empty() && (!changes_.any || !changes_.widened.empty() || changes_.has_new_labels);
    if (imports_first) {
      Import();
    } else {
      stale_.insert(changes_.widened.begin(), changes_.widened.end());
    }
    sources::Lsn position = new_start ? *new_start : *record_.position;
    const bool moves =
        changes_.any || !stale_.empty() || std::ranges::any_of(tables_, &ImportedTable::was_read);
    if (moves) {
      position = Replay(position);
      record_.copied = survey_.moment;
    }
    if (!imports_first) {
      Import();
    }
    CopyNewParts();
    DeleteDeparted();

    NoteTargets();
    record_.shape = survey_.shape;
    SaveFollowNotes(session, context_.slot.name(), record_);
    MovePosition(session, context_.slot.name(), record_, position,
                 sources::ParseMoment(record_.copied).clock);
    session.Execute("COMMIT");

    std::vector<FollowedTable> followed;
    for (const ImportedTable& table : tables_) {
      followed.emplace_back(table, survey_.ShapeOf(table.source));
    }
    std::erase_if(tables_, [](const ImportedTable& table) { return !table.was_read; });
    ReportImport(tables_, absl::ToDoubleSeconds(absl::Now() - began));
    return followed;
  }

 private:
  void FindFollowed() {
    tables_ =
        FindCopies(context_.session.connection(), *survey_.database, survey_.chosen, command_);
    std::erase_if(tables_, [&](const ImportedTable& table) {
      const auto followed = record_.targets.find(table.source.id);
      return table.is_new || followed == record_.targets.end() ||
             !SameName(followed->second, table.target.qualified_name());
    });
  }

  /// False if the table is gone, or has taken the name of another and so gets that one's copy.
  [[nodiscard]] bool StillHasCopy(RelationId id) const {
    const auto table = std::ranges::find(survey_.chosen, id, &sources::CatalogTable::id);
    if (table == survey_.chosen.end()) {
      return survey_.shape.tables().contains(id);
    }
    const QualifiedName name{record_.targets.at(id).schema, table->name};
    return std::ranges::none_of(record_.targets, [&](const auto& other) {
      return other.first != id && SameName(other.second, name);
    });
  }

  /// A table goes as its rows would, unless it has a history or something else needs it.
  void DropGoneTables() {
    const ImportSession& session = context_.session;
    const std::vector<TableDescription> stored = session.Tables();
    std::vector<RelationId> gone;
    Names sql_names;
    for (const auto& [id, name] : record_.targets) {
      const TableDescription* copy = TableNamed(stored, name);
      const auto is_namesake = [&](const auto& table) { return SameName(table.name, copy->name); };
      if (copy != nullptr && copy->time_key.empty() && !StillHasCopy(id) &&
          IsInSchemasOf(survey_.shape, record_.shape.tables().at(id)) &&
          std::ranges::none_of(survey_.chosen, is_namesake)) {
        gone.push_back(id);
        sql_names.push_back(SqlName(*copy));
      }
    }
    const std::string sql = fmt::format("DROP TABLE {}", fmt::join(sql_names, ", "));
    if (gone.empty() || !survey_.scope.whole_schemas || session.Try(sql)) {
      return;
    }
    PrintStatement(sql);
    for (const RelationId id : gone) {
      session.Execute(ImportRecords::ForgettingSql(record_.targets.extract(id).mapped()));
    }
  }

  void FindStale() {
    for (const sources::CatalogTable& source : survey_.chosen) {
      const RelationId id = source.id;
      const auto known =
          std::ranges::find(tables_, source.id, [](const auto& table) { return table.source.id; });
      if (known == tables_.end() || command_.full || failures_.contains(id)) {
        stale_.insert(id);
      } else if (changes_.rewritten.contains(id) ||
                 (changes_.widened.contains(id) && !known->target.time_key.empty()) ||
                 (changes_.new_parts.contains(id) && !known->loose_keys.empty())) {
        stale_.insert(id);
        Say("Copying {} again, since it has changed in a way that the stream does not show.",
            known->label);
      }
    }
  }

  void Import() {
    ImportScope scope{.reads_whole = true};
    for (const sources::CatalogTable& source : survey_.chosen) {
      if (!stale_.contains(source.id)) {
        scope.current_tables.insert(source.sql_name);
      }
    }
    tables_ = ImportTables(context_.session.connection(), survey_.database, survey_.chosen,
                           command_, scope);
    for (const ImportedTable& table : tables_) {
      if (table.record.deletes == Deletes::kKeep) {
        Stop(ErrorCode::kInvalidArgument,
             fmt::format("{} keeps the rows that its source deletes, and a follower cannot. Name "
                         "the tables to follow, or give those rows up:",
                         table.label),
             {{ImportAgain(command_, {{"--deletes", table.label + "=mirror"}})}});
      }
    }
  }

  /// Applies the transactions that the survey sees. Returns where the others begin.
  sources::Lsn Replay(sources::Lsn start) {
    std::vector<FollowedTable> followed;
    std::set<RelationId> history_only;
    for (const ImportedTable& table : tables_) {
      const RelationId id = table.source.id;
      const auto old = record_.shape.tables().find(id);
      if (table.was_read || old == record_.shape.tables().end()) {
        continue;
      }
      if (!stale_.contains(id)) {
        followed.emplace_back(table, old->second);
      } else if (HasHistoryToSave(table, old->second)) {
        followed.emplace_back(table, old->second);
        history_only.insert(id);
      }
    }
    if (followed.empty()) {
      return start;
    }
    ChangeWriter writer(context_, std::move(followed));
    context_.slot.FlushLog();
    Replayer replayer(
        context_, writer,
        {start, sources::ParseMoment(record_.copied), moment_.visibility, std::move(history_only)});
    while (replayer.reached() < moment_.log_end) {
      replayer.Advance(absl::Milliseconds(100));
    }
    departed_ = writer.FinishWithoutDeleting();
    return replayer.position();
  }

  /// Only once every table is current is it known which rows are still referenced. The import has
  /// seen to the tables that it read.
  void DeleteDeparted() {
    std::vector<GoneRows> gone;
    for (const auto& [id, rows] : departed_) {
      const auto table =
          std::ranges::find(tables_, id, [](const auto& known) { return known.source.id; });
      if (table != tables_.end() && !table->was_read) {
        gone.push_back({table->target, rows.keys});
      } else {
        context_.session.Drop(rows.keys);
      }
    }
    DeleteGoneRows(context_.session, gone);
  }

  /// An import would see only the last of the changes that wait in the stream.
  [[nodiscard]] bool HasHistoryToSave(const ImportedTable& table,
                                      const sources::TableShape& old) const {
    const auto failures = failures_.find(old.id);
    const auto is_still_there = [&](const auto& part) {
      const std::set<std::string> key = part.second.IdentityIndex();
      return std::ranges::all_of(key, [&](const auto& name) { return table.FindColumn(name); });
    };
    return table.adds_versions() && (failures == failures_.end() || failures->second < 2) &&
           std::ranges::all_of(old.parts, is_still_there);
  }

  void CopyNewParts() {
    std::vector<FollowedTable> grown;
    for (const ImportedTable& table : tables_) {
      if (!table.was_read && changes_.new_parts.contains(table.source.id)) {
        grown.emplace_back(table, survey_.ShapeOf(table.source));
      }
    }
    ChangeWriter writer(context_, std::move(grown));
    for (FollowedTable& table : writer.tables()) {
      Names columns;
      for (const StreamedField& field : table.fields()) {
        columns.push_back(QuoteIdentifier(field.source.name));
      }
      for (const RelationId id : changes_.new_parts.at(table.shape().id)) {
        const std::string& name = table.shape().parts.at(id).sql_name;
        Say("Copying {}, which is a new part of {}.", name, table.imported().label);
        const sources::RowStream stream = survey_.database->Run(
            fmt::format("SELECT {} FROM ONLY {}", fmt::join(columns, ", "), name), std::nullopt);
        for (std::string rows; stream(rows); rows.clear()) {
          const std::size_t size = table.buffer().byte_count();
          for (std::size_t at = 0; at < rows.size(); at = rows.find('\n', at) + 1) {
            table.AddCopied(id, std::string_view(rows).substr(at, rows.find('\n', at) - at),
                            moment_.clock);
          }
          writer.NoteGrowth(static_cast<std::ptrdiff_t>(table.buffer().byte_count() - size));
        }
      }
    }
    writer.Finish();
  }

  void NoteTargets() {
    const auto old = std::exchange(record_.targets, {});
    std::set<std::string> followed;
    for (const ImportedTable& table : tables_) {
      record_.targets[table.source.id] = table.target.qualified_name();
      followed.insert(table.target.qualified_name().Quoted());
    }
    for (const auto& [id, name] : old) {
      if (!record_.targets.contains(id) && !followed.contains(name.Quoted())) {
        Say("Note: {} is no longer followed.", name.Label());
      }
    }
  }

  const WriteContext& context_;
  ImportCommand command_;
  const SourceSurvey& survey_;
  const StaleCounts& failures_;
  FollowRecord& record_;
  sources::Moment moment_;
  sources::ShapeChanges changes_;
  std::vector<ImportedTable> tables_;
  std::set<RelationId> stale_;
  std::map<RelationId, GoneRows> departed_;
};

}  // namespace

std::vector<FollowedTable> Reconcile(const WriteContext& context, const ImportCommand& command,
                                     const SourceSurvey& survey, const StaleCounts& stale,
                                     std::optional<sources::Lsn> new_start, FollowRecord& record) {
  return Reconciliation(context, command, survey, stale, record).Run(new_start);
}

}  // namespace orrery::cli
