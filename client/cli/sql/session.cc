#include "client/cli/sql/session.h"

#include <absl/strings/str_split.h>
#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "client/cli/output/result_writer.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/display_text.h"
#include "client/cli/terminal/messages.h"
#include "proto/types/calendar.h"
#include "proto/types/utf8.h"

namespace orrery::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kHelp =
    R"(End a statement with a semicolon. Tab completes names, and Ctrl-C cancels.
  \d               list the tables
  \d TABLE         show a table's definition
  \dn              list the schemas
  \format NAME     table, csv, json, jsonl, markdown, spreadsheet or chart
  \timing [on|off] print each statement's time
  \?               show this help
  \q               quit
)";

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n;";
  text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

std::string_view KindName(const TableDescription& table) {
  switch (table.kind) {
    case RelationKind::kDimension:
      return "dimension";
    case RelationKind::kVersionedDimension:
      return "versioned dimension";
    case RelationKind::kComposite:
      return "composite";
    case RelationKind::kAttached:
      return "attached";
    case RelationKind::kView:
      break;
  }
  return table.is_materialized ? "materialized view" : "view";
}

std::string Listing(const Schema& schema, const Batch& rows, Format format) {
  const auto writer = MakeResultWriter({format, schema});
  std::string text;
  writer->Add(rows, text);
  writer->Finish(text);
  return text;
}

std::string SchemaList(const std::vector<SchemaDescription>& schemas, Format format) {
  Batch rows{schemas.size(), {Column(kTextType), Column(kTextType)}};
  for (const SchemaDescription& schema : schemas) {
    rows.columns[0].Append<std::string_view>(schema.name);
    rows.columns[1].Append<std::string_view>(schema.comment);
  }
  return Listing({{"name", kTextType}, {"comment", kTextType}}, rows, format);
}

/// A description has 0 for a count that the caller may not learn.
std::set<std::pair<std::string, std::string>> UncountedTables(
    const Connection& connection, const std::vector<TableDescription>& listed) {
  if (std::ranges::none_of(listed, [](const TableDescription& table) {
        return table.kind != RelationKind::kView && table.row_count == 0;
      })) {
    return {};
  }
  const Batch rows = connection.client()
                         .Execute(
                             "SELECT table_schema, table_name FROM system.tables "
                             "WHERE row_count IS NULL",
                             connection.query_options())
                         .ReadAll();
  std::set<std::pair<std::string, std::string>> tables;
  for (std::size_t row = 0; row < rows.row_count; ++row) {
    tables.emplace(rows.columns[0].values<std::string_view>()[row],
                   rows.columns[1].values<std::string_view>()[row]);
  }
  return tables;
}

std::string TableList(const Connection& connection, Format format) {
  const std::vector<TableDescription> tables =
      connection.client().ListTables(connection.call_options());
  const auto uncounted = UncountedTables(connection, tables);
  Batch rows{tables.size(), {Column(kTextType), Column(kTextType), Column(kBigIntType)}};
  for (const TableDescription& table : tables) {
    rows.columns[0].AppendValue(
        Value::Text(table.is_visible ? table.name : table.schema + "." + table.name));
    rows.columns[1].Append(KindName(table));
    rows.columns[2].AppendValue(table.kind == RelationKind::kView ||
                                        uncounted.contains({table.schema, table.name})
                                    ? Value::Null(kBigIntType)
                                    : Value::BigInt(static_cast<std::int64_t>(table.row_count)));
  }
  return Listing({{"name", kTextType}, {"kind", kTextType}, {"rows", kBigIntType}}, rows, format);
}

/// Shows the line that holds `position`, or the part of a long line around it, above a caret.
void PointAt(std::string_view sql, std::size_t position, std::size_t line) {
  constexpr std::size_t kContextBytes = 60;
  std::string_view before = sql.substr(0, position);
  before.remove_prefix(before.rfind('\n') + 1);
  std::string lead = fmt::format("LINE {}: ", line);
  if (before.size() > kContextBytes) {
    before = {std::find_if(before.end() - kContextBytes, before.end(), StartsCharacter),
              before.end()};
    lead += "...";
  }
  lead += before;
  const std::string_view rest =
      sql.substr(position, sql.find_first_of("\r\n", position) - position);
  const std::string_view after = FirstCharacters(rest, kContextBytes);
  std::ranges::replace(lead, '\t', ' ');
  Say("{}{}{}", lead, after, after.size() < rest.size() ? "..." : "");
  Say("{:>{}}", "^", DisplayWidth(Printable(lead)) + 1);
}

}  // namespace

Session::Session(const Connection& connection, const SqlCommand& command, std::string script_name,
                 Paging paging, std::FILE* results)
    : connection_(connection),
      options_(connection.query_options()),
      script_name_(std::move(script_name)),
      paging_(paging),
      results_(results),
      format_(command.format.value_or(Format::kTable)),
      timing_(command.timing) {
  for (const std::string& parameter : command.parameters) {
    options_.parameters.push_back(Value::Text(parameter));
  }
}

std::vector<std::string> Session::BackslashCommands() {
  return {"\\d", "\\dn", "\\format", "\\timing", "\\?", "\\q"};
}

