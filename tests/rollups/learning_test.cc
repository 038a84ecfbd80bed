#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/api/engine.h"
#include "engine/plan/rollups/bound_shape.h"
#include "engine/plan/rollups/learner.h"
#include "engine/plan/rollups/rollup_rows.h"
#include "engine/write/materialized_views.h"

namespace orrery::planning {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint64_t kFacts = 1000;
constexpr std::uint64_t kPlenty = 1 << 30;

/// A store without a background, and with a clock that only the test moves. The views `few`,
/// `more` and `other` are shapes of the tables `a`, `b` and `c`.
class Learning : public testing::Test {
 protected:
  Learning() {
    std::string folder = testing::TempDir() + "rollups-XXXXXX";
    folder_ = mkdtemp(folder.data());
    engine_.emplace(EngineOptions{.data = folder_ / "data", .background_maintenance = false});
    for (const char* table : {"a", "b", "c"}) {
      Execute(
          fmt::format("CREATE TABLE {} AS SELECT n FROM generate_series(1, {}) n", table, kFacts));
    }
    Execute("CREATE VIEW few AS SELECT n % 3 AS k, sum(n) FROM a GROUP BY 1");
    Execute("CREATE VIEW more AS SELECT n % 200 AS k, sum(n * 7919 % 997) FROM b GROUP BY 1");
    Execute("CREATE VIEW other AS SELECT n % 3 AS k, sum(n) FROM c GROUP BY 1");
    Open(kPlenty);
  }

  ~Learning() override {
    store_.reset();
    engine_.reset();
    std::filesystem::remove_all(folder_);
  }

  void Execute(const std::string& sql) {
    Activity activity(engine_->activities(), {.caller = {.role = Role::kAdmin}}, "Execute");
    static_cast<void>(engine_->Execute(PreparedStatement(sql), {}, activity));
  }

  /// With no rollups.
  void Open(std::uint64_t budget_bytes) {
    store_.reset();
    std::filesystem::remove_all(folder_ / "rollups");
    store_ = RollupStore::Open({.folder = folder_ / "rollups",
                                .snapshot = [this] { return engine_->snapshot(); },
                                .computer = {ComputePiece, MergePieces, DeclaredRollups},
                                .scheduler = scheduler_,
                                .memory = memory_,
                                .resident_memory = memory_,
                                .total_memory = memory_,
                                .budget_bytes = budget_bytes,
                                .block_rows = kFacts,
                                .clock = [this] { return now_; }});
    learner_.emplace(*store_);
  }

  [[nodiscard]] RollupDefinition DefinitionOf(const std::string& view) const {
    const auto snapshot = engine_->snapshot();
    return RollupOfView(*snapshot->FindView(QualifiedName::InDefaultSchema(view)), *snapshot);
  }

  /// Without the learner. Null if the store refuses.
  RollupPtr Add(const std::string& view) {
    const RollupDefinition definition = DefinitionOf(view);
    RollupPtr rollup = store_->Learn(definition, TablesOf(definition, *engine_->snapshot()));
    if (rollup) {
      store_->Build(rollup->id(), never_);
    }
    return rollup;
  }

  void Advise() { learner_->Advise(*engine_->snapshot(), {scheduler_, memory_, never_}); }

  /// As queries that scan the whole table.
  void Ask(const std::string& view, int times) {
    const Shape shape = Shape::Parse(DefinitionOf(view).shape).value();
    for (; times > 0; --times) {
      learner_->Note({shape}, {kFacts, 1, kFacts});
      Advise();
    }
  }

  /// The table of each rollup, oldest first.
  [[nodiscard]] std::vector<std::string> Tables() const {
    std::vector<std::string> names;
    for (const RollupPtr& rollup : store_->All()) {
      names.push_back(
          engine_->snapshot()->table(rollup->definition().tables[0].id).definition().name);
    }
    return names;
  }

  std::filesystem::path folder_;
  std::optional<Engine> engine_;
  Scheduler scheduler_{1};
  MemoryBudget memory_{kPlenty};
  const Cancellation never_;
  RollupTime now_ = std::chrono::sys_days(2024y / 1 / 1);
  std::unique_ptr<RollupStore> store_;
  std::optional<Learner> learner_;
};

TEST_F(Learning, DropsWhatGoesUnusedForAWeek) {
  const RollupPtr used = Add("few");
  Add("other");
  now_ += 7 * 24h;
  used->NoteUse();
  Advise();
  EXPECT_THAT(Tables(), ElementsAre("a", "c"));
  now_ += 1s;
  Advise();
  EXPECT_THAT(Tables(), ElementsAre("a"));
}

TEST_F(Learning, WaitsFourTimesAsLongEachTime) {
  for (const int queries : {3, 10, 40}) {
    Ask("few", queries - 1);
    EXPECT_THAT(Tables(), IsEmpty());
    Ask("few", 1);
    ASSERT_THAT(Tables(), ElementsAre("a"));
    store_->Forget(store_->All()[0]->id());
  }
}

TEST_F(Learning, ForgetsQueriesThatLieDaysApart) {
  Ask("few", 2);
  now_ += 49h;
  Ask("few", 2);
  EXPECT_THAT(Tables(), IsEmpty());
  Ask("few", 1);
  EXPECT_THAT(Tables(), ElementsAre("a"));
}

TEST_F(Learning, OnlyAnIdleRollupMakesWayForANewOne) {
  const std::uint64_t bytes = Add("few")->status().disk_bytes;
  Open(bytes);
  Add("few");
  now_ += 9min;
  Ask("other", 3);
  EXPECT_THAT(Tables(), ElementsAre("a"));
  now_ += 1min;
  Ask("other", 10);
  EXPECT_THAT(Tables(), ElementsAre("c"));
}

TEST_F(Learning, OverTheBudgetTheIdleGoBeforeTheLargestAndStayAwayAWhile) {
  Add("few");
  Add("more");
  const std::uint64_t too_little = store_->learned_bytes() - 1;
  Open(too_little);
  Add("few");
  now_ += 4min;
  Add("more");
  EXPECT_THAT(Tables(), ElementsAre("a"));

  now_ += 9min;
  EXPECT_EQ(Add("more"), nullptr);
  now_ += 2min;
  Add("more");
  EXPECT_THAT(Tables(), ElementsAre("b"));
}

TEST_F(Learning, KeepsToTheMostRollups) {
  std::vector<RollupPtr> added;
  for (std::size_t number = 0; number <= kMostLearnedRollups; ++number) {
    Execute(fmt::format("CREATE VIEW v{0} AS SELECT sum(n + {0}) FROM a", number));
  }
  for (std::size_t number = 0; number + 1 < kMostLearnedRollups; ++number) {
    added.push_back(Add(fmt::format("v{}", number)));
    now_ += 1s;
  }
  Ask("more", 3);
  Ask("other", 3);
  ASSERT_EQ(Tables().size(), kMostLearnedRollups);
  EXPECT_EQ(Tables().back(), "b");

  now_ += 10min;
  added[0]->NoteUse();
  Ask("other", 10);
  EXPECT_EQ(Tables().back(), "c");
  Add(fmt::format("v{}", kMostLearnedRollups));
  const std::vector<RollupPtr> all = store_->All();
  ASSERT_EQ(all.size(), kMostLearnedRollups);
  EXPECT_THAT(std::vector(all.begin(), all.begin() + 2), ElementsAre(added[0], added[3]));
}

}  // namespace
}  // namespace orrery::planning
