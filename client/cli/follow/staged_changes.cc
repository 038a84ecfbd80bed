#include "client/cli/follow/staged_changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "client/cli/import/selected_columns.h"
#include "client/cli/load/loader.h"
#include "client/cli/table_sql.h"
#include "client/sources/database/row_source.h"
#include "proto/types/copy_text.h"
#include "proto/types/qualified_name.h"

namespace orrery::cli {
namespace {

using sources::ResultColumn;

/// Has a 1 for each field that is unchanged.
constexpr const char* kUnchangedColumn = "orrery_unchanged";
/// Rows in one question to the source, and the answers that are collected for one load.
constexpr std::size_t kComputedPageRows = 1000;
constexpr std::size_t kComputedLoadBytes = std::size_t{8} << 20;

std::string OriginColumn(std::size_t position) { return fmt::format("orrery_origin_{}", position); }
std::string InputColumn(std::size_t field) { return fmt::format("orrery_input_{}", field); }

ResultColumn Renamed(ResultColumn column, std::string name) {
  column.name = std::move(name);
  return column;
}

/// `append` may add any number of rows for each change.
sources::RowStream RowsFor(
    const std::vector<NetChange>& changes,
    std::function<void(const NetChange&, std::size_t position, std::string& rows)> append) {
  return [&changes, append = std::move(append), next = std::size_t{0}](std::string& rows) mutable {
    const std::size_t size = rows.size();
    for (; next < changes.size() && rows.size() == size; ++next) {
      append(changes[next], next, rows);
    }
    return rows.size() > size;
  };
}

void AppendCopies(std::string_view row, std::int64_t count, std::string& rows) {
  for (std::int64_t i = 0; i < count; ++i) {
    rows.append(row) += '\n';
  }
}

}  // namespace

StagedChanges::StagedChanges(const WriteContext& context, const FollowedTable& table)
    : context_(context), table_(table), conflict_key_(table.target().primary_key) {
  if (table.imported().versioning() == Versioning::kHistory) {
    conflict_key_.push_back(table.target().time_key);
  }
  Names identity_names;
  for (const StreamedField& field : table.fields()) {
    if (field.in_identity && !field.target.empty()) {
      identity_.push_back(Renamed(field.source, field.target));
      identity_names.push_back(field.target);
    }
  }
  replaces_in_place_ = table.matching() == Matching::kKey &&
                       std::ranges::is_permutation(identity_names, conflict_key_);
  StageGone();
  StageFresh();
}

Names StagedChanges::Columns() const {
  Names names;
  for (const CopiedColumn& column : table_.imported().CopiedColumns()) {
    names.push_back(column.target->name);
  }
  return names;
}

Names StagedChanges::IdentitySql(const std::string& alias) const {
  Names terms;
  for (std::size_t i = 0; i < identity_.size(); ++i) {
    const std::string& name = identity_[i].name;
    if (table_.keeps_history() && name == table_.target().time_key) {
      continue;
    }
    const Type type = ColumnNamed(table_.target(), name)->type;
    // Of two rows that are equal but look different, the right one must go.
    const bool by_text =
        gone_has_null_[i] || (table_.matching() == Matching::kWholeRow &&
                              (type.has_synonyms() || type.is_float() || type.is_json() ||
                               type.is_array() || table_.imported().invalid_as_null));
    const std::string value = alias + "." + QuoteName(name);
    terms.push_back(by_text ? fmt::format("coalesce('=' || {}::text, '')", value) : value);
  }
  return terms;
}

std::string StagedChanges::MatchSql() const {
  Names terms = IdentitySql("t");
  const Names others = IdentitySql("g");
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms[i] += " = " + others[i];
  }
  return fmt::format("{}", fmt::join(terms, " AND "));
}

void StagedChanges::StageGone() {
  const auto count_of = [this](const NetChange& change) {
    return replaces_in_place_ && change.added > 0 ? 0 : change.removed;
  };
  const std::vector<NetChange>& changes = table_.buffer().changes();
  gone_has_null_.resize(identity_.size());
  for (const NetChange& change : changes) {
    gone_count_ += count_of(change);
    if (change.removed > 0 && change.identity.find(kNullField) != std::string::npos) {
      const std::vector<std::string_view> fields = FieldsOf(change.identity);
      for (std::size_t i = 0; i < fields.size(); ++i) {
        gone_has_null_[i] = gone_has_null_[i] || fields[i] == kNullField;
      }
    }
  }
  if (gone_count_ == 0) {
    return;
  }
  Names names(identity_.size());
  std::ranges::transform(identity_, names.begin(), &ResultColumn::name);
  gone_ = context_.session.CreateScratch(fmt::format(
      "SELECT {} FROM {} LIMIT 0", ForEachName(names, "{0}"), StoredRows(table_.target())));
  Load(*gone_, identity_, RowsFor(changes, [&](const NetChange& change, auto, std::string& rows) {
    AppendCopies(change.identity, count_of(change), rows);
  }));
}

