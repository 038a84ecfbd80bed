#include "client/sources/read_in_order.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace orrery::sources {
namespace {

/// One stream cannot carry what more threads would parse.
constexpr int kMaxReaderThreads = 8;

class OrderedRun {
 public:
  OrderedRun(const PieceReader& reader, const PieceHandler& handler)
      : reader_(reader), handler_(handler) {}

  void Work() {
    while (!ended_) {
      std::uint64_t turn = 0;
      std::function<void()> finish;
      try {
        if (const PieceTask task = Take(turn)) {
          finish = handler_(task());
        }
      } catch (...) {
        ended_ = true;
        finish = [error = std::current_exception()] { std::rethrow_exception(error); };
      }
      FinishInTurn(turn, finish);
    }
  }

  void ThrowFirstError() const {
    if (error_) {
      std::rethrow_exception(error_);
    }
  }

 private:
  PieceTask Take(std::uint64_t& turn) {
    const std::scoped_lock lock(read_mutex_);
    turn = turns_taken_++;
    // Stays set if the reader throws, so that it is not called again.
    if (std::exchange(reader_done_, true)) {
      ended_ = true;
      return {};
    }
    PieceTask task = reader_();
    reader_done_ = !task;
    return task;
  }

  void FinishInTurn(std::uint64_t turn, const std::function<void()>& finish) {
    std::unique_lock lock(finish_mutex_);
    turn_finished_.wait(lock, [&] { return turns_finished_ == turn; });
    try {
      if (finish && !error_) {
        finish();
      }
    } catch (...) {
      error_ = std::current_exception();
      ended_ = true;
    }
    ++turns_finished_;
    turn_finished_.notify_all();
  }

  const PieceReader& reader_;
  const PieceHandler& handler_;
  std::atomic<bool> ended_ = false;

  std::mutex read_mutex_;
  std::uint64_t turns_taken_ = 0;
  bool reader_done_ = false;

  std::mutex finish_mutex_;
  std::condition_variable turn_finished_;
  std::uint64_t turns_finished_ = 0;
  std::exception_ptr error_;
};

}  // namespace

std::size_t ReaderThreads() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0
             ? std::min(CPU_COUNT(&cores), kMaxReaderThreads)
             : 1;
}

void ReadInOrder(const PieceReader& reader, std::size_t threads, const PieceHandler& handler) {
  OrderedRun run(reader, handler);
  {
    std::vector<std::jthread> workers;
    for (std::size_t i = 1; i < threads; ++i) {
      workers.emplace_back([&run] { run.Work(); });
    }
    run.Work();
  }
  run.ThrowFirstError();
}

}  // namespace orrery::sources
