#include "runtime/scheduler.h"

#include <algorithm>
#include <chrono>
#include <exception>

#include "runtime/task_scope.h"

namespace orrery {
namespace {

using Clock = std::chrono::steady_clock;

// Background time is charged at this multiple, which leaves it about 5% beside one query.
constexpr int kBackgroundCost = 20;

thread_local bool is_in_morsel = false;

}  // namespace

struct Scheduler::Job {
  const MorselTask& task;
  const Cancellation& cancellation;
  const std::size_t morsel_count;
  const int cost;
  MemoryBudget* const memory;
  Clock::duration charged{};
  std::size_t next_morsel = 0;
  std::size_t running = 0;
  std::exception_ptr failure;
  Condition ended;

  [[nodiscard]] bool exhausted() const { return failure || next_morsel == morsel_count; }
};

Scheduler::Scheduler(std::size_t thread_count) {
  const MutexLock lock(mutex_);
  threads_.reserve(thread_count);
  for (std::size_t worker = thread_count; worker-- > 0;) {
    free_workers_.push_back(worker);
    threads_.emplace_back([this] { Work(); });
  }
}

Scheduler::~Scheduler() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.NotifyAll();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void Scheduler::Run(std::size_t morsel_count, const MorselTask& task,
                    const Cancellation& cancellation, Priority priority, MemoryBudget* memory) {
  const bool background = priority == Priority::kBackground;
  if (morsel_count == 0 || is_in_morsel || (morsel_count == 1 && !background)) {
    for (std::size_t morsel = 0; morsel < morsel_count; ++morsel) {
      cancellation.Check();
      task(morsel, 0);
    }
    return;
  }
  Job job{task, cancellation, morsel_count, background ? kBackgroundCost : 1, memory};
  const MutexLock lock(mutex_);
  if (!jobs_.empty()) {
    // A newcomer starts level with the least served job, so that old jobs are never starved.
    job.charged = std::ranges::min(jobs_, {}, &Job::charged)->charged;
    if (background) {
      job.charged += std::chrono::milliseconds(kBackgroundCost);
    }
  }
  jobs_.insert(jobs_.begin(), &job);
  if (!background && jobs_.size() == 1 && !free_workers_.empty()) {
    for (std::size_t wanted = std::min(morsel_count, free_workers_.size()); wanted > 1; --wanted) {
      work_arrived_.NotifyOne();
    }
    // It keeps the mutex between morsels, so nobody takes the worker that it has just freed.
    while (!job.exhausted() && jobs_.size() == 1) {
      RunMorsel(job);
    }
  }
  if (!jobs_.empty()) {
    work_arrived_.NotifyAll();
  }
  while (!job.exhausted() || job.running > 0) {
    job.ended.Wait(mutex_);
  }
  if (job.failure) {
    std::rethrow_exception(job.failure);
  }
}

void Scheduler::Work() {
  const MutexLock lock(mutex_);
  while (!stopping_) {
    if (jobs_.empty() || free_workers_.empty()) {
      work_arrived_.Wait(mutex_);
    } else {
      RunMorsel(**std::ranges::min_element(jobs_, {}, &Job::charged));
    }
  }
}

void Scheduler::RunMorsel(Job& job) {
  const std::size_t worker = free_workers_.back();
  free_workers_.pop_back();
  const std::size_t morsel = job.next_morsel++;
  ++job.running;
  if (job.exhausted()) {
    std::erase(jobs_, &job);
  }
  mutex_.Unlock();

  const Clock::time_point start = Clock::now();
  std::exception_ptr failure;
  is_in_morsel = true;
  try {
    const TaskScope scope(job.cancellation, job.memory);
    job.cancellation.Check();
    job.task(morsel, worker);
  } catch (...) {
    failure = std::current_exception();
  }
  is_in_morsel = false;
  const Clock::duration elapsed = Clock::now() - start;

  mutex_.Lock();
  free_workers_.push_back(worker);
  job.charged += elapsed * job.cost;
  if (failure && !job.failure) {
    job.failure = std::move(failure);
    std::erase(jobs_, &job);
  }
  if (--job.running == 0 && job.exhausted()) {
    job.ended.NotifyOne();
  }
}

}  // namespace orrery
