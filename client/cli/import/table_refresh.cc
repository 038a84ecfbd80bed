#include "client/cli/import/table_refresh.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/cli/import/destinations.h"
#include "client/cli/import/selected_columns.h"
#include "client/cli/import/source_queries.h"
#include "client/cli/import/versions.h"
#include "client/cli/load/column_matching.h"
#include "client/cli/table_sql.h"
#include "client/sources/counted.h"
#include "client/sources/database/row_source.h"

namespace orrery::cli {
namespace {

using sources::Counted;

/// An empty condition is true.
std::string Both(const std::string& left, const std::string& right) {
  return left.empty() || right.empty() ? left + right : left + " AND " + right;
}

std::string Where(const std::string& condition) {
  return condition.empty() ? "" : " WHERE " + condition;
}

/// The rows of `stored` whose key `present` lacks, as what follows FROM.
std::string Lacking(const std::string& stored, const std::string& condition,
                    const TableDescription& present, const Names& key) {
  return fmt::format(
      "{} t WHERE {}", stored,
      Both(condition, fmt::format("NOT EXISTS (SELECT 1 FROM {} p WHERE {})", SqlName(present),
                                  ForEachName(key, "p.{0} = t.{0}", " AND "))));
}

}  // namespace

void TableRefresh::Prepare() {
  const TableDescription& target = table_.target;
  table_.report = {.table = target.qualified_name().Label()};
  Names left_out;
  for (const sources::ResultColumn& column : table_.columns) {
    if (table_.TargetOf(column.name) == nullptr) {
      left_out.push_back(column.name);
    }
  }
  if (left_out.size() == table_.columns.size()) {
    Fail(ErrorCode::kInvalidArgument, "Table \"{}\" has none of its source's columns: {}.",
         target.name, fmt::join(left_out, ", "));
  }
  if (!left_out.empty()) {
    table_.notes.push_back(
        fmt::format("{} lacks these columns of its source, so they are left out: {}.", target.name,
                    fmt::join(left_out, ", ")));
  }
  ChooseRegion();
  if (table_.is_keyed()) {
    StageVersions();
  } else if (deletes() == Deletes::kMirror) {
    replace_where_ = region_.in_orrery.empty() && !table_.is_new ? "true" : region_.in_orrery;
  } else if (const Names key = table_.RowKey(); key.empty()) {
    CompareByValues(region_);
  } else {
    CompareByKey(key);
  }
}

void TableRefresh::ChooseRegion() {
  std::optional<RangeSummaries> previous = std::exchange(table_.record.summaries, std::nullopt);
  if (table_.watermark.empty()) {
    return;
  }
  // Rows that were kept lie in ranges that have not changed since.
  const bool stops_keeping =
      table_.record.deletes == Deletes::kKeep && table_.deletes != Deletes::kKeep;
  if (previous && (command_.full || table_.is_redefined || stops_keeping ||
                   (table_.target.retention.empty() &&
                    previous->stored_rows != session_.Count(StoredRows(table_.target))))) {
    previous.reset();
  }
  Survey survey;
  session_.WhileIdle([&] { survey = SurveySource(database_, table_, previous); });
  table_.record.summaries = std::move(survey.summaries);
  source_rows_ = survey.source_rows;
  if (survey.region) {
    region_ = std::move(*survey.region);
    table_.notes.push_back(fmt::format(
        "Read {} from {} {} on{}.", table_.label, table_.watermark, previous->mark,
        survey.changed_ranges == 0 ? ""
                                   : fmt::format(", and {} of older rows that had changed",
                                                 Counted(survey.changed_ranges, "range"))));
  }
}

void TableRefresh::StageVersions() {
  if (table_.versioning() == Versioning::kDated && !table_.HasUniqueKey()) {
    session_.WhileIdle(
        [&] { table_.repeats_keys = HasRepeats(*database_, table_, table_.RowKey()); });
  }
  // Loaded as a snapshot, a back-dated change would end at the last run, and not be current.
  if (!table_.adds_versions()) {
    return;
  }
  const TableDescription staged = Stage(CopiedNames(), region_.in_source);
  FillBlankVersions(session_, table_, staged);
  table_.report.received = session_.Count(SqlName(staged));
  AddVersions(session_, table_, staged, command_.as_of);
  session_.Drop(staged);
}

void TableRefresh::CompareByKey(const Names& key) {
  const Names stored_key = table_.TargetsOf(key);
  Names source_nulls;
  for (const std::string& name : key) {
    source_nulls.push_back(database_->QuoteName(name) + " IS NULL");
  }
  const Region lacks_key{fmt::format("({})", fmt::join(source_nulls, " OR ")),
                         "(" + ForEachName(stored_key, "{0} IS NULL", " OR ") + ")"};
  if (std::ranges::any_of(key, [&](auto& name) { return table_.FindColumn(name)->nullable; })) {
    CompareByValues({Both(region_.in_source, lacks_key.in_source),
                     Both(region_.in_orrery, lacks_key.in_orrery)});
  }
  const TableDescription present =
      Stage(key, Both(region_.in_source, "NOT " + lacks_key.in_source));
  const std::string stored = SqlName(table_.target);
  if (deletes() == Deletes::kKeep) {
    table_.report.deleted = session_.Execute(
        fmt::format("DELETE FROM {} t USING {} p WHERE {}", stored, SqlName(present),
                    ForEachName(stored_key, "t.{0} = p.{0}", " AND ")));
  } else {
    gone_rows_ += session_.Count(Lacking(
        stored, Both(region_.in_orrery, "NOT " + lacks_key.in_orrery), present, stored_key));
    replace_where_ = region_.in_orrery.empty() ? "true" : region_.in_orrery;
  }
  session_.Drop(present);
}

void TableRefresh::CompareByValues(const Region& rows) {
  replace_where_ = rows.in_orrery.empty() ? "true" : rows.in_orrery;
  Names columns = CopiedNames();
  std::erase_if(columns, [&](const std::string& name) {
    return HasName(table_.blank_columns, table_.TargetOf(name)->name) && name != table_.watermark;
  });
  const TableDescription present = Stage(columns, rows.in_source);
  Names compared;
  Names restored;
  for (const ColumnDescription& column : present.columns) {
    const std::string name = QuoteName(column.name);
    compared.push_back(Comparable(name, column) + " AS " + name);
    restored.push_back(fmt::format("{0}::{1} AS {0}", name, TypeSql(column)));
  }
  const TableDescription lacking = session_.CreateScratch(fmt::format(
      "SELECT {0} FROM (SELECT {1} FROM {2}{3} EXCEPT ALL SELECT {1} FROM {4}) AS lacking",
      fmt::join(restored, ", "), fmt::join(compared, ", "), SqlName(table_.target),
      Where(rows.in_orrery), SqlName(present)));
  session_.Drop(present);
  gone_rows_ += session_.Count(SqlName(lacking));
  if (gone_rows_ > 0) {
    archived_ = lacking;
  } else {
    session_.Drop(lacking);
  }
}

void TableRefresh::AddTo(Loader& loader) {
  if (!table_.is_keyed() || !table_.adds_versions()) {
    loader.Add(table_.target, Open(CopiedNames(), region_.in_source), {}, replace_where_);
  }
}

void TableRefresh::AfterLoad(const LoadReport& report, std::vector<GoneRows>& gone) {
  const auto own = std::ranges::find(report.tables, table_.report.table, &TableLoadReport::table);
  if (own != report.tables.end()) {
    const std::uint64_t deleted_before = table_.report.deleted;
    table_.report = *own;
    table_.report.deleted += deleted_before;
  }
  table_.report.kept = 0;
  source_rows_ = source_rows_.value_or(table_.report.received);
  if (archived_) {
    session_.Execute(
        fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", SqlName(table_.target),
                    ForEachName(ColumnNamesOf(*archived_), "{0}"), SqlName(*archived_)));
    table_.report.deleted -= gone_rows_;
    session_.Drop(*archived_);
  }
  ExtendFirstVersions(session_, table_);
  if (command_.strict && table_.adds_versions()) {
    CheckReferences();
  }
  if (table_.is_keyed() && !table_.is_new && deletes() != Deletes::kKeep) {
    FindGoneKeys(gone);
  }
}

