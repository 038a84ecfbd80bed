// Usage: soak ADDRESS SECONDS
// Runs queries, appends, refreshes, compactions and cancellations together, and checks every
// answer.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/server/soak/shop.h"

namespace orrery {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr int kReaders = 64;
/// One query in this many gets a deadline that it will probably miss.
constexpr int kCancelEvery = 10;

class Soak {
 public:
  Soak(const std::string& address, std::chrono::seconds length)
      : address_(address), shop_(Client({address})), length_(length), end_(Clock::now() + length) {}

  void Run() {
    std::vector<std::future<void>> threads;
    threads.push_back(Repeat(milliseconds(50), [this](const Client& client) {
      shop_.AddDay(client);
      ++appends_;
    }));
    threads.push_back(
        Repeat(milliseconds(200), [this](const Client& client) { shop_.RaisePrices(client); }));
    threads.push_back(Repeat(milliseconds(2000), [](const Client& client) { client.Compact(); }));
    for (int reader = 0; reader < kReaders; ++reader) {
      threads.push_back(Repeat({}, [this, random = std::mt19937(reader)](
                                       const Client& client) mutable { Query(client, random); }));
    }
    for (std::future<void>& thread : threads) {
      thread.get();
    }
    Report();
  }

 private:
  std::future<void> Repeat(milliseconds pause, std::function<void(const Client&)> step) {
    return std::async(std::launch::async, [this, pause, step = std::move(step)] {
      const Client client({address_});
      do {
        step(client);
        std::this_thread::sleep_for(pause);
      } while (Clock::now() < end_);
    });
  }

  void Query(const Client& client, std::mt19937& random) {
    CallOptions options;
    if (random() % kCancelEvery == 0) {
      options.timeout = milliseconds(1 + random() % 20);
    }
    const Clock::time_point start = Clock::now();
    try {
      shop_.CheckRandomQuery(client, random, options);
    } catch (const Error& error) {
      const bool was_stopped =
          error.code() == ErrorCode::kDeadlineExceeded || error.code() == ErrorCode::kCancelled;
      if (!options.timeout || !was_stopped) {
        throw;
      }
      ++cancellations_;
      return;
    }
    const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
    const std::scoped_lock lock(mutex_);
    latencies_ms_.push_back(elapsed.count());
  }

  void Report() {
    std::ranges::sort(latencies_ms_);
    const std::size_t count = latencies_ms_.size();
    fmt::print(
        "{} right answers, {} a second, p50 {:.1f} ms, p99 {:.1f} ms; {} cancelled; {} appends\n",
        count, count / length_.count(), latencies_ms_.at(count / 2),
        latencies_ms_.at(count * 99 / 100), cancellations_.load(), appends_.load());
  }

  const std::string address_;
  Shop shop_;
  const std::chrono::seconds length_;
  const Clock::time_point end_;
  std::atomic<int> appends_ = 0;
  std::atomic<int> cancellations_ = 0;
  std::mutex mutex_;
  std::vector<double> latencies_ms_;  ///< Guarded by `mutex_`.
};

}  // namespace
}  // namespace orrery

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  try {
    orrery::Soak(arguments.at(1), std::chrono::seconds(std::stoi(arguments.at(2)))).Run();
  } catch (const std::exception& error) {
    fmt::print(stderr, "soak: {}\n", error.what());
    return 1;
  }
}
