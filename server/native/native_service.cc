#include "server/native/native_service.h"

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <functional>
#include "engine/api/aggregate_sql.h"
#include "proto/orrery/v1/orrery.grpc.pb.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/wire/aggregates.h"
#include "proto/wire/descriptions.h"
#include "proto/wire/values.h"
#include "server/grpc/rpc.h"
#include "server/native/copy_call.h"
#include "server/native/load_call.h"
#include "server/native/result_sender.h"
#include "storage/replication/replication.h"

namespace orrery {
namespace {

using Context = grpc::ServerContext;
template <typename Message>
using ResultStream = grpc::ServerSplitStreamer<Message, v1::ExecuteResponse>;
template <typename Message, typename Response>
using Unary = grpc::ServerUnaryStreamer<Message, Response>;
using SnapshotPtr = std::shared_ptr<const Snapshot>;

constexpr int kMaxBatchQueries = 1000;
constexpr int kMaxFollowCalls = 64;
/// Until then, the files that it has yet to get stay on the disk.
constexpr std::chrono::seconds kLongestStallOfAReplica(30);

void CheckFormat(v1::ResultFormat format) {
  if (!v1::ResultFormat_IsValid(format)) {
    Fail(ErrorCode::kInvalidArgument, "There is no result format with number {}.",
         static_cast<int>(format));
  }
}

class NativeService final : public v1::Orrery::StreamedService {
 public:
  NativeService(Engine& engine, Gate& gate) : engine_(engine), gate_(gate) {}

  grpc::Status StreamedExecute(Context* context,
                               ResultStream<v1::ExecuteRequest>* stream) override {
    return Serve(*context, {"Execute", Role::kLimited, true}, [&](Request& rpc) {
      const auto request = ReadMessage<v1::ExecuteRequest>(rpc, *stream);
      rpc.Admit(request.sql());
      ResultSender sender(rpc, *stream);
      Answer(request, nullptr, rpc, sender);
      sender.Finish();
    });
  }

  grpc::Status StreamedAggregate(Context* context,
                                 ResultStream<v1::AggregateRequest>* stream) override {
    return Serve(*context, {"Aggregate", Role::kLimited, true}, [&](Request& rpc) {
      const auto request = ReadMessage<v1::AggregateRequest>(rpc, *stream);
      rpc.Admit(request.query().table());
      ResultSender sender(rpc, *stream);
      Answer(request, nullptr, rpc, sender);
      sender.Finish();
    });
  }

  grpc::Status StreamedExecuteBatch(Context* context,
                                    ResultStream<v1::ExecuteBatchRequest>* stream) override {
    return Serve(*context, {"ExecuteBatch", Role::kLimited, true}, [&](Request& rpc) {
      const auto request = ReadMessage<v1::ExecuteBatchRequest>(rpc, *stream);
      if (request.queries_size() > kMaxBatchQueries) {
        Fail(ErrorCode::kInvalidArgument, "A batch has {} queries, but the limit is {}.",
             request.queries_size(), kMaxBatchQueries);
      }
      rpc.Admit("");
      engine_.AwaitSettings(rpc.activity());
      const SnapshotPtr snapshot = engine_.snapshot();
      ResultSender sender(rpc, *stream);
      for (int i = 0; i < request.queries_size(); ++i) {
        const v1::ExecuteBatchRequest::Query& query = request.queries(i);
        try {
          if (query.has_aggregate()) {
            Answer(query.aggregate(), snapshot, rpc, sender);
          } else {
            rpc.activity().SetText(query.sql().sql());
            rpc.HoldStatement(query.sql().sql());
            Answer(query.sql(), snapshot, rpc, sender);
          }
        } catch (const Error& error) {
          const Error placed(error.code(), fmt::format("Query {}: {}", i + 1, error.what()));
          throw error.position() ? placed.At(*error.position()) : placed;
        }
      }
      sender.Finish();
    });
  }

