#pragma once

#include <string>
#include <string_view>

#include "engine/shard/fingerprints.h"
#include "runtime/periodic_task.h"
#include "server/flight/statement_store.h"
#include "server/flight/streams.h"

namespace orrery::shard::v1 {
class Request;
class Response;
}  // namespace orrery::shard::v1

namespace orrery::flight {

/// Serves proto/flight/shard.proto.
///
/// Thread safety: safe.
class ShardService {
 public:
  static constexpr std::string_view kActionPrefix = "orrery.";

  explicit ShardService(Engine& engine);

  /// Takes and returns JSON.
  [[nodiscard]] std::string Act(Call& call, std::string_view action, const std::string& body);

  /// These return false if the command is not the ticket of a split query.
  bool SendPartials(Call& call, const Command& ticket, Download& download);
  bool Finish(Call& call, Upload& upload, Download& download);

 private:
  using Request = shard::v1::Request;
  using Response = shard::v1::Response;

  void Write(Call& call, const Request& request, const shard::ShardRecord& record);
  void PlanLoad(Call& call, const Request& request, const shard::ShardRecord& record,
                Response& response);
  void Split(Call& call, const Request& request, const shard::ShardRecord& record,
             Response& response);
  [[nodiscard]] std::shared_ptr<const shard::PinnedQuery> Find(Call& call, const Command& ticket);
  [[nodiscard]] Rights RightsOf(Call& call) const;

  Engine& engine_;
  shard::Fingerprints fingerprints_;
  StatementStore queries_;
  /// Lets snapshots go even if no client calls again.
  PeriodicTask sweeper_;
};

}  // namespace orrery::flight
