#include "server/flight/ingest.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "proto/types/error.h"
#include "server/flight/catalog_filter.h"

namespace orrery::flight {
namespace {

using IngestCommand = protocol::sql::CommandStatementIngest;

constexpr std::size_t kMaxReportHandleBytes = 256;

bool TableExists(Engine& engine, const std::string& name, Activity& activity) {
  try {
    static_cast<void>(engine.DescribeTable(name, activity));
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) {
      throw;
    }
    return false;
  }
}

/// Where the command's table is, or is to be. The schema is empty if the search path decides.
QualifiedName PlaceOf(const IngestCommand& command, Engine& engine, Activity& activity) {
  if (!IsOurCatalog(command.catalog())) {
    Fail(ErrorCode::kNotFound, R"(There is no catalog "{}". The only one is "{}".)",
         command.catalog(), kCatalogName);
  }
  if (command.temporary()) {
    return {std::string(kOwnTemporarySchema), command.table()};
  }
  if (!command.schema().empty() || !ParseQualifiedName(command.table())) {
    return {command.schema(), command.table()};
  }
  return TableExists(engine, command.table(), activity)
             ? engine.DescribeTable(command.table(), activity).qualified_name()
             : NameOfNewTable(command.table(), engine.ListSchemas(activity));
}

std::string CreateTableSql(const QualifiedName& table, const ArrowSchema& schema) {
  std::vector<std::string> columns;
  for (const ArrowField& field : schema) {
    const Type type = SqlTypeOf(field);
    columns.push_back(fmt::format("{} {}", QuoteIdentifier(field.name),
                                  (type == kJsonType ? kJsonbType : type).ToString()));
  }
  return fmt::format("CREATE TABLE {} ({})", table.Quoted(), absl::StrJoin(columns, ", "));
}

bool IsOn(const std::string& name, const std::string& value) {
  bool is_on = false;
  if (!absl::SimpleAtob(value, &is_on)) {
    Fail(ErrorCode::kInvalidArgument, "The ingest option {} is true or false, not \"{}\".", name,
         value);
  }
  return is_on;
}

/// ADBC drivers cannot set the command's options, so they may also come in the schema.
/// Returns the handle for the report, or an empty one.
std::string ApplyOptions(const IngestCommand& command, const Upload& upload, LoadRequest& request) {
  std::map<std::string, std::string> options(command.options().begin(), command.options().end());
  options.insert(upload.options().begin(), upload.options().end());
  for (const auto& [name, value] : options) {
    if (name == "batch_id") {
      request.batch_id = value;
    } else if (name == "as_of") {
      request.as_of = value;
    } else if (name == "replace_where") {
      request.targets.front().replace_where = value;
    } else if (name == "strict") {
      request.strict = IsOn(name, value);
    } else if (name == "round") {
      request.round = IsOn(name, value);
    } else if (name != "report") {
      Fail(ErrorCode::kInvalidArgument,
           "The ingest option \"{}\" is not known. There are as_of, batch_id, replace_where, "
           "report, round and strict.",
           name);
    } else if (value.size() > kMaxReportHandleBytes) {
      Fail(ErrorCode::kInvalidArgument,
           "The ingest option report takes {} bytes, but the limit is {}.", value.size(),
           kMaxReportHandleBytes);
    }
  }
  return options["report"];
}

/// A row for each table. Their names are parameters, so that they stay text.
StoredStatement ReportQuery(const LoadReport& report) {
  std::vector<std::string> rows{
      "(NULL::text, 0::bigint, 0::bigint, 0::bigint, 0::bigint, 0::bigint, 0::bigint, 0::bigint)"};
  std::vector<Value> names;
  for (const TableLoadReport& table : report.tables) {
    names.push_back(Value::Text(table.table));
    rows.push_back(fmt::format("(${}, {}, {}, {}, {}, {}, {}, {})", names.size(), table.received,
                               table.inserted, table.updated, table.unchanged, table.kept,
                               table.versions, table.deleted));
  }
  return {.sql = fmt::format("SELECT * FROM (VALUES {}) report (table_name, received, inserted, "
                             "updated, unchanged, kept, versions, deleted) "
                             "WHERE table_name IS NOT NULL",
                             absl::StrJoin(rows, ", ")),
          .parameters = {std::move(names)}};
}

void ApplyMode(const QualifiedName& table, bool exists, const IngestCommand& command,
               const ArrowSchema& schema, LoadRequest& request) {
  const IngestCommand::IfPresent if_present = command.mode().if_present();
  const bool may_exist = if_present == IngestCommand::IF_PRESENT_APPEND ||
                         if_present == IngestCommand::IF_PRESENT_REPLACE;
  // Where the mode forbids what is there, the load fails by itself, unless its batch id shows that
  // it is a repeat of the load that made the table.
  if (exists ? !may_exist : command.mode().if_missing() == IngestCommand::IF_MISSING_CREATE) {
    request.statements.push_back(CreateTableSql(table, schema));
  } else if (if_present == IngestCommand::IF_PRESENT_REPLACE) {
    std::string& predicate = request.targets.front().replace_where;
    if (!predicate.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "The mode replace deletes every row, so it cannot be combined with replace_where.");
    }
    predicate = "true";
  }
}

}  // namespace

std::uint64_t Ingest(Engine& engine, Statements& statements, Call& call,
                     const IngestCommand& command, Upload& upload) {
  call.Join(command.transaction_id());
  // That driver names its transaction in statements, but not in an ingest.
  if (call.is_adbc && call.session().transaction_id.empty()) {
    call.Join(engine.OpenOrSuccessor("", call.session()));
  }
  call.activity().caller().RequireWriter("Loading");
  call.rpc.Admit(command.table());
  const ArrowSchema& schema = upload.ReadSchema();
  if (schema.empty()) {
    Fail(ErrorCode::kInvalidArgument, "The rows for table \"{}\" have no columns.",
         command.table());
  }
  const QualifiedName place = PlaceOf(command, engine, call.activity());
  LoadRequest request{.targets = {{.table = place.schema.empty() ? place.name : place.Quoted()}}};
  for (const ArrowField& field : schema) {
    request.targets.front().columns.push_back(field.name);
  }
  const std::string report_handle = ApplyOptions(command, upload, request);
  ApplyMode(place, TableExists(engine, request.targets.front().table, call.activity()), command,
            schema, request);

  const absl::Cleanup tell_client = [&] { call.SetSessionCookie(); };
  const std::unique_ptr<Load> load = engine.BeginLoad(request, call.activity());
  upload.ReadBatches(
      [&](const RecordBatch& batch) {
        batch.ForEachPart([&](Batch rows) { load->Write(0, std::move(rows)); });
      },
      request.round ? FinerTimes::kRound : FinerTimes::kRefuse);
  const LoadReport report = load->Commit();
  if (!report_handle.empty()) {
    statements.KeepTicket(call, report_handle, ReportQuery(report));
  }
  std::uint64_t received = 0;
  for (const TableLoadReport& table : report.tables) {
    received += table.received;
  }
  return received;
}

}  // namespace orrery::flight