std::uint64_t TableRefresh::CountStoredRows() const {
  const TableDescription& target = table_.target;
  return session_.Count(StoredRows(target) +
                        (table_.adds_versions() ? " WHERE valid_to = 'infinity'" : ""));
}

void TableRefresh::FindGoneKeys(std::vector<GoneRows>& gone) {
  const TableDescription& target = table_.target;
  // Every row of the source is stored by now, unless it has outlived the table's retention.
  if (target.retention.empty() && CountStoredRows() <= *source_rows_) {
    return;
  }
  // A version's time may not be the source's, and rows that were spared may lie anywhere.
  const Region region =
      target.time_key.empty() && table_.record.referenced_rows == 0 ? region_ : Region();
  const Names key = table_.RowKey();
  const TableDescription present = Stage(key, region.in_source);
  const std::string stored = StoredRows(target);
  const std::string primary_key = ForEachName(target.primary_key, "{0}");
  if (table_.versioning() == Versioning::kHistory) {
    gone_rows_ = session_.Execute(
        fmt::format("DELETE FROM {} AND EXISTS (SELECT 1 FROM {} k WHERE {})",
                    Lacking(stored, "", present, table_.TargetsOf(key)), SqlName(present),
                    ForEachName(target.primary_key, "k.{0} = t.{0}", " AND ")));
    table_.report.deleted += gone_rows_;
  }
  gone.push_back({target, session_.CreateScratch(fmt::format(
                              "SELECT DISTINCT {} FROM {}", primary_key,
                              Lacking(stored, region.in_orrery, present, target.primary_key)))});
  session_.Drop(present);
  gone_rows_ += session_.Count(SqlName(gone.back().keys));
}

