#include "server/flight/flight_service.h"

#include <absl/strings/ascii.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "proto/flight/flight.grpc.pb.h"
#include "proto/flight/ipc_schema.h"
#include "proto/types/error.h"
#include "server/flight/catalog.h"
#include "server/flight/ingest.h"
#include "server/flight/shard_service.h"
#include "server/flight/sql_info.h"
#include "server/flight/statements.h"
#include "server/flight/transactions.h"
#include "server/grpc/credentials.h"
#include "storage/replication/replication.h"

namespace orrery::flight {
namespace {

namespace sql = protocol::sql;

protocol::PutResult CountReply(std::uint64_t row_count) {
  sql::DoPutUpdateResult result;
  result.set_record_count(static_cast<std::int64_t>(row_count));
  protocol::PutResult reply;
  reply.set_app_metadata(result.SerializeAsString());
  return reply;
}

/// Hands each RPC to the part that knows its command. Whether a statement needs more than the
/// role to read is for the engine to say.
class FlightService final : public protocol::FlightService::StreamedService {
 public:
  FlightService(Engine& engine, Gate& gate)
      : engine_(engine), gate_(gate), statements_(engine), shard_(engine) {}

  grpc::Status Handshake(grpc::ServerContext* context,
                         grpc::ServerReaderWriter<protocol::HandshakeResponse,
                                                  protocol::HandshakeRequest>* stream) override {
    return Serve(*context, "Flight.Handshake", [&](Call& call) {
      // A server without tokens lets any password through, and not every one can be a header.
      const std::string token = CredentialsOf(*context).token;
      const bool is_usable = !token.empty() && std::ranges::all_of(token, absl::ascii_isgraph);
      context->AddInitialMetadata("authorization", "Bearer " + (is_usable ? token : "none"));
      protocol::HandshakeRequest request;
      while (call.rpc.AwaitClient([&] { return stream->Read(&request); })) {
        call.rpc.Write(*stream, protocol::HandshakeResponse());
      }
    });
  }

  grpc::Status StreamedGetFlightInfo(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<protocol::FlightDescriptor, protocol::FlightInfo>* stream)
      override {
    return Serve(*context, "Flight.GetFlightInfo", [&](Call& call) {
      const auto descriptor = ReadMessage<protocol::FlightDescriptor>(call.rpc, *stream);
      const Command command(descriptor.cmd());
      std::optional<StoredStatement> statement = StatementOf(call, command);
      // Metadata needs no state, so its command serves as its ticket.
      Offer offer = statement ? statements_.Submit(call, *std::move(statement))
                              : Offer{MetadataSchema(call, command), descriptor.cmd()};
      protocol::FlightInfo info;
      info.set_schema(EncodeFramedSchema(offer.schema, offer.metadata));
      info.mutable_flight_descriptor()->CopyFrom(descriptor);
      info.add_endpoint()->mutable_ticket()->set_ticket(std::move(offer.ticket));
      info.set_total_records(offer.row_count ? static_cast<std::int64_t>(*offer.row_count) : -1);
      info.set_total_bytes(-1);
      info.set_ordered(true);
      stream->WriteLast(info, {});
    });
  }

  grpc::Status StreamedGetSchema(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<protocol::FlightDescriptor, protocol::SchemaResult>* stream)
      override {
    return Serve(*context, "Flight.GetSchema", [&](Call& call) {
      const auto descriptor = ReadMessage<protocol::FlightDescriptor>(call.rpc, *stream);
      const Command command(descriptor.cmd());
      const std::optional<StoredStatement> statement = StatementOf(call, command);
      protocol::SchemaResult result;
      result.set_schema(EncodeFramedSchema(statement ? statements_.Describe(call, *statement)
                                                     : MetadataSchema(call, command)));
      stream->WriteLast(result, {});
    });
  }

  grpc::Status StreamedDoGet(
      grpc::ServerContext* context,
      grpc::ServerSplitStreamer<protocol::Ticket, protocol::FlightData>* stream) override {
    return Serve(*context, "Flight.DoGet", [&](Call& call) {
      // A result that is dropped before its call has begun looks like a call without a ticket.
      const Command command(
          ReadMessage<protocol::Ticket>(call.rpc, *stream, ErrorCode::kCancelled).ticket());
      Download download(call, *stream);
      if (const auto query = command.As<sql::TicketStatementQuery>()) {
        statements_.Fetch(call, query->statement_handle(), download);
      } else if (const auto wanted = command.As<sql::CommandGetSqlInfo>()) {
        download.SendSchema(SqlInfoSchema());
        download.Send(EncodeSqlInfo(
            {wanted->info().data(), static_cast<std::size_t>(wanted->info_size())},
            call.uses_wall_clock ? Transactions::kHidden : Transactions::kOffered,
            engine_.replication().primary().empty() ? Writes::kTaken : Writes::kRefused));
      } else if (!shard_.SendPartials(call, command, download)) {
        CatalogAnswer answer = Look(call, command);
        download.SendSchema(std::move(answer.schema));
        download.SendRows(answer.rows);
      }
    });
  }