void StagedChanges::StageFresh() {
  const std::vector<NetChange>& changes = table_.buffer().changes();
  const auto comes = [](const NetChange& change) { return change.added > 0; };
  const std::uint64_t partial_count = std::ranges::count_if(
      changes, [&](const NetChange& change) { return comes(change) && change.is_partial; });
  const bool is_plain = partial_count == 0 && table_.computed().empty() &&
                        !table_.keeps_history() && (conflict_key_.empty() || replaces_in_place_);
  if (is_plain || std::ranges::none_of(changes, comes)) {
    return;
  }

  // In the order of `AppendFresh`.
  std::vector<ResultColumn> columns;
  Names selected = {ForEachName(Columns(), "{0}")};
  const auto add_own = [&](const std::string& name, Type type) {
    columns.push_back({.name = name, .type = type});
    selected.push_back(fmt::format("NULL::{} AS {}", type.ToString(), name));
  };
  const std::vector<StreamedField>& fields = table_.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i].target.empty()) {
      columns.push_back(Renamed(fields[i].source, fields[i].target));
    }
    if (!fields[i].input_type_sql.empty()) {
      add_own(InputColumn(i), kTextType);
    }
  }
  for (std::size_t i = 0; i < identity_.size(); ++i) {
    columns.push_back(Renamed(identity_[i], OriginColumn(i)));
    selected.push_back(QuoteName(identity_[i].name) + " AS " + OriginColumn(i));
  }
  add_own(kUnchangedColumn, kTextType);
  add_own(kSequenceColumn, kBigIntType);
  add_own(kCommitTimeColumn, kTimestampTzType);
  add_own(kIsPastColumn, kBooleanType);

  fresh_ = context_.session.CreateScratch(fmt::format(
      "SELECT {} FROM {} LIMIT 0", fmt::join(selected, ", "), StoredRows(table_.target())));
  is_ever_unchanged_.resize(fields.size());
  Load(*fresh_, std::move(columns),
       RowsFor(changes, std::bind_front(&StagedChanges::AppendFresh, this)));
  if (partial_count > 0) {
    FillUnchanged(partial_count);
  }
  if (!table_.computed().empty()) {
    FillComputed();
  }
}

void StagedChanges::AppendFresh(const NetChange& change, std::size_t sequence, std::string& rows) {
  if (change.added == 0) {
    return;
  }
  std::string row;
  std::string unchanged;
  const std::vector<std::string_view> values = FieldsOf(change.row);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const StreamedField& field = table_.fields()[i];
    const bool is_unchanged = values[i] == kUnchangedField;
    unchanged += is_unchanged ? '1' : '0';
    is_ever_unchanged_[i] = is_ever_unchanged_[i] || is_unchanged;
    for (const std::string* use : {&field.target, &field.input_type_sql}) {
      if (!use->empty()) {
        row.append(is_unchanged ? kNullField : values[i]) += '\t';
      }
    }
  }
  if (change.is_partial) {
    row.append(change.origin) += '\t';
  } else {
    for (std::size_t i = 0; i < identity_.size(); ++i) {
      row.append(kNullField) += '\t';
    }
  }
  row += fmt::format("{}\t{}\t{}\t{}", unchanged, sequence,
                     table_.keeps_history() ? InstantText(change.commit_time, absl::UTCTimeZone())
                                            : std::string(kNullField),
                     change.is_past);
  AppendCopies(row, change.added, rows);
}

void StagedChanges::FillUnchanged(std::uint64_t partial_count) const {
  Names assignments;
  for (std::size_t i = 0; i < table_.fields().size(); ++i) {
    const StreamedField& field = table_.fields()[i];
    const auto assign = [&](const std::string& column, const char* cast) {
      assignments.push_back(
          fmt::format("{0} = CASE WHEN substr(f.{1}, {2}, 1) = '1' THEN t.{3}{4} ELSE f.{0} END",
                      column, kUnchangedColumn, i + 1, QuoteName(field.target), cast));
    };
    if (is_ever_unchanged_[i]) {
      assign(QuoteName(field.target), "");
      if (!field.input_type_sql.empty()) {
        assign(InputColumn(i), "::text");
      }
    }
  }
  Names terms;
  for (std::size_t i = 0; i < identity_.size(); ++i) {
    terms.push_back(fmt::format("t.{} = f.{}", QuoteName(identity_[i].name), OriginColumn(i)));
  }
  const std::string stored = fmt::format("{} t WHERE {}", LatestRows(), fmt::join(terms, " AND "));
  const ImportSession& session = context_.session;
  if ((!replaces_in_place_ &&
       session.Count(fmt::format("{} f, {}", SqlName(*fresh_), stored)) != partial_count) ||
      session.Execute(fmt::format("UPDATE {} f SET {} FROM {}", SqlName(*fresh_),
                                  fmt::join(assignments, ", "), stored)) != partial_count) {
    table_.GiveUp("An update left out a large value, and the copy has no one row to take it from.");
  }
}

