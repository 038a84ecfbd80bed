#include "server/flight/statements.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <chrono>
#include <utility>
#include <vector>

#include "proto/flight/ipc_schema.h"
#include "proto/types/error.h"
#include "server/flight/transactions.h"

namespace orrery::flight {
namespace {

constexpr std::chrono::hours kPreparedIdleTime(24);
constexpr std::chrono::minutes kTicketIdleTime(5);
constexpr std::size_t kMaxParameterBytes = std::size_t{64} << 20;

/// Nothing if the stream has no columns, which is how clients send no parameters.
std::optional<ParameterSets> ReadParameters(Upload& upload) {
  const bool has_columns = !upload.ReadSchema().empty();
  ParameterSets sets;
  std::size_t bytes = 0;
  upload.ReadBatches([&](const RecordBatch& batch) {
    for (std::size_t row = 0; has_columns && row < batch.row_count; ++row) {
      std::vector<Value>& set = sets.emplace_back();
      set.reserve(batch.arrays.size());
      bytes += sizeof(std::vector<Value>);
      for (const ArrowArray& array : batch.arrays) {
        bytes += ByteSize(set.emplace_back(array.ValueAt(row)));
        if (bytes > kMaxParameterBytes) {
          Fail(ErrorCode::kResourceExhausted,
               "The parameters take more than {} MiB. Send fewer rows at a time, or use bulk "
               "ingest.",
               kMaxParameterBytes >> 20);
        }
      }
    }
  });
  return has_columns ? std::optional(std::move(sets)) : std::nullopt;
}

StatementOptions QueryOptions(const ParameterSets& parameters) {
  if (parameters.size() > 1) {
    Fail(ErrorCode::kUnsupported,
         "A query takes one row of parameters, but {} were bound. Run it once for each.",
         parameters.size());
  }
  return {.parameters = parameters.empty() ? std::vector<Value>() : parameters.front()};
}

/// The empty handle stands for the empty result of a statement that has already run.
std::string TicketFor(const std::string& handle) {
  protocol::sql::TicketStatementQuery ticket;
  ticket.set_statement_handle(handle);
  return Command::Pack(ticket);
}

}  // namespace

Statements::Statements(Engine& engine)
    : engine_(engine),
      prepared_("prepared statement", {.idle_time = kPreparedIdleTime}),
      tickets_("ticket", {.idle_time = kTicketIdleTime}) {}

protocol::sql::ActionCreatePreparedStatementResult Statements::Prepare(Call& call,
                                                                       StoredStatement stored) {
  const std::string& sql = stored.sql;
  Admit(call, stored);
  const StatementTypes types = engine_.Describe(PreparedStatement(sql), call.activity());
  ArrowSchema parameters;
  for (const Type type : types.parameter_types) {
    parameters.push_back(call.ParameterField({fmt::format("${}", parameters.size() + 1), type}));
  }
  protocol::sql::ActionCreatePreparedStatementResult result;
  result.set_dataset_schema(EncodeFramedSchema(call.ResultSchema(types.schema)));
  result.set_parameter_schema(EncodeFramedSchema(parameters));
  result.set_prepared_statement_handle(prepared_.Add(call.caller(), std::move(stored)));
  return result;
}

StoredStatement Statements::FindPrepared(Call& call, const std::string& handle) {
  StoredStatement stored = *prepared_.Find(call.caller(), handle);
  // ADBC's cursors keep a statement prepared from one transaction to the next.
  if (!stored.transaction_id.empty()) {
    stored.transaction_id = engine_.OpenOrSuccessor(stored.transaction_id, call.session());
  }
  return stored;
}

void Statements::Admit(Call& call, const StoredStatement& stored) {
  call.Join(stored.transaction_id);
  call.rpc.Admit(stored.sql);
}

void Statements::Bind(Call& call, const std::string& handle, Upload& parameters) {
  call.rpc.Admit(prepared_.Find(call.caller(), handle)->sql);
  prepared_.Bind(call.caller(), handle, ReadParameters(parameters).value_or(ParameterSets()));
}

void Statements::Close(Call& call, const std::string& handle) {
  prepared_.Remove(call.caller(), handle);
}

ArrowSchema Statements::Describe(Call& call, const StoredStatement& stored) {
  Admit(call, stored);
  return SchemaOf(call, PreparedStatement(stored.sql), stored.parameters);
}

Offer Statements::Submit(Call& call, StoredStatement stored) {
  Admit(call, stored);
  const PreparedStatement statement(stored.sql);
  if (statement.writes()) {
    if (statement.returns_rows() && stored.parameters.size() > 1) {
      Fail(ErrorCode::kUnsupported,
           "RETURNING takes one row of parameters, but {} were bound. Run it once for each.",
           stored.parameters.size());
    }
    auto result = std::make_shared<Result>(Write(call, statement, stored.parameters));
    Offer offer{call.ResultSchema(result->schema), TicketFor(""),
                result->rows_affected.value_or(0)};
    if (!result->notices.empty()) {
      offer.metadata["orrery.notice"] = fmt::to_string(fmt::join(result->notices, "\n"));
    }
    if (result->returns_rows) {
      offer.ticket = TicketFor(
          tickets_.Add(call.caller(), {.sql = std::move(stored.sql), .result = std::move(result)}));
    }
    return offer;
  }
  ArrowSchema schema = SchemaOf(call, statement, stored.parameters);
  return {.schema = std::move(schema),
          .ticket = TicketFor(tickets_.Add(call.caller(), std::move(stored)))};
}

void Statements::KeepTicket(Call& call, const std::string& handle, StoredStatement query) {
  tickets_.Put(call.caller(), handle, std::move(query));
}

void Statements::Fetch(Call& call, const std::string& handle, Download& download) {
  if (handle.empty()) {
    download.SendSchema({});
    return;
  }
  const auto stored = tickets_.Find(call.caller(), handle);
  Admit(call, *stored);
  if (!tickets_.Remove(call.caller(), handle) && stored->result) {
    Fail(ErrorCode::kNotFound, "Another call has fetched the rows of this ticket.");
  }
  Result result = stored->result
                      ? std::move(*stored->result)
                      : engine_.Execute(PreparedStatement(stored->sql),
                                        QueryOptions(stored->parameters), call.activity());
  call.SetSessionCookie();
  download.SendResult(std::move(result));
}

std::uint64_t Statements::Update(Call& call, const StoredStatement& stored) {
  Admit(call, stored);
  return Write(call, PreparedStatement(stored.sql), stored.parameters).rows_affected.value_or(0);
}

std::uint64_t Statements::UpdatePrepared(Call& call, const std::string& handle,
                                         Upload& parameters) {
  const StoredStatement stored = FindPrepared(call, handle);
  Admit(call, stored);
  const PreparedStatement statement(stored.sql);
  const std::optional<ParameterSets> sets = ReadParameters(parameters);
  if (sets && sets->empty()) {
    return 0;
  }
  return Write(call, statement, sets ? *sets : ParameterSets()).rows_affected.value_or(0);
}

ArrowSchema Statements::SchemaOf(Call& call, const PreparedStatement& statement,
                                 const ParameterSets& parameters) {
  // The types of bound parameters can change those of the result, and only planning sees them.
  const Schema schema =
      statement.writes() || parameters.empty()
          ? engine_.Describe(statement, call.activity()).schema
          : engine_.Execute(statement, QueryOptions(parameters), call.activity()).schema;
  return call.ResultSchema(schema);
}

Result Statements::Write(Call& call, const PreparedStatement& statement,
                         const ParameterSets& parameters) {
  if (!statement.writes()) {
    Fail(ErrorCode::kInvalidArgument,
         "The statement returns rows. Run it as a query, not as an update.");
  }
  if (const TransactionControl* control = statement.parsed().control()) {
    ControlBySql(engine_, call, *control);
    return {};
  }
  const absl::Cleanup tell_client = [&] { call.SetSessionCookie(); };
  if (parameters.size() > 1) {
    return {.rows_affected = engine_.ExecuteMany(statement, parameters, call.activity())};
  }
  return engine_.Execute(statement, QueryOptions(parameters), call.activity());
}

}  // namespace orrery::flight
