#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "server/access/access_options.h"
#include "server/admission/gate_options.h"
#include "server/replica/follow_options.h"
#include "storage/rollups/rollup_mode.h"

namespace orrery {

struct DaemonOptions {
  std::string data;
  std::size_t threads = 1;
  /// For the whole process.
  std::size_t memory_limit_bytes = std::size_t{1} << 30;
  std::optional<std::uint64_t> spill_limit_bytes;
  /// 0 leaves it to storage.
  std::size_t block_rows = 0;
  std::optional<std::uint64_t> rollup_budget_bytes;
  RollupMode rollup_mode = RollupMode::kNormal;
  bool background_maintenance = true;
  AccessOptions access;
  GateOptions gate;
  FollowOptions follow;
  std::size_t max_connections = 4096;
  /// A second address, without TLS, that serves only health checks. May be empty.
  std::string health_listen;
  /// `HOST:PORT`, or empty for no metrics.
  std::string metrics_listen;
  std::uint32_t shutdown_grace_seconds = 5;
  std::uint32_t transaction_timeout_seconds = 300;
  /// 0 means never.
  std::uint32_t scrub_interval_seconds = 7 * 24 * 3600;
};

}  // namespace orrery
