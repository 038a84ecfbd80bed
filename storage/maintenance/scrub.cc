#include "storage/maintenance/scrub.h"

#include <exception>
#include <string>
#include "proto/types/error.h"
#include "storage/maintenance/check.h"
#include "storage/maintenance/upkeep.h"

namespace orrery {

void Scrub(Committer& committer, const Cancellation& cancellation) noexcept {
  const auto warn = [&](const std::string& message) {
    if (committer.options().warn) {
      committer.options().warn(message);
    }
  };
  try {
    const CheckReport report =
        CheckState(*committer.state(), committer.folder().files(),
                   committer.Context(cancellation, Priority::kBackground).task);
    for (const std::string& problem : report.problems) {
      warn("The scrub found damage: " + problem);
    }
    if (!report.problems.empty() && !committer.is_replica()) {
      for (const TableId id : committer.state()->TablesChangedSince({})) {
        RewriteLogs(committer, id, cancellation);
      }
      RewriteCatalog(committer, cancellation);
    }
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr || error->code() != ErrorCode::kCancelled) {
      warn(std::string("The scrub failed: ") + failure.what());
    }
  }
}

}  // namespace orrery
