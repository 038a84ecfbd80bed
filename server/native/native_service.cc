#include "server/native/native_service.h"

#include <grpcpp/grpcpp.h>

#include <string>
#include <string_view>
#include <utility>

#include "engine/api/aggregate_sql.h"
#include "proto/orrery/v1/orrery.grpc.pb.h"
#include "proto/types/error.h"
#include "proto/wire/aggregates.h"
#include "proto/wire/descriptions.h"
#include "proto/wire/values.h"
#include "server/native/load_call.h"
#include "server/native/result_sender.h"

namespace orrery {
namespace {

using Context = grpc::ServerContext;
using ResultStream = grpc::ServerWriter<v1::ExecuteResponse>;
using SnapshotPtr = std::shared_ptr<const Snapshot>;

constexpr int kMaxBatchQueries = 1000;

void CheckFormat(v1::ResultFormat format) {
  if (!v1::ResultFormat_IsValid(format)) {
    Fail(ErrorCode::kInvalidArgument, "There is no result format with number {}.",
         static_cast<int>(format));
  }
}

class NativeService final : public v1::Orrery::Service {
 public:
  NativeService(Engine& engine, Gate& gate) : engine_(engine), gate_(gate) {}

  grpc::Status Execute(Context* context, const v1::ExecuteRequest* request,
                       ResultStream* stream) override {
    return gate_.Serve(*context, {"Execute", Role::kRead}, [&](Rpc& rpc) {
      rpc.HoldMessage(request->ByteSizeLong());
      rpc.Admit(request->sql());
      ResultSender sender(rpc, *stream);
      Answer(*request, nullptr, rpc, sender);
      sender.Finish();
    });
  }

  grpc::Status Aggregate(Context* context, const v1::AggregateRequest* request,
                         ResultStream* stream) override {
    return gate_.Serve(*context, {"Aggregate", Role::kRead}, [&](Rpc& rpc) {
      rpc.HoldMessage(request->ByteSizeLong());
      rpc.Admit(request->query().table());
      ResultSender sender(rpc, *stream);
      Answer(*request, nullptr, rpc, sender);
      sender.Finish();
    });
  }

  grpc::Status ExecuteBatch(Context* context, const v1::ExecuteBatchRequest* request,
                            ResultStream* stream) override {
    return gate_.Serve(*context, {"ExecuteBatch", Role::kRead}, [&](Rpc& rpc) {
      if (request->queries_size() > kMaxBatchQueries) {
        Fail(ErrorCode::kInvalidArgument, "A batch has {} queries, but the limit is {}.",
             request->queries_size(), kMaxBatchQueries);
      }
      rpc.HoldMessage(request->ByteSizeLong());
      rpc.Admit("");
      const SnapshotPtr snapshot = engine_.snapshot();
      ResultSender sender(rpc, *stream);
      for (int i = 0; i < request->queries_size(); ++i) {
        const v1::ExecuteBatchRequest::Query& query = request->queries(i);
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

  grpc::Status DescribeStatement(Context* context, const v1::DescribeStatementRequest* request,
                                 v1::DescribeStatementResponse* response) override {
    return gate_.Serve(*context, {"DescribeStatement", Role::kRead}, [&](Rpc& rpc) {
      rpc.Admit(request->sql());
      const StatementTypes types =
          engine_.Describe(PreparedStatement(request->sql()), rpc.activity());
      for (const Type type : types.parameter_types) {
        wire::Encode(type, *response->add_parameter_types());
      }
      response->set_returns_rows(types.returns_rows);
      wire::Encode(types.schema, *response->mutable_fields());
    });
  }

  grpc::Status ListTables(Context* context, const v1::ListTablesRequest* request,
                          v1::ListTablesResponse* response) override {
    return gate_.Serve(*context, {"ListTables", Role::kRead}, [&](Rpc& rpc) {
      rpc.Admit(request->name());
      if (!request->name().empty()) {
        return wire::Encode(engine_.DescribeTable(request->name()), *response->add_tables());
      }
      for (const TableDescription& table : engine_.ListTables()) {
        wire::Encode(table, *response->add_tables());
      }
    });
  }

  grpc::Status Load(Context* context, LoadCallStream* stream) override {
    return gate_.Serve(*context, {"Load", Role::kWrite},
                       [&](Rpc& rpc) { ServeLoad(engine_, rpc, *stream); });
  }

  grpc::Status CancelQuery(Context* context, const v1::CancelQueryRequest* request,
                           v1::CancelQueryResponse* /*response*/) override {
    // It takes no turn, so that it works when every turn is taken.
    return gate_.Serve(*context, {"CancelQuery", Role::kRead}, [&](Rpc& rpc) {
      rpc.activity().SetText(std::to_string(request->query_id()));
      engine_.activities().Cancel(request->query_id(), rpc.activity().caller());
    });
  }

  grpc::Status Compact(Context* context, const v1::CompactRequest* request,
                       v1::CompactResponse* /*response*/) override {
    return gate_.Serve(*context, {"Compact", Role::kAdmin}, [&](Rpc& rpc) {
      rpc.Admit(request->table());
      engine_.Compact(request->table(), rpc.activity());
    });
  }

  grpc::Status Check(Context* context, const v1::CheckRequest* /*request*/,
                     v1::CheckResponse* response) override {
    return gate_.Serve(*context, {"Check", Role::kAdmin}, [&](Rpc& rpc) {
      rpc.Admit("");
      const CheckResult result = engine_.Check(rpc.activity());
      response->set_files_checked(result.files_checked);
      response->set_bytes_checked(result.bytes_checked);
      response->mutable_problems()->Assign(result.problems.begin(), result.problems.end());
    });
  }

  grpc::Status Backup(Context* context, const v1::BackupRequest* /*request*/,
                      grpc::ServerWriter<v1::BackupResponse>* stream) override {
    return gate_.Serve(*context, {"Backup", Role::kAdmin}, [&](Rpc& rpc) {
      rpc.Admit("");
      v1::BackupResponse response;
      const auto send = [&](const std::string& file_name, std::string_view piece) {
        response.set_file_name(file_name);
        response.mutable_data()->assign(piece);
        rpc.Write(*stream, response);
      };
      engine_.Backup(send, rpc.activity());
    });
  }

 private:
  void Answer(const v1::ExecuteRequest& request, SnapshotPtr snapshot, Rpc& rpc,
              ResultSender& sender) {
    CheckFormat(request.format());
    const PreparedStatement statement(request.sql());
    StatementOptions options{.zone = RequestZone(request.time_zone()),
                             .snapshot = std::move(snapshot)};
    for (const v1::Value& parameter : request.parameters()) {
      options.parameters.push_back(wire::Decode(parameter, options.zone));
    }
    sender.Send(engine_.Execute(statement, options, rpc.activity()), request.format(),
                options.zone);
  }

  void Answer(const v1::AggregateRequest& request, SnapshotPtr snapshot, Rpc& rpc,
              ResultSender& sender) {
    CheckFormat(request.format());
    const absl::TimeZone zone = RequestZone(request.query().time_zone());
    const AggregateQuery query = wire::Decode(request.query(), zone);
    rpc.HoldStatement(WriteAggregateSql(query).text);
    sender.Send(engine_.Aggregate(query, std::move(snapshot), rpc.activity()), request.format(),
                zone);
  }

  Engine& engine_;
  Gate& gate_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeNativeService(Engine& engine, Gate& gate) {
  return std::make_unique<NativeService>(engine, gate);
}

}  // namespace orrery
