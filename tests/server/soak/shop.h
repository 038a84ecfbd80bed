#pragma once

#include <atomic>
#include <cstdint>
#include <random>

#include "client/library/client.h"

namespace orrery {

/// Tables whose every commit keeps a few invariants, and queries that check them.
///
/// Each day has the same sales and one row in a ledger, and only the latest days are kept. Every
/// product has the same price. A query throws kInternal if its answer breaks any of this.
///
/// Thread safety: safe, with one thread for each kind of write.
class Shop {
 public:
  /// Creates and fills the tables, or carries on from an earlier run.
  explicit Shop(const Client& client);

  /// Adds a day and drops the oldest, in one commit.
  void AddDay(const Client& client);
  void RaisePrices(const Client& client);

  void CheckRandomQuery(const Client& client, std::mt19937& random,
                        const CallOptions& options) const;

 private:
  void CheckDays(const Client& client, const CallOptions& options) const;
  void CheckRevenue(const Client& client, const CallOptions& options) const;

  /// As last acknowledged, so no later query may see less.
  std::atomic<std::int64_t> last_day_ = 0;
  std::atomic<std::int64_t> price_ = 0;
};

}  // namespace orrery
