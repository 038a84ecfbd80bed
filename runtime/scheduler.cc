#include "runtime/scheduler.h"

#include <algorithm>
#include <chrono>
#include <exception>

#include "runtime/cancellation_scope.h"

namespace orrery {
namespace {

using Clock = std::chrono::steady_clock;

// Background time is charged at this multiple, which leaves it about 5% beside one query.
constexpr int kBackgroundCost = 20;

thread_local bool is_worker_thread = false;

}  // namespace

struct Scheduler::Job {
  const MorselTask& task;
  const Cancellation& cancellation;
  const std::size_t morsel_count;
  const int cost;
  Clock::duration charged{};
  std::size_t next_morsel = 0;
  std::size_t running = 0;
  std::exception_ptr failure;
  std::condition_variable ended;

  [[nodiscard]] bool exhausted() const { return failure || next_morsel == morsel_count; }
};

Scheduler::Scheduler(std::size_t thread_count) {
  threads_.reserve(thread_count);
  for (std::size_t worker = 0; worker < thread_count; ++worker) {
    threads_.emplace_back([this, worker] { Work(worker); });
  }
}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void Scheduler::Run(std::size_t morsel_count, const MorselTask& task,
                    const Cancellation& cancellation, Priority priority) {
  const bool background = priority == Priority::kBackground;
  if (morsel_count == 0 || is_worker_thread || (morsel_count == 1 && !background)) {
    for (std::size_t morsel = 0; morsel < morsel_count; ++morsel) {
      cancellation.Check();
      task(morsel, 0);
    }
    return;
  }
  Job job{task, cancellation, morsel_count, background ? kBackgroundCost : 1};
  std::unique_lock lock(mutex_);
  if (!jobs_.empty()) {
    // A newcomer starts level with the least served job, so that old jobs are never starved.
    job.charged = std::ranges::min(jobs_, {}, &Job::charged)->charged;
    if (background) {
      job.charged += std::chrono::milliseconds(kBackgroundCost);
    }
  }
  jobs_.insert(jobs_.begin(), &job);
  work_arrived_.notify_all();
  job.ended.wait(lock, [&] { return job.exhausted() && job.running == 0; });
  if (job.failure) {
    std::rethrow_exception(job.failure);
  }
}

void Scheduler::Work(std::size_t worker) {
  is_worker_thread = true;
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (stopping_) {
      return;
    }
    Job& job = *std::ranges::min(jobs_, {}, &Job::charged);
    const std::size_t morsel = job.next_morsel++;
    ++job.running;
    if (job.exhausted()) {
      std::erase(jobs_, &job);
    }
    lock.unlock();

    const Clock::time_point start = Clock::now();
    std::exception_ptr failure;
    try {
      const CancellationScope scope(job.cancellation);
      job.cancellation.Check();
      job.task(morsel, worker);
    } catch (...) {
      failure = std::current_exception();
    }
    const Clock::duration elapsed = Clock::now() - start;

    lock.lock();
    job.charged += elapsed * job.cost;
    if (failure && !job.failure) {
      job.failure = std::move(failure);
      std::erase(jobs_, &job);
    }
    if (--job.running == 0 && job.exhausted()) {
      job.ended.notify_one();
    }
  }
}

}  // namespace orrery
