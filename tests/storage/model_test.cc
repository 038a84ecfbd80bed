#include "tests/storage/model.h"
#include "storage/catalog/definition_edits.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "proto/types/value_text.h"
#include "tests/storage/random_changes.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

/// Cancels a transaction that would wait for a lock, which on one thread would be for ever.
class Impatience final : public WaitObserver {
 public:
  Impatience() { cancellation_.ObserveWaits(this); }
  [[nodiscard]] const Cancellation& cancellation() const { return cancellation_; }
  void BeginWait() noexcept override { cancellation_.Cancel(); }
  void EndWait() noexcept override {}

 private:
  Cancellation cancellation_;
};

/// Interleaves transactions, compactions, changes of definition, readers and restarts, and compares
/// all tables with the model after each step.
class Trial {
 public:
  explicit Trial(std::uint32_t seed)
      : random_(seed),
        has_background_work_(seed % 4 == 0),
        shop_({.block_rows = 1 + random_.Below(9), .background_maintenance = has_background_work_}),
        expected_(shop_.ReadAll()) {}

  [[nodiscard]] std::size_t commit_count() const { return commit_count_; }

  void Step() {
    const std::size_t choice = random_.Below(100);
    if (choice < 50) {
      BeginAndCommit();
    } else if (choice < 60) {
      BeginAndLeaveOpen();
    } else if (choice < 80) {
      CommitOneLeftOpen();
    } else if (choice < 89) {
      Compact();
    } else if (choice < 93) {
      readers_.emplace_back(shop_.database().snapshot(), expected_);
    } else if (choice < 97) {
      Alter();
    } else {
      Restart();
    }
    ASSERT_EQ(shop_.ReadAll(), expected_);
  }

  void Restart() {
    for (const auto& [snapshot, contents] : std::exchange(readers_, {})) {
      EXPECT_EQ(ReadContents(*snapshot), contents);
    }
    open_.clear();
    shop_.Restart();
    EXPECT_EQ(shop_.Problems(), std::vector<std::string>());
    EXPECT_EQ(shop_.ReadAll(), expected_);
  }

 private:
  struct OpenTransaction {
    std::unique_ptr<Impatience> impatience = std::make_unique<Impatience>();
    std::unique_ptr<Transaction> transaction;
    std::vector<Change> changes;

    [[nodiscard]] bool locks_rows() const {
      return std::ranges::any_of(
          changes, [](const Change& change) { return change.truncates || change.has_searched; });
    }
  };

  OpenTransaction Begin() {
    OpenTransaction open;
    open.transaction = shop_.database().Begin(WriterKind::kLoad, open.impatience->cancellation());
    return open;
  }

  /// Loads that are still being written hold nobody up, short of a change of definition.
  [[nodiscard]] bool MayWait() const {
    return has_background_work_ || is_compacting_ ||
           std::ranges::any_of(open_, &OpenTransaction::locks_rows);
  }

  std::optional<OpenTransaction> BeginChanges() {
    OpenTransaction open = Begin();
    if (const auto error = ErrorOf([&] { open.changes = random_.Make(*open.transaction); })) {
      EXPECT_TRUE(error->code() == ErrorCode::kCancelled && MayWait()) << error->what();
      return std::nullopt;
    }
    return open;
  }

  void BeginAndCommit() {
    if (const auto open = BeginChanges()) {
      Commit(*open);
    }
  }

  void BeginAndLeaveOpen() {
    if (auto open = BeginChanges()) {
      open_.push_back(std::move(*open));
    }
  }

  /// The locks leave no conflict for a single statement.
  void Commit(const OpenTransaction& open) {
    const std::optional<Error> error = ErrorOf([&] { open.transaction->Commit(); });
    if (error && error->code() == ErrorCode::kCancelled) {
      EXPECT_TRUE(MayWait());
      return;
    }
    ASSERT_TRUE(!error || error->code() == ErrorCode::kConstraint) << error->what();
    ASSERT_EQ(Apply(open.changes, *shop_.database().snapshot(), expected_),
              error ? Outcome::kBreaksConstraint : Outcome::kCommitted)
        << (error ? error->what() : "");
    commit_count_ += error ? 0 : 1;
  }

  void CommitOneLeftOpen() {
    if (!open_.empty()) {
      std::swap(open_[random_.Below(open_.size())], open_.back());
      const OpenTransaction open = std::move(open_.back());
      open_.pop_back();
      Commit(open);
    }
  }

  /// A merge syncs its segment once it is written, and before it commits.
  void Compact() {
    // Compaction would spend a while waiting for these.
    std::erase_if(open_, std::mem_fn(&OpenTransaction::locks_rows));
    if (!has_background_work_) {
      shop_.folder().BeforeNextSync(
          [&] {
            is_compacting_ = true;
            BeginAndCommit();
            CommitOneLeftOpen();
            if (random_.OneIn(8)) {
              Alter();
            }
            is_compacting_ = false;
          },
          ".segment");
    }
    shop_.Compact();
    shop_.folder().BeforeNextSync(nullptr);
  }

  /// Adds a column to a table, or drops the one added before.
  void Alter() {
    const OpenTransaction open = Begin();
    Transaction& transaction = *open.transaction;
    const std::vector<const Table*> tables = transaction.snapshot()->tables();
    const TableDefinition& table = tables[random_.Below(tables.size())]->definition();
    if (ErrorOf([&] { transaction.Lock({table.qualified_name(), Access::kDefine}); })) {
      EXPECT_TRUE(MayWait() || !open_.empty());
      return;
    }
    Rows& rows = expected_[table.name];
    TableDefinition wanted = DeclaredForm(table);
    if (const auto extra = table.FindColumn("extra")) {
      RemoveColumn(wanted, *extra);
      std::ranges::for_each(rows, [](Row& row) { row.pop_back(); });
    } else {
      ColumnDefinition column{"extra", random_.OneIn(2) ? kTextType : kDoubleType};
      const std::string value = random_.OneIn(3) ? "NULL" : random_.ValueFor(column);
      if (value != "NULL") {
        column.absent_value = column.default_value = ParseValue(value, column.type);
      }
      wanted.columns.push_back(column);
      std::ranges::for_each(rows, [&](Row& row) { row.push_back(value); });
    }
    transaction.AlterTable({wanted});
    transaction.Commit();
    ++commit_count_;
  }

  RandomChanges random_;
  bool has_background_work_;
  Shop shop_;
  Contents expected_;
  std::vector<OpenTransaction> open_;
  std::vector<std::pair<std::shared_ptr<const Snapshot>, Contents>> readers_;
  std::size_t commit_count_ = 0;
  bool is_compacting_ = false;
};

TEST(ModelTest, StorageAgreesWithListsOfRows) {
  constexpr std::size_t kSteps = 120;
  const char* wanted = std::getenv("ORRERY_MODEL_SEEDS");
  const std::uint32_t seeds = wanted != nullptr ? std::stoul(wanted) : 12;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
    Trial trial(seed);
    for (std::size_t step = 0; step < kSteps; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      trial.Step();
      ASSERT_FALSE(HasFailure());
    }
    trial.Restart();
    EXPECT_GT(trial.commit_count(), kSteps / 5) << "seed " << seed;
  }
}

}  // namespace
}  // namespace orrery::test
