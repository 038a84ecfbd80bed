#include "client/cli/import/fact_times.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>

#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"
#include "client/sources/counted.h"

namespace orrery::cli {
namespace {

/// Its own times, and then those of the tables without versions that it references.
std::vector<FactTime> TimesOf(const TableDescription& table,
                              const std::vector<TableDescription>& stored) {
  std::vector<FactTime> times;
  const auto add = [&](const TableDescription& holder, const ForeignKeyDescription* through) {
    for (const ColumnDescription& column : holder.columns) {
      if (column.type.is_time()) {
        times.push_back({(through != nullptr ? through->columns.front() + "." : "") + column.name,
                         &holder, column.name, through});
      }
    }
  };
  add(table, nullptr);
  for (const ForeignKeyDescription& key : table.foreign_keys) {
    const TableDescription* header = TableNamed(stored, key.target());
    if (header != nullptr && header->time_key.empty() &&
        !SameName(key.target(), table.qualified_name())) {
      add(*header, &key);
    }
  }
  return times;
}

bool IsNamedForUpdates(const FactTime& time) {
  const std::string name = absl::AsciiStrToLower(time.column);
  return std::ranges::any_of(std::vector{"updat", "modif", "chang"},
                             [&](const char* word) { return absl::StrContains(name, word); });
}

/// Whether a table's only time can be nothing but that of its events.
bool IsObvious(const ImportedTable& table, const TableDescription& wanted, const FactTime& time) {
  if (IsNamedForUpdates(time)) {
    return false;
  }
  if (time.through == nullptr) {
    return wanted.kind != RelationKind::kDimension;
  }
  const Names& own_key = table.keys.primary_key;
  return time.table->kind == RelationKind::kComposite ||
         (own_key.size() > 1 && SameName(own_key.front(), time.through->columns.front()));
}

[[noreturn]] void AskForTime(const ImportCommand& command, const ImportedTable& table,
                             const std::vector<FactTime>& times, const std::string& why) {
  std::vector<Remedy> remedies;
  const auto is_earlier_answer = [&](const Argument& given) {
    const std::string answer = table.source.name + "." + table.fact_time;
    return given.flag == "--fact-time" &&
           (SameName(*given.value, answer) ||
            SameName(*given.value, table.source.schema + "." + answer));
  };
  const auto offer = [&](const std::string& path) {
    remedies.push_back(
        {ImportAgain(command, {{"--fact-time", table.label + "." + path}}, is_earlier_answer)});
  };
  // The likelier ones come first.
  for (const bool is_doubtful : {false, true}) {
    for (const FactTime& time : times) {
      const sources::ResultColumn* own =
          time.through == nullptr ? table.FindColumn(time.column) : nullptr;
      const bool may_be_null = time.through == nullptr ? own != nullptr && own->nullable
                                                       : !HasName(table.required_paths, time.path);
      if (is_doubtful == (IsNamedForUpdates(time) || may_be_null)) {
        offer(time.path);
      }
    }
  }
  offer(kNoFactTime);
  Stop(ErrorCode::kInvalidArgument,
       why + " Name their time with --fact-time, or none for the current versions:",
       std::move(remedies));
}

/// Empty for the current version.
std::string ChooseTime(const ImportCommand& command, const std::vector<TableDescription>& stored,
                       ImportedTable& table, const TableDescription& wanted,
                       const std::string& dimension) {
  const std::vector<FactTime> times = TimesOf(wanted, stored);
  if (!table.fact_time.empty()) {
    const std::optional<FactTime> named = FindFactTime(wanted, table.fact_time, stored);
    if (!named && !SameName(table.fact_time, kNoFactTime)) {
      Names paths(times.size());
      std::ranges::transform(times, paths.begin(), &FactTime::path);
      paths.push_back(kNoFactTime);
      Fail(ErrorCode::kInvalidArgument, "--fact-time cannot be {}.{}. For {} it can be: {}.",
           table.label, table.fact_time, table.label, fmt::join(paths, ", "));
    }
    return named ? named->path : "";
  }
  for (const ForeignKeyDescription& key : wanted.foreign_keys) {
    if (!key.time_column.empty()) {
      return key.time_column;
    }
  }
  // A version's own time says when it began, and not when anything was seen.
  if (times.empty() || !wanted.time_key.empty()) {
    table.notes.push_back(fmt::format("{} has no time of events, so it joins the current {}.",
                                      table.label, dimension));
    return "";
  }
  if (times.size() > 1 || !IsObvious(table, wanted, times.front())) {
    AskForTime(command, table, times,
               fmt::format("It is not obvious at which time the rows of {} should see {}.",
                           table.label, dimension));
  }
  table.infers_time = true;
  return times.front().path;
}

}  // namespace

std::optional<FactTime> FindFactTime(const TableDescription& table, const std::string& path,
                                     const std::vector<TableDescription>& stored) {
  if (!path.empty()) {
    for (FactTime& time : TimesOf(table, stored)) {
      if (SameName(time.path, path)) {
        return std::move(time);
      }
    }
  }
  return std::nullopt;
}

void DateReferences(const ImportCommand& command, const std::vector<TableDescription>& stored,
                    const std::vector<std::size_t>& keys, ImportedTable& table,
                    TableDescription& wanted) {
  for (const std::size_t position : keys) {
    ForeignKeyDescription& key = wanted.foreign_keys[position];
    const bool is_to_itself = SameName(key.target(), wanted.qualified_name());
    const std::string& time_key =
        is_to_itself ? wanted.time_key : TableNamed(stored, key.target())->time_key;
    if (time_key.empty() || !key.time_column.empty()) {
      continue;
    }
    key.time_column = ChooseTime(command, stored, table, wanted, key.referenced_table);
    if (!key.time_column.empty()) {
      key.referenced_columns.push_back(time_key);
    }
  }
}

void CheckFactTimes(const ImportSession& session, const ImportCommand& command,
                    const std::vector<TableDescription>& stored, ImportedTable& table) {
  const TableDescription& target = table.target;
  if (!table.fact_time.empty()) {
    table.infers_time = false;
    if (std::ranges::none_of(target.foreign_keys, [&](const ForeignKeyDescription& key) {
          return !TableNamed(stored, key.target())->time_key.empty();
        })) {
      Fail(ErrorCode::kInvalidArgument,
           "--fact-time names {}, which references no table that has a --time-key.", table.label);
    }
  }
  for (const ForeignKeyDescription& key : target.foreign_keys) {
    const std::optional<FactTime> time = FindFactTime(target, key.time_column, stored);
    if (!time || !table.was_read) {
      continue;
    }
    const std::uint64_t undated = session.Count(
        fmt::format("{} f WHERE {} AND f.{}{} IS NULL", SqlName(target),
                    ForEachName(key.columns, "f.{0} IS NOT NULL", " AND "),
                    time->through != nullptr ? QuoteName(time->through->columns.front()) + "." : "",
                    QuoteName(time->column)));
    if (undated == 0) {
      continue;
    }
    const std::string why =
        fmt::format("{} is NULL in {} of {}, which therefore match no version of {}.", time->path,
                    sources::Counted(undated, "row"), table.label, key.referenced_table);
    if (table.infers_time || command.strict) {
      std::vector<FactTime> others = TimesOf(target, stored);
      std::erase_if(others, [&](const FactTime& other) { return other.path == time->path; });
      AskForTime(command, table, others, why);
    }
    table.notes.push_back(why + " --fact-time names another time.");
  }
}

}  // namespace orrery::cli