void StagedChanges::FillComputed() const {
  const ImportSession& session = context_.session;
  // The sign tells empty text from NULL.
  std::string inputs;
  std::string typed_inputs;
  std::size_t position = 1;
  for (std::size_t i = 0; i < table_.fields().size(); ++i) {
    if (const StreamedField& field = table_.fields()[i]; !field.input_type_sql.empty()) {
      inputs += ", '=' || " + InputColumn(i);
      typed_inputs += fmt::format(", column{}::text::{} AS {}", ++position, field.input_type_sql,
                                  QuoteIdentifier(field.source.name));
    }
  }
  std::vector<ResultColumn> columns = {{.name = kSequenceColumn, .type = kBigIntType}};
  Names names;
  std::string expressions;
  for (const ComputedField& field : table_.computed()) {
    columns.push_back(field.result);
    names.push_back(field.result.name);
    expressions += ", " + field.sql;
  }
  const TableDescription results =
      session.CreateScratch(fmt::format("SELECT {}, {} FROM {} LIMIT 0", kSequenceColumn,
                                        ForEachName(names, "{0}"), SqlName(*fresh_)));

  std::string answers;
  const std::size_t count = table_.buffer().changes().size();
  for (std::size_t first = 0; first < count; first += kComputedPageRows) {
    Names tuples;
    for (Names& row : session.Rows(fmt::format(
             "SELECT DISTINCT {0}{1} FROM {2} WHERE {0} >= {3} AND {0} < {4}", kSequenceColumn,
             inputs, SqlName(*fresh_), first, first + kComputedPageRows))) {
      for (std::size_t i = 1; i < row.size(); ++i) {
        row[i] = row[i].empty() ? "NULL" : QuoteText(row[i].substr(1));
      }
      tuples.push_back(fmt::format("({})", fmt::join(row, ", ")));
    }
    if (!tuples.empty()) {
      answers += context_.slot.Read(fmt::format(
          "SELECT {0}{1} FROM (SELECT column1 AS {0}{2} FROM (VALUES {3}) v) {4}", kSequenceColumn,
          expressions, typed_inputs, fmt::join(tuples, ", "), kSourceRow));
    }
    if (answers.size() > kComputedLoadBytes || first + kComputedPageRows >= count) {
      Load(results, columns, [&](std::string& rows) {
        rows += answers;
        return !std::exchange(answers, {}).empty();
      });
    }
  }
  session.Execute(fmt::format("UPDATE {0} f SET {1} FROM {2} r WHERE r.{3} = f.{3}",
                              SqlName(*fresh_), ForEachName(names, "{0} = r.{0}"), SqlName(results),
                              kSequenceColumn));
  session.Drop(results);
}

void StagedChanges::LoadDirectly() const {
  const std::vector<NetChange>& changes = table_.buffer().changes();
  if (std::ranges::none_of(changes, [](const NetChange& change) { return change.added > 0; })) {
    return;
  }
  std::vector<ResultColumn> columns;
  for (const StreamedField& field : table_.fields()) {
    columns.push_back(Renamed(field.source, field.target));
  }
  Load(table_.target(), std::move(columns),
       RowsFor(changes, [](const NetChange& change, auto, std::string& rows) {
         AppendCopies(change.row, change.added, rows);
       }));
}

void StagedChanges::Load(const TableDescription& target, std::vector<ResultColumn> columns,
                         sources::RowStream rows) const {
  Names names(columns.size());
  std::ranges::transform(columns, names.begin(), &ResultColumn::name);
  sources::ValueOptions values = context_.values;
  values.invalid_as_null = table_.imported().invalid_as_null;
  std::shared_ptr<sources::Source> source = sources::MakeRowSource(
      "The changes of " + table_.imported().label, std::move(columns),
      [rows = std::move(rows)](auto /*row_limit*/) { return rows; }, {.values = values});
  Loader loader(context_.session.connection(), {});
  loader.Add(target, [&source] { return source; }, names, {});
  static_cast<void>(loader.Send({}, Progress::Display::kNever));
}

void StagedChanges::Drop() const {
  for (const auto* scratch : {&gone_, &fresh_}) {
    if (*scratch) {
      context_.session.Drop(**scratch);
    }
  }
}

std::string InstantText(absl::Time time, absl::TimeZone zone) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E6S%Ez", time, zone);
}

}  // namespace orrery::cli