bool Session::RunLine(std::string_view line, const std::stop_token& stop) {
  const bool is_command = !pending() && Trim(line).starts_with('\\');
  splitter_.AddLine(is_command ? "" : line);
  if (is_command) {
    Discard();
    return RunStatement({std::string(Trim(line)), splitter_.line() - 1}, stop);
  }
  while (const std::optional<Statement> statement = splitter_.Next()) {
    if (!RunStatement(*statement, stop)) {
      Discard();
      return false;
    }
  }
  return true;
}

bool Session::Finish() {
  const std::optional<Statement> statement = splitter_.TakeRest();
  return !statement || RunStatement(*statement, {});
}

void Session::Discard() {
  while (splitter_.Next()) {
  }
  splitter_.TakeRest();
}

bool Session::RunStatement(const Statement& statement, const std::stop_token& stop) {
  try {
    if (statement.sql.starts_with('\\')) {
      RunBackslashCommand(statement.sql);
    } else {
      Execute(statement.sql, stop);
    }
    return true;
  } catch (const Error& error) {
    Report(error, statement);
    return false;
  }
}

void Session::Execute(const std::string& sql, const std::stop_token& stop) {
  options_.call.stop = stop;
  const Clock::time_point sent = Clock::now();
  ResultStream result = connection_.client().Execute(sql, options_);
  Clock::time_point received = Clock::now();
  if (result.returns_rows()) {
    if (std::exchange(has_result_, true) && format_ == Format::kParquet) {
      Fail(ErrorCode::kInvalidArgument,
           "A Parquet file holds one result, and this is the second. Export each by itself.");
    }
    const absl::TimeZone zone =
        result.time_zone().empty() ? connection_.zone() : TimeZoneNamed(result.time_zone());
    const auto writer = MakeResultWriter({format_, result.schema(), zone});
    Output output(paging_, results_);
    std::string text;
    // Reading one batch ahead keeps the printing of the last out of the time.
    std::optional<Batch> rows = result.Next();
    received = Clock::now();
    while (rows) {
      std::optional<Batch> next = result.Next();
      received = Clock::now();
      writer->Add(*rows, text);
      output.Write(text);
      text.clear();
      rows = std::move(next);
    }
    writer->Finish(text);
    output.Write(text);
    output.Flush();
  }
  if (const auto count = result.rows_affected()) {
    Say("{} {}", result.tag(), *count);
  } else if (!result.returns_rows()) {
    Say("{}", result.tag());
  }
  for (const absl::string_view line : absl::StrSplit(result.notice(), '\n', absl::SkipEmpty())) {
    Say("Note: {}", std::string(line));
  }
  if (timing_) {
    Say("Time: {:.3f} ms", std::chrono::duration<double, std::milli>(received - sent).count());
  }
}

void Session::RunBackslashCommand(std::string_view line) {
  const std::string_view name = line.substr(0, line.find_first_of(" \t"));
  std::string_view argument = Trim(line.substr(name.size()));
  Output output(paging_, results_);
  if (name == "\\q" || name == "\\quit") {
    has_quit_ = true;
  } else if (format_ == Format::kParquet && name != "\\timing") {
    Fail(ErrorCode::kInvalidArgument, "{} cannot be used while Parquet is written.", name);
  } else if (name == "\\format" && argument == "parquet") {
    Fail(ErrorCode::kInvalidArgument,
         "To write Parquet, run `orrery sql SQL --output FILE.parquet`.");
  } else if (name == "\\?" || name == "\\h" || name == "\\help") {
    output.Write(kHelp);
  } else if ((name == "\\d" || name == "\\dt") && argument.empty()) {
    output.Write(TableList(connection_, format_));
  } else if (name == "\\dn" && argument.empty()) {
    output.Write(SchemaList(connection_.client().ListSchemas(connection_.call_options()), format_));
  } else if (name == "\\d") {
    if (argument.size() > 1 && argument.starts_with('"') && argument.ends_with('"') &&
        !ParseQualifiedName(argument)) {
      argument = argument.substr(1, argument.size() - 2);
    }
    output.Write(PrintableDefinition(
        connection_.client().DescribeTable(argument, connection_.call_options())));
  } else if (name == "\\timing" && (argument.empty() || argument == "on" || argument == "off")) {
    timing_ = argument.empty() ? !timing_ : argument == "on";
    Say("Timing is {}.", timing_ ? "on" : "off");
  } else {
    const auto formats = FormatNames();
    const auto format = std::ranges::find(
        formats, argument, [](auto& entry) -> std::string_view { return entry.first; });
    if (name != "\\format" || format == formats.end()) {
      Fail(ErrorCode::kInvalidArgument, "There is no command {}. \\? lists the commands.", line);
    }
    format_ = format->second;
  }
  output.Flush();
}

void Session::Report(const Error& error, const Statement& statement) const {
  const std::string_view sql = statement.sql;
  const std::size_t position = std::min(error.position().value_or(0), sql.size());
  const std::size_t line = (paging_ == Paging::kNever ? statement.first_line : 1) +
                           std::ranges::count(sql.substr(0, position), '\n');
  if (script_name_.empty()) {
    Say("Error: {}", error.what());
  } else {
    Say("Error: {}, line {}: {}", script_name_, line, error.what());
  }
  if (error.position()) {
    PointAt(sql, position, line);
  }
}

}  // namespace orrery::cli