void TableRefresh::CheckReferences() const {
  const std::vector<TableDescription> stored = session_.Tables();
  for (const ForeignKeyDescription& key : table_.target.foreign_keys) {
    const TableDescription& referenced = *TableNamed(stored, key.target());
    const std::uint64_t unknown = session_.Count(
        fmt::format("(SELECT {0} FROM {1} WHERE {2} EXCEPT SELECT {3} FROM {4}) AS unknown",
                    ForEachName(key.columns, "{0}"), SqlName(table_.target),
                    ForEachName(key.columns, "{0} IS NOT NULL", " AND "),
                    ForEachName(referenced.primary_key, "{0}"), StoredRows(referenced)));
    if (unknown > 0) {
      Fail(ErrorCode::kConstraint, "{} has {} in {} that {} lacks, which --strict refuses.",
           table_.label, Counted(unknown, "key"), fmt::join(key.columns, ", "), referenced.name);
    }
  }
}

void TableRefresh::Finish(const std::vector<GoneRows>& gone) {
  TableLoadReport& report = table_.report;
  ImportRecord& record = table_.record;
  record.referenced_rows = 0;
  for (const GoneRows& rows : gone) {
    if (rows.table.qualified_name() == table_.target.qualified_name()) {
      report.deleted += rows.deleted;
      report.kept = record.referenced_rows = rows.referenced;
    }
  }
  if (report.kept > 0) {
    table_.notes.push_back(
        fmt::format("{} keeps {} that the source no longer has, as stored rows reference them.",
                    table_.label, Counted(report.kept, "row")));
  }
  if (deletes() == Deletes::kKeep) {
    const std::uint64_t stored = CountStoredRows();
    report.kept = stored - std::min(stored, *source_rows_);
    if (report.kept > 0) {
      table_.notes.push_back(
          fmt::format("{} keeps {} that the source no longer has, as --deletes keep asks.",
                      table_.label, Counted(report.kept, "row")));
    }
  }
  if (record.summaries) {
    record.summaries->stored_rows = session_.Count(StoredRows(table_.target));
  }
}

Names TableRefresh::CopiedNames() const {
  Names names;
  for (const CopiedColumn& column : table_.CopiedColumns()) {
    names.push_back(column.source->name);
  }
  return names;
}

SourceOpener TableRefresh::Open(const Names& columns, const std::string& condition) const {
  Names selected;
  for (const std::string& name : columns) {
    selected.push_back(SelectedColumn(*database_, table_, name));
  }
  std::shared_ptr<sources::Source> source = sources::MakeQuerySource(
      SourceName(*database_, table_.source), database_,
      {.values = {.round = command_.round,
                  .invalid_as_null = table_.invalid_as_null,
                  .zone = session_.connection().zone()},
       .query = fmt::format("SELECT {} FROM {} {}{}", fmt::join(selected, ", "),
                            table_.source.sql_name, kSourceRow, Where(condition))});
  return [source = std::move(source)] { return source; };
}

TableDescription TableRefresh::Stage(const Names& columns, const std::string& condition) const {
  TableDescription scratch = session_.CreateScratch(
      fmt::format("SELECT {} FROM {} WITH NO DATA", ForEachName(table_.TargetsOf(columns), "{0}"),
                  SqlName(table_.target)));
  Loader loader(session_.connection(), {});
  loader.Add(scratch, Open(columns, condition), {}, {});
  static_cast<void>(loader.Send());
  return scratch;
}

}  // namespace orrery::cli
