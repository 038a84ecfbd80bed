#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace orrery {

/// The daemon's Prometheus metrics.
///
/// Thread safety: `CountRequest` is safe. Gauges are added before `Expose`.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  /// `read` is called at each scrape, from another thread.
  void AddGauge(std::string name, std::string help, std::function<double()> read);

  void CountRequest(std::string_view rpc, std::string_view outcome, absl::Duration elapsed,
                    std::uint64_t rows);

  /// Serves `/metrics` over HTTP at `HOST:PORT`, and logs where, for as long as the result lives.
  /// Throws: kUnavailable.
  [[nodiscard]] std::shared_ptr<void> Expose(const std::string& address) const;

 private:
  struct Collection;

  std::shared_ptr<Collection> collection_;
};

}  // namespace orrery
