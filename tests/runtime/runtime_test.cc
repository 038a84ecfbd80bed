#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "proto/types/error.h"
#include "runtime/budgeted_array.h"
#include "runtime/task_context.h"

namespace orrery {
namespace {

auto FailsWith(ErrorCode code) {
  return testing::Throws<Error>(testing::Property(&Error::code, code));
}

TEST(MemoryBudget, RefusesWhatItCannotCoverAndNamesThePurpose) {
  MemoryBudget budget(1000);
  {
    MemoryReservation first(budget, "A load");
    first.Resize(700);
    MemoryReservation second(budget, "GROUP BY");
    EXPECT_FALSE(second.TryResize(301));
    EXPECT_THAT([&] { second.Resize(301); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("GROUP BY")));
    EXPECT_EQ(budget.used_bytes(), 700);
    EXPECT_TRUE(second.TryResize(300));
  }
  EXPECT_EQ(budget.used_bytes(), 0);
}

TEST(BudgetedArray, KeepsItsContentsWhetherItCanGrowOrNot) {
  MemoryBudget budget(16 << 20);
  {
    BudgetedArray<int> numbers(budget, "A test");
    numbers.Append(7);
    numbers.GrowTo(1 << 20);
    EXPECT_THAT([&] { numbers.GrowTo(8 << 20); }, FailsWith(ErrorCode::kResourceExhausted));
    EXPECT_EQ(numbers[0], 7);
    EXPECT_EQ(std::ranges::count(numbers.span(), 0), (1 << 20) - 1);
    EXPECT_GE(budget.used_bytes(), 4 << 20);
  }
  EXPECT_EQ(budget.used_bytes(), 0);
}

class SchedulerTest : public testing::Test {
 protected:
  void Run(std::size_t morsels, const MorselTask& task) {
    scheduler_.Run(morsels, task, cancellation_, Priority::kForeground);
  }

  Scheduler scheduler_{3};
  Cancellation cancellation_;
};

TEST_F(SchedulerTest, RunsEachMorselOnceAndNestedJobsInPlace) {
  std::vector<int> runs(500);
  Run(100, [&](std::size_t outer, std::size_t /*worker*/) {
    Run(5, [&](std::size_t inner, std::size_t /*worker*/) { ++runs[outer * 5 + inner]; });
  });
  EXPECT_THAT(runs, testing::Each(1));
}

TEST_F(SchedulerTest, MorselsThatRunTogetherHaveDifferentWorkers) {
  std::latch all_running(3);
  std::vector<std::size_t> workers(3);
  Run(3, [&](std::size_t morsel, std::size_t worker) {
    workers[morsel] = worker;
    all_running.arrive_and_wait();
  });
  EXPECT_THAT(workers, testing::UnorderedElementsAre(0, 1, 2));
}

TEST_F(SchedulerTest, CallersThatWorkTakeThePlaceOfThreads) {
  std::array<std::atomic<int>, 3> running{};
  std::atomic<int> done = 0;
  const auto task = [&](std::size_t /*morsel*/, std::size_t worker) {
    EXPECT_EQ(running.at(worker)++, 0);
    std::this_thread::yield();
    --running.at(worker);
    ++done;
  };
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int job = 0; job < 50; ++job) {
        Run(4, task);
      }
    });
  }
  callers.clear();
  EXPECT_EQ(done, 8 * 50 * 4);
}

TEST_F(SchedulerTest, AFailureOrACancellationEndsAnEndlessJob) {
  constexpr std::size_t kEndless = ~std::size_t{0};
  const auto fail = [](std::size_t morsel, std::size_t /*worker*/) {
    Require(morsel != 10, "no tenth morsel");
  };
  EXPECT_THAT([&] { Run(kEndless, fail); }, FailsWith(ErrorCode::kInternal));
  EXPECT_THAT([&] { Run(kEndless, [&](auto...) { cancellation_.Cancel(); }); },
              FailsWith(ErrorCode::kCancelled));
}

TEST_F(SchedulerTest, AShortJobIsNotStuckBehindAnEndlessOne) {
  std::atomic<bool> started = false;
  Cancellation stop;
  std::jthread endless([&] {
    const auto task = [&](auto...) {
      started = true;
      started.notify_one();
    };
    EXPECT_THROW(scheduler_.Run(~std::size_t{0}, task, stop, Priority::kForeground), Error);
  });
  started.wait(false);
  std::atomic<int> done = 0;
  Run(20, [&](auto...) { ++done; });
  stop.Cancel();
  EXPECT_EQ(done, 20);
}

}  // namespace
}  // namespace orrery