  grpc::Status DoPut(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<protocol::PutResult, protocol::FlightData>* stream) override {
    return Serve(*context, "Flight.DoPut", [&](Call& call) {
      Upload upload(call, *stream);
      const Command& command = upload.command();
      protocol::PutResult reply;
      if (const auto query = command.As<sql::CommandPreparedStatementQuery>()) {
        statements_.Bind(call, query->prepared_statement_handle(), upload);
        sql::DoPutPreparedStatementResult result;
        result.set_prepared_statement_handle(query->prepared_statement_handle());
        reply.set_app_metadata(result.SerializeAsString());
      } else if (const auto prepared = command.As<sql::CommandPreparedStatementUpdate>()) {
        reply = CountReply(
            statements_.UpdatePrepared(call, prepared->prepared_statement_handle(), upload));
      } else if (const auto update = command.As<sql::CommandStatementUpdate>()) {
        reply = CountReply(statements_.Update(
            call, {.sql = update->query(), .transaction_id = update->transaction_id()}));
      } else if (const auto ingest = command.As<sql::CommandStatementIngest>()) {
        reply = CountReply(Ingest(engine_, statements_, call, *ingest, upload));
      } else {
        command.Refuse(call.activity().kind());
      }
      call.rpc.Write(*stream, reply);
    });
  }

  grpc::Status DoExchange(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<protocol::FlightData, protocol::FlightData>* stream) override {
    return Serve(*context, "Flight.DoExchange", [&](Call& call) {
      Upload upload(call, *stream);
      Download download(call, *stream);
      if (!shard_.Finish(call, upload, download)) {
        upload.command().Refuse(call.activity().kind());
      }
    });
  }

  grpc::Status StreamedDoAction(
      grpc::ServerContext* context,
      grpc::ServerSplitStreamer<protocol::Action, protocol::Result>* stream) override {
    return Serve(*context, "Flight.DoAction", [&](Call& call) {
      const auto action = ReadMessage<protocol::Action>(call.rpc, *stream);
      protocol::Result result;
      if (action.type() == "CreatePreparedStatement") {
        const auto request = BodyOf<sql::ActionCreatePreparedStatementRequest>(action);
        result.set_body(Command::Pack(statements_.Prepare(
            call, {.sql = request.query(), .transaction_id = request.transaction_id()})));
        call.rpc.Write(*stream, result);
      } else if (action.type() == "ClosePreparedStatement") {
        const auto request = BodyOf<sql::ActionClosePreparedStatementRequest>(action);
        statements_.Close(call, request.prepared_statement_handle());
      } else if (action.type() == "CloseSession") {
        ControlBySql(engine_, call, {TransactionControl::Kind::kRollback});
        static_cast<void>(statements_.Update(call, {.sql = "DISCARD ALL"}));
        protocol::CloseSessionResult closed;
        closed.set_status(protocol::CloseSessionResult::CLOSED);
        result.set_body(closed.SerializeAsString());
        call.rpc.Write(*stream, result);
      } else if (action.type().starts_with(ShardService::kActionPrefix)) {
        result.set_body(shard_.Act(call, action.type(), action.body()));
        call.rpc.Write(*stream, result);
      } else if (const std::optional<std::string> body = ControlByAction(engine_, call, action)) {
        if (!body->empty()) {
          result.set_body(*body);
          call.rpc.Write(*stream, result);
        }
      } else {
        Fail(ErrorCode::kUnsupported, "The Flight action \"{}\" is not supported.", action.type());
      }
    });
  }

 private:
  grpc::Status Serve(grpc::ServerContext& context, std::string_view name,
                     const std::function<void(Call&)>& body) {
    return ServeRpc(gate_, context, {name, Role::kLimited, true}, [&](Request& rpc) {
      Call call(rpc, context);
      body(call);
    });
  }

  template <typename Message>
  static Message BodyOf(const protocol::Action& action) {
    return Command(action.body()).Expect<Message>(action.type());
  }

  std::optional<StoredStatement> StatementOf(Call& call, const Command& command) {
    if (const auto query = command.As<sql::CommandStatementQuery>()) {
      return StoredStatement{.sql = query->query(), .transaction_id = query->transaction_id()};
    }
    if (const auto prepared = command.As<sql::CommandPreparedStatementQuery>()) {
      return statements_.FindPrepared(call, prepared->prepared_statement_handle());
    }
    return std::nullopt;
  }

  CatalogAnswer Look(Call& call, const Command& command) const {
    call.rpc.Admit(command.name());
    std::optional<CatalogAnswer> answer =
        AnswerFromCatalog(engine_, call.activity(), command, call.result_types);
    if (!answer) {
      command.Refuse(call.activity().kind());
    }
    return *std::move(answer);
  }

  ArrowSchema MetadataSchema(Call& call, const Command& command) const {
    return command.As<sql::CommandGetSqlInfo>() ? SqlInfoSchema() : Look(call, command).schema;
  }

  Engine& engine_;
  Gate& gate_;
  Statements statements_;
  ShardService shard_;
};

}  // namespace
}  // namespace orrery::flight

namespace orrery {

std::unique_ptr<grpc::Service> MakeFlightService(Engine& engine, Gate& gate) {
  return std::make_unique<flight::FlightService>(engine, gate);
}

}  // namespace orrery
