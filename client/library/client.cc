#include "client/library/client.h"

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <string>
#include <utility>

#include "client/library/routing.h"
#include "proto/wire/descriptions.h"
#include "proto/wire/utf8.h"
#include "proto/wire/values.h"

namespace orrery {
namespace {

using transport::Purpose;

template <typename Request, typename Response>
Response CallUnary(const std::shared_ptr<const transport::Connection>& connection, Purpose purpose,
                   grpc::Status (v1::Orrery::Stub::*method)(grpc::ClientContext*, const Request&,
                                                            Response*),
                   const Request& request, const CallOptions& options) {
  Response response;
  transport::Send(connection, purpose, options, [&](const transport::Route& route) {
    transport::Call call(route);
    call.Check((call.stub().*method)(call.context(), request, &response));
  });
  return response;
}

}  // namespace

Client::Client(const ClientOptions& options)
    : connection_(std::make_shared<const transport::Connection>(options)) {}

Client::Client(std::shared_ptr<const transport::Connection> connection)
    : connection_(std::move(connection)) {}

Client Client::NewSession() const {
  const auto state = std::make_shared<transport::Connection>(*connection_);
  state->session = std::make_shared<transport::SessionHeaders>();
  const auto end_session = [inner = Client(state)](const transport::Connection*) {
    try {
      const QueryOptions briefly{.call = {.timeout = std::chrono::seconds(2)}};
      if (inner.in_transaction()) {
        inner.Execute("ROLLBACK", briefly);
      }
      if (!inner.connection_->session->state.is_none()) {
        inner.Execute("DISCARD ALL", briefly);
      }
    } catch (const Error&) {
      return;  // The server ends it once it has been idle for long enough.
    }
  };
  return Client(std::shared_ptr<const transport::Connection>(state.get(), end_session));
}

bool Client::in_transaction() const {
  return connection_->session && !connection_->session->transaction.is_none();
}

std::string Client::last_commit() const { return connection_->servers->own_commit(); }

StatementTypes Client::DescribeStatement(std::string_view sql, const CallOptions& options) const {
  v1::DescribeStatementRequest request;
  request.set_sql(wire::Utf8(sql, "The statement"));
  const auto response = CallUnary(connection_, Purpose::kRead, &v1::Orrery::Stub::DescribeStatement,
                                  request, options);
  StatementTypes description{.returns_rows = response.returns_rows(),
                             .schema = wire::Decode(response.fields())};
  for (const v1::Type& type : response.parameter_types()) {
    description.parameter_types.push_back(wire::Decode(type));
  }
  return description;
}

void Client::CancelQuery(std::uint64_t query_id, const CallOptions& options) const {
  if (connection_->servers->size() > 1) {
    Fail(ErrorCode::kInvalidArgument,
         "Each server has its own query ids. Name only the server that runs query {}.", query_id);
  }
  v1::CancelQueryRequest request;
  request.set_query_id(query_id);
  CallUnary(connection_, Purpose::kWrite, &v1::Orrery::Stub::CancelQuery, request, options);
}

std::vector<TableDescription> Client::ListTables(const CallOptions& options) const {
  const auto response =
      CallUnary(connection_, Purpose::kRead, &v1::Orrery::Stub::ListTables, {}, options);
  std::vector<TableDescription> tables;
  for (const v1::Table& table : response.tables()) {
    tables.push_back(wire::Decode(table));
  }
  return tables;
}

std::vector<SchemaDescription> Client::ListSchemas(const CallOptions& options) const {
  const auto response =
      CallUnary(connection_, Purpose::kRead, &v1::Orrery::Stub::ListTables, {}, options);
  std::vector<SchemaDescription> schemas;
  for (const v1::DatabaseSchema& schema : response.schemas()) {
    schemas.push_back({schema.name(), schema.comment()});
  }
  return schemas;
}

TableDescription Client::DescribeTable(std::string_view name, const CallOptions& options) const {
  if (name.empty()) {
    Fail(ErrorCode::kInvalidArgument, "The table name is empty.");
  }
  v1::ListTablesRequest request;
  request.set_name(wire::Utf8(name, "The table name"));
  const auto response =
      CallUnary(connection_, Purpose::kRead, &v1::Orrery::Stub::ListTables, request, options);
  Require(response.tables_size() == 1, "a name describes one table");
  return wire::Decode(response.tables(0));
}

std::vector<std::string> Client::Compact(std::string_view table, const CallOptions& options) const {
  v1::CompactRequest request;
  request.set_table(wire::Utf8(table, "The table name"));
  const auto response =
      CallUnary(connection_, Purpose::kWrite, &v1::Orrery::Stub::Compact, request, options);
  return {response.put_off().begin(), response.put_off().end()};
}

CheckResult Client::Check(const CallOptions& options) const {
  const auto response =
      CallUnary(connection_, Purpose::kWrite, &v1::Orrery::Stub::Check, {}, options);
  return {.files_checked = response.files_checked(),
          .bytes_checked = response.bytes_checked(),
          .problems = {response.problems().begin(), response.problems().end()}};
}

}  // namespace orrery