  grpc::Status StreamedDescribeStatement(
      Context* context,
      Unary<v1::DescribeStatementRequest, v1::DescribeStatementResponse>* stream) override {
    return ServeUnary(*context, {"DescribeStatement", Role::kLimited}, *stream,
                      [&](Request& rpc, const auto& request, auto& response) {
                        rpc.Admit(request.sql());
                        const StatementTypes types =
                            engine_.Describe(PreparedStatement(request.sql()), rpc.activity());
                        for (const Type type : types.parameter_types) {
                          wire::Encode(type, *response.add_parameter_types());
                        }
                        response.set_returns_rows(types.returns_rows);
                        wire::Encode(types.schema, *response.mutable_fields());
                      });
  }

  grpc::Status StreamedListTables(
      Context* context, Unary<v1::ListTablesRequest, v1::ListTablesResponse>* stream) override {
    return ServeUnary(
        *context, {"ListTables", Role::kLimited}, *stream,
        [&](Request& rpc, const auto& request, auto& response) {
          rpc.Admit(request.name());
          if (!request.name().empty()) {
            wire::Encode(engine_.DescribeTable(request.name(), rpc.activity()),
                         *response.add_tables());
            return;
          }
          for (const TableDescription& table : engine_.ListTables(rpc.activity())) {
            wire::Encode(table, *response.add_tables());
          }
          for (const SchemaDescription& schema : engine_.ListSchemas(rpc.activity())) {
            v1::DatabaseSchema& encoded = *response.add_schemas();
            encoded.set_name(schema.name);
            encoded.set_comment(schema.comment);
          }
        });
  }

  grpc::Status Load(Context* context, LoadCallStream* stream) override {
    return Serve(*context, {"Load", Role::kLimited, true},
                 [&](Request& rpc) { ServeLoad(engine_, rpc, *stream); });
  }

  grpc::Status StreamedCancelQuery(
      Context* context, Unary<v1::CancelQueryRequest, v1::CancelQueryResponse>* stream) override {
    // It takes no turn, so that it works when every turn is taken.
    return ServeUnary(*context, {"CancelQuery", Role::kLimited}, *stream,
                      [&](Request& rpc, const auto& request, auto&) {
                        rpc.activity().SetText(std::to_string(request.query_id()));
                        engine_.activities().Cancel(request.query_id(), rpc.activity().caller());
                      });
  }

  grpc::Status StreamedCompact(Context* context,
                               Unary<v1::CompactRequest, v1::CompactResponse>* stream) override {
    return ServeUnary(
        *context, {"Compact", Role::kAdmin}, *stream,
        [&](Request& rpc, const auto& request, auto& response) {
          rpc.Admit(request.table());
          for (const std::string& table : engine_.Compact(request.table(), rpc.activity())) {
            response.add_put_off(table);
          }
        });
  }

  grpc::Status StreamedCheck(Context* context,
                             Unary<v1::CheckRequest, v1::CheckResponse>* stream) override {
    return ServeUnary(
        *context, {"Check", Role::kAdmin}, *stream, [&](Request& rpc, const auto&, auto& response) {
          rpc.Admit("");
          const CheckResult result = engine_.Check(rpc.activity());
          response.set_files_checked(result.files_checked);
          response.set_bytes_checked(result.bytes_checked);
          response.mutable_problems()->Assign(result.problems.begin(), result.problems.end());
        });
  }

  grpc::Status StreamedBackup(Context* context, CopyCallStream* stream) override {
    return Serve(*context, {"Backup", Role::kAdmin}, [&](Request& rpc) {
      const auto request = ReadMessage<v1::BackupRequest>(rpc, *stream);
      rpc.Admit("");
      ServeCopy(engine_.replication(), request, rpc, *stream);
    });
  }

  // These two take no turn, so that a queue of queries makes no replica lag.
  grpc::Status StreamedFollow(Context* context, CopyCallStream* stream) override {
    return Serve(*context, {"Follow", Role::kReplica}, [&](Request& rpc) {
      const absl::Cleanup leave = [&] { --follow_count_; };
      if (++follow_count_ > kMaxFollowCalls) {
        Fail(ErrorCode::kUnavailable, "{} replicas are copying already, which is the limit.",
             kMaxFollowCalls);
      }
      rpc.LimitStall(kLongestStallOfAReplica);
      ServeCopy(engine_.replication(), ReadMessage<v1::BackupRequest>(rpc, *stream), rpc, *stream);
    });
  }

