#include "client/cli/import/import_session.h"

#include <fmt/format.h>

#include <chrono>
#include <future>
#include <utility>

#include "client/cli/output/output.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/display_text.h"
#include "proto/types/value_text.h"

namespace orrery::cli {
namespace {

constexpr std::chrono::milliseconds kIdlePingInterval(500);

ImportSession::TextRows TextRowsOf(ResultStream result) {
  const Batch batch = result.ReadAll();
  ImportSession::TextRows rows(batch.row_count);
  for (std::size_t row = 0; row < batch.row_count; ++row) {
    for (const Column& column : batch.columns) {
      const Value value = column.ValueAt(row);
      rows[row].push_back(value.is_null() ? "" : ValueText(value));
    }
  }
  return rows;
}

}  // namespace

bool IsRefusal(ErrorCode code) {
  return code == ErrorCode::kInvalidArgument || code == ErrorCode::kBadValue ||
         code == ErrorCode::kNotFound || code == ErrorCode::kAlreadyExists ||
         code == ErrorCode::kConstraint || code == ErrorCode::kUnsupported;
}

std::uint64_t ImportSession::Execute(const std::string& sql, std::vector<Value> parameters) const {
  QueryOptions options = connection_.query_options();
  options.parameters = std::move(parameters);
  ResultStream result = connection_.client().Execute(sql, options);
  if (result.returns_rows()) {
    static_cast<void>(result.ReadAll());
  }
  return result.rows_affected().value_or(0);
}

void ImportSession::Define(const std::string& sql) const {
  Execute(sql);
  PrintStatement(sql);
}

std::optional<Error> ImportSession::Try(const std::string& sql) const {
  std::optional<Error> refusal;
  Execute("SAVEPOINT attempt");
  try {
    Execute(sql);
  } catch (const Error& error) {
    if (!IsRefusal(error.code())) {
      throw;
    }
    refusal = error;
    Execute("ROLLBACK TO attempt");
  }
  Execute("RELEASE attempt");
  return refusal;
}

ImportSession::TextRows ImportSession::Rows(const std::string& query) const {
  return TextRowsOf(connection_.client().Execute(query, connection_.query_options()));
}

ImportSession::TextRows ImportSession::CommittedRows(const std::string& query) const {
  const Client outside = connection_.client().NewSession();
  return TextRowsOf(outside.Execute(query, connection_.query_options()));
}

std::uint64_t ImportSession::Count(const std::string& rows) const {
  return std::stoull(Rows("SELECT count(*) FROM " + rows).front().front());
}

std::vector<TableDescription> ImportSession::Tables() const {
  std::vector<TableDescription> tables =
      connection_.client().ListTables(connection_.call_options());
  std::erase_if(tables, [](const TableDescription& table) {
    return table.schema.starts_with(kOwnTemporarySchema);
  });
  return tables;
}

TableDescription ImportSession::CreateScratch(const std::string& query) const {
  static std::uint64_t created = 0;
  const std::string name = fmt::format("orrery_scratch_{}", ++created);
  Execute(fmt::format("CREATE TEMP TABLE {} ON COMMIT DROP AS {}", name, query));
  TableDescription table = connection_.client().DescribeTable(name, connection_.call_options());
  table.schema = kOwnTemporarySchema;
  return table;
}

void ImportSession::Drop(const TableDescription& scratch) const {
  Execute("DROP TABLE " + SqlName(scratch));
}

void ImportSession::WhileIdle(const std::function<void()>& work) const {
  std::future<void> done = std::async(std::launch::async, work);
  while (done.wait_for(kIdlePingInterval) != std::future_status::ready) {
    Execute("SELECT 1");
  }
  done.get();
}

void PrintStatement(const std::string& sql) {
  Output output;
  output.Write(Printable(sql) + ";\n");
  output.Flush();
}

}  // namespace orrery::cli
