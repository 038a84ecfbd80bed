#include "server/telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <spdlog/spdlog.h>

#include <utility>
#include <vector>

#include "proto/types/error.h"

namespace orrery {

struct Metrics::Collection : prometheus::Collectable {
  struct Gauge {
    std::string name;
    std::string help;
    std::function<double()> read;
  };

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> families = registry.Collect();
    for (const Gauge& gauge : gauges) {
      prometheus::ClientMetric sample;
      sample.gauge.value = gauge.read();
      families.push_back({gauge.name, gauge.help, prometheus::MetricType::Gauge, {sample}});
    }
    return families;
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests = prometheus::BuildCounter()
                                                          .Name("orrery_requests_total")
                                                          .Help("Requests that have ended.")
                                                          .Register(registry);
  prometheus::Family<prometheus::Counter>& rows = prometheus::BuildCounter()
                                                      .Name("orrery_rows_total")
                                                      .Help("Rows returned, received or changed.")
                                                      .Register(registry);
  prometheus::Family<prometheus::Histogram>& durations =
      prometheus::BuildHistogram()
          .Name("orrery_request_duration_seconds")
          .Help("From a request's arrival to its end.")
          .Register(registry);
  const prometheus::Histogram::BucketBoundaries bucket_seconds = {
      0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300};
  std::vector<Gauge> gauges;
};

Metrics::Metrics() : collection_(std::make_shared<Collection>()) {}
Metrics::~Metrics() = default;

void Metrics::AddGauge(std::string name, std::string help, std::function<double()> read) {
  collection_->gauges.push_back({std::move(name), std::move(help), std::move(read)});
}

void Metrics::CountRequest(std::string_view rpc, std::string_view outcome, absl::Duration elapsed,
                           std::uint64_t rows) {
  prometheus::Labels labels = {{"rpc", std::string(rpc)}};
  collection_->rows.Add(labels).Increment(static_cast<double>(rows));
  collection_->durations.Add(labels, collection_->bucket_seconds)
      .Observe(absl::ToDoubleSeconds(elapsed));
  labels.emplace("status", outcome);
  collection_->requests.Add(labels).Increment();
}

std::shared_ptr<void> Metrics::Expose(const std::string& address) const {
  std::shared_ptr<prometheus::Exposer> exposer;
  try {
    exposer = std::make_shared<prometheus::Exposer>(address);
  } catch (const std::exception&) {
    Fail(ErrorCode::kUnavailable,
         "Cannot serve metrics at {}. Check the address, and that no other program uses it.",
         address);
  }
  exposer->RegisterCollectable(collection_);
  spdlog::info("serving metrics at http://{}:{}/metrics", address.substr(0, address.rfind(':')),
               exposer->GetListeningPorts().front());
  return exposer;
}

}  // namespace orrery