  grpc::Status StreamedDescribeServer(
      Context* context,
      Unary<v1::DescribeServerRequest, v1::DescribeServerResponse>* stream) override {
    return ServeUnary(
        *context, {.name = "DescribeServer", .role = Role::kLimited, .waits_for_news = true},
        *stream, [&](Request& rpc, const auto& request, auto& response) {
          const Replication& replication = engine_.replication();
          if (!request.known_commit().empty()) {
            replication.AwaitNews(CommitPosition::Parse(request.known_commit()),
                                  rpc.activity().cancellation());
          }
          const ReplicationStatus status = replication.status();
          response.set_primary(replication.primary());
          response.set_commit(status.lineage.last().ToString());
          response.set_database_id(status.lineage.database_id());
          response.set_lag_seconds(status.progress.lag.count());
          const ReplicaChain chain = replication.chain();
          response.set_origin(chain.origin);
          response.mutable_run_ids()->Assign(chain.run_ids.begin(), chain.run_ids.end());
        });
  }

 private:
  /// Carries the session in headers and, where it changes, in trailers.
  grpc::Status Serve(Context& context, const RequestPolicy& policy,
                     const std::function<void(Request&)>& body) {
    return ServeRpc(gate_, context, policy, [&](Request& rpc) {
      Session& session = rpc.activity().session();
      for (const auto& [name, take] : {std::pair(kTransactionHeader, &TakeTransactionId),
                                       std::pair(kSessionHeader, &TakeSessionState)}) {
        if (const auto header = context.client_metadata().find({name.data(), name.size()});
            header != context.client_metadata().end()) {
          take({header->second.data(), header->second.size()}, session);
        }
      }
      const absl::Cleanup tell_client = [&, transaction = session.transaction_id,
                                         state = SessionStateToSend(session)] {
        if (session.transaction_id != transaction) {
          context.AddTrailingMetadata(std::string(kTransactionHeader),
                                      TransactionIdToSend(session));
        }
        if (const std::string now = SessionStateToSend(session); now != state) {
          context.AddTrailingMetadata(std::string(kSessionHeader), now);
        }
      };
      body(rpc);
    });
  }

  template <typename Message, typename Response, typename Body>
  grpc::Status ServeUnary(Context& context, const RequestPolicy& policy,
                          Unary<Message, Response>& stream, const Body& body) {
    return Serve(context, policy, [&](Request& rpc) {
      Response response;
      body(rpc, ReadMessage<Message>(rpc, stream), response);
      stream.WriteLast(response, {});
    });
  }

  void Answer(const v1::ExecuteRequest& request, SnapshotPtr snapshot, Request& rpc,
              ResultSender& sender) {
    CheckFormat(request.format());
    const PreparedStatement statement(request.sql());
    rpc.activity().session().SetDefaultZone(request.time_zone());
    StatementOptions options{.snapshot = std::move(snapshot)};
    const absl::TimeZone zone =
        request.parameters().empty() ? absl::UTCTimeZone() : engine_.ZoneOf(rpc.activity());
    for (const v1::Value& parameter : request.parameters()) {
      options.parameters.push_back(wire::Decode(parameter, zone));
    }
    sender.Send(engine_.Execute(statement, options, rpc.activity()), request.format());
  }

  void Answer(const v1::AggregateRequest& request, SnapshotPtr snapshot, Request& rpc,
              ResultSender& sender) {
    CheckFormat(request.format());
    const std::string& named = request.query().time_zone();
    rpc.activity().session().SetDefaultZone(named);
    const absl::TimeZone zone =
        named.empty() ? engine_.ZoneOf(rpc.activity()) : TimeZoneNamed(named);
    const AggregateQuery query = wire::Decode(request.query(), zone);
    rpc.HoldStatement(WriteAggregateSql(query, {"", query.table}).text);
    sender.Send(engine_.Aggregate(query, std::move(snapshot), rpc.activity()), request.format());
  }

  Engine& engine_;
  Gate& gate_;
  std::atomic<int> follow_count_ = 0;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeNativeService(Engine& engine, Gate& gate) {
  return std::make_unique<NativeService>(engine, gate);
}

}  // namespace orrery
