#include "server/flight/shard_service.h"

#include <absl/time/clock.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "engine/bind/nameless_errors.h"
#include "engine/shard/cluster_writes.h"
#include "engine/shard/pinned_query.h"
#include "engine/system/descriptions.h"
#include "proto/flight/ipc_schema.h"
#include "proto/flight/shard.pb.h"
#include "proto/types/error.h"

namespace orrery::flight {
namespace {

namespace json = google::protobuf::util;
namespace v1 = shard::v1;

constexpr StatementStore::Limits kQueryLimits{.idle_time = std::chrono::hours(1),
                                              .statements_per_caller = 256};
constexpr std::chrono::minutes kSweepInterval(1);
constexpr absl::Duration kMostClockSkew = absl::Minutes(5);

std::string Framed(const Schema& schema) { return EncodeFramedSchema(ToArrow(schema)); }

void EncodePlace(const shard::Place& place, v1::Place& message) {
  message.set_cluster_id(place.cluster_id);
  message.set_position(static_cast<int>(place.position));
  message.set_shard_count(static_cast<int>(place.shard_count));
}

void EncodeRecipe(const shard::SplitRecipe& recipe, v1::Split& split) {
  split.set_needs_every_shard(recipe.needs_every_shard);
  split.set_partial_schema(Framed(recipe.partial_schema));
  if (recipe.group_count) {
    split.set_group_count(static_cast<int>(*recipe.group_count));
  }
  for (const auto& [function, inputs] : recipe.merges) {
    v1::Split::Merge& merge = *split.add_merges();
    merge.set_function(function);
    merge.mutable_inputs()->Add(inputs.begin(), inputs.end());
  }
  split.set_merged_schema(Framed(recipe.merged_schema));
  split.mutable_final_sources()->Add(recipe.final_sources.begin(), recipe.final_sources.end());
  split.set_final_schema(Framed(recipe.final_schema));
  for (const std::string& name : recipe.column_names) {
    split.add_column_names(name);
  }
  for (const auto& [column, order] : recipe.order) {
    v1::Split::SortKey& key = *split.add_order();
    key.set_column(static_cast<int>(column));
    key.set_descending(order.descending);
    key.set_nulls_first(order.nulls_first);
  }
  if (recipe.limit.count) {
    split.set_limit(*recipe.limit.count);
  }
  split.set_offset(recipe.limit.offset);
}

Batch ReadMergedRows(Upload& upload, const Schema& schema, MemoryReservation& reservation) {
  const auto has_type = [](const ArrowField& given, const Field& wanted) {
    return SqlTypeOf(given) == wanted.type;
  };
  if (schema.empty() || !std::ranges::equal(upload.ReadSchema(), schema, has_type)) {
    Fail(ErrorCode::kInvalidArgument, "The rows do not have the query's merged schema.");
  }
  Batch merged;
  for (const Field& field : schema) {
    merged.columns.emplace_back(field.type);
  }
  upload.ReadBatches([&](const RecordBatch& batch) {
    batch.ForEachPart([&](const Batch& rows) {
      merged.Append(rows);
      reservation.Resize(merged.ByteSize());
    });
  });
  return merged;
}

shard::PinnedQuery Pin(Engine& engine, Call& call, const v1::Request& request,
                       const shard::ShardRecord& record) {
  return {request.sql(),
          call.session().zone,
          request.now_micros(),
          record,
          engine.SearchPathOf(call.activity()),
          call.caller()};
}

}  // namespace

ShardService::ShardService(Engine& engine)
    : engine_(engine),
      fingerprints_(engine),
      queries_("query's snapshot", kQueryLimits),
      sweeper_(kSweepInterval, kSweepInterval, [this](const Cancellation&) { queries_.Sweep(); }) {}

std::string ShardService::Act(Call& call, std::string_view action, const std::string& body) {
  Request request;
  if (const auto status = json::JsonStringToMessage(body, &request); !status.ok()) {
    Fail(ErrorCode::kInvalidArgument, "The body of {} is not a shard request in JSON: {}", action,
         status.message().as_string());
  }
  call.rpc.Admit(request.sql().empty() ? action : request.sql());
  const shard::ShardRecord record(engine_, engine_.snapshot(), call.activity());
  Response response;
  if (record.place()) {
    EncodePlace(*record.place(), *response.mutable_place());
  }

  const std::string_view name = action.substr(kActionPrefix.size());
  if (name == "Place") {
    response.set_has_tables(record.has_user_tables());
  } else if (name == "TakePlace") {
    const v1::Place& place = request.place();
    shard::ShardRecord::WritePlace(
        engine_, {place.cluster_id(), place.position(), place.shard_count()}, call.activity());
  } else if (name == "Statements") {
    for (const ParsedStatement& statement : ParseSql(request.sql())) {
      response.add_statements(request.sql().substr(statement.offset, statement.length));
    }
  } else if (name == "Write") {
    Write(call, request, record);
  } else if (name == "PlanLoad") {
    PlanLoad(call, request, record, response);
  } else if (name == "Split") {
    Split(call, request, record, response);
  } else if (name == "Release") {
    for (const std::string& bytes : request.tickets()) {
      if (const auto ticket = Command(bytes).As<v1::SplitTicket>()) {
        queries_.Remove(call.caller(), ticket->handle());
      }
    }
  } else {
    Fail(ErrorCode::kUnsupported, "The Flight action \"{}\" is not supported.", action);
  }

  json::JsonPrintOptions style;
  style.always_print_primitive_fields = true;
  style.preserve_proto_field_names = true;
  std::string text;
  Require(json::MessageToJsonString(response, &text, style).ok(), "a response prints as JSON");
  return text;
}

void ShardService::Write(Call& call, const Request& request, const shard::ShardRecord& record) {
  call.activity().caller().RequireWriter("A statement that writes");
  const Rights rights = RightsOf(call);
  const shard::PinnedQuery pinned = Pin(engine_, call, request, record);
  const auto statement = pinned.BindStatement(rights);
  HidingNames(rights, [&] { shard::CheckRunsOnEveryShard(statement, record); });
  const std::vector<Value> no_parameters;
  engine_.ExecuteMany(PreparedStatement(request.sql()), {&no_parameters, 1}, call.activity());
}

void ShardService::PlanLoad(Call& call, const Request& request, const shard::ShardRecord& record,
                            Response& response) {
  call.activity().caller().RequireWriter("Loading");
  const Rights rights = RightsOf(call);
  const v1::LoadRequest& load = request.load();
  const Table& table = TableNamed({.snapshot = record.snapshot().get(),
                                   .search_path = engine_.SearchPathOf(call.activity()),
                                   .rights = rights},
                                  load.table());
  const TableDefinition& definition = table.definition();
  const std::optional<std::size_t> key = HidingNames(
      rights, [&] { return shard::ChooseShardKey(table, load.shard_by(), rights, record); });

  v1::LoadPlan& plan = *response.mutable_load();
  Schema schema;
  bool is_dated = load.has_as_of() || !definition.time_key;
  for (const std::string& name : load.columns()) {
    const std::size_t column = ColumnNamed(rights, definition, name);
    if (column == key) {
      plan.set_key(static_cast<int>(schema.size()));
    }
    is_dated |= column == definition.time_key;
    schema.push_back({name, definition.columns[column].type});
  }
  plan.set_schema(Framed(schema));
  if (!is_dated) {
    Fail(ErrorCode::kInvalidArgument,
         "The rows for \"{}\" lack its time key, so give as_of: shards do not share a clock. A "
         "first load may take effect at -infinity.",
         definition.name);
  }
  if (key && !plan.has_key()) {
    if (!rights.MaySee(definition, *key)) {
      Fail(ErrorCode::kPermissionDenied,
           "The rows for \"{}\" lack its shard key. An admin can GRANT INSERT on it.",
           definition.name);
    }
    Fail(ErrorCode::kInvalidArgument, R"(The rows for "{}" lack its shard key, "{}".)",
         definition.name, definition.columns[*key].name);
  }
  if (key && !record.KeyOf(definition)) {
    shard::ShardRecord::WriteKey(engine_, definition, *key, call.activity());
  }
  // A load knows its batch id as it begins. This one is dropped without a commit.
  const LoadRequest trial{.targets = {{.table = load.table(),
                                       .columns = {load.columns().begin(), load.columns().end()}}},
                          .batch_id = load.batch_id()};
  plan.set_is_loaded(engine_.BeginLoad(trial, call.activity())->already_loaded());
}

void ShardService::Split(Call& call, const Request& request, const shard::ShardRecord& record,
                         Response& response) {
  // A view or a policy may choose its rows by the time.
  if (call.activity().caller().role == Role::kLimited &&
      absl::AbsDuration(absl::FromUnixMicros(request.now_micros()) - absl::Now()) >
          kMostClockSkew) {
    Fail(ErrorCode::kPermissionDenied,
         "A limited token's clock must be within {} minutes of the server's. Set it right.",
         absl::ToInt64Minutes(kMostClockSkew));
  }
  auto query = std::make_shared<const shard::PinnedQuery>(Pin(engine_, call, request, record));
  v1::Split& split = *response.mutable_split();
  EncodeRecipe(query->Split(RightsOf(call)).Recipe(), split);
  const auto fingerprints = fingerprints_.Of(*query, call.activity());
  split.mutable_fingerprints()->insert(fingerprints.begin(), fingerprints.end());
  v1::SplitTicket ticket;
  ticket.set_handle(
      queries_.Add(call.caller(), {.sql = request.sql(), .pinned = std::move(query)}));
  split.set_ticket(Command::Pack(ticket));
}

Rights ShardService::RightsOf(Call& call) const {
  return engine_.RightsOf(call.activity().caller());
}

std::shared_ptr<const shard::PinnedQuery> ShardService::Find(Call& call, const Command& ticket) {
  const auto message = ticket.As<v1::SplitTicket>();
  if (!message) {
    return nullptr;
  }
  const auto stored = queries_.Find(call.caller(), message->handle());
  call.rpc.Admit(stored->sql);
  return stored->pinned;
}

bool ShardService::SendPartials(Call& call, const Command& ticket, Download& download) {
  const auto query = Find(call, ticket);
  if (!query) {
    return false;
  }
  const Rights rights = RightsOf(call);
  const shard::QuerySplit split = query->Split(rights);
  download.SendSchema(ToArrow(split.Recipe().partial_schema));
  for (std::size_t part = 0; part < split.part_count(); ++part) {
    download.SendAllRows(engine_.Run(query->Split(rights).TakePart(part), query->record.snapshot(),
                                     call.activity()));
  }
  return true;
}

bool ShardService::Finish(Call& call, Upload& upload, Download& download) {
  const auto query = Find(call, upload.command());
  if (!query) {
    return false;
  }
  shard::QuerySplit split = query->Split(RightsOf(call));
  MemoryReservation reservation(call.activity().reading_memory(), "merged rows");
  Batch merged = ReadMergedRows(upload, split.Recipe().merged_schema, reservation);
  download.SendResult(engine_.Run(std::move(split).TakeFinish(std::move(merged)),
                                  query->record.snapshot(), call.activity()));
  return true;
}

}  // namespace orrery::flight
