#include "tests/storage/model.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "proto/types/value_text.h"
#include "tests/storage/random_changes.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

/// Interleaves transactions, compactions, changes of definition, readers and restarts, and compares
/// all tables with the model after each step.
class Trial {
 public:
  explicit Trial(std::uint32_t seed)
      : random_(seed),
        has_background_work_(seed % 4 == 0),
        shop_({.block_rows = 1 + random_.Below(9), .background_compaction = has_background_work_}),
        expected_(shop_.ReadAll()) {}

  [[nodiscard]] std::size_t commit_count() const { return commit_count_; }

  void Step() {
    const std::size_t choice = random_.Below(100);
    if (choice < 50) {
      Commit(Begin());
    } else if (choice < 64) {
      open_.push_back(Begin());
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
    std::unique_ptr<Transaction> transaction;
    std::vector<Change> changes;
    std::size_t began_at = 0;
  };

  OpenTransaction Begin() {
    OpenTransaction open{.transaction = shop_.Begin(), .began_at = commit_count_};
    open.changes = random_.Make(*open.transaction);
    return open;
  }

  void NoteChange(const std::string& table) {
    changed_at_[table] = commit_count_;
    if (table == "orders") {
      changed_at_["lines"] = changed_at_["remarks"] = commit_count_;
    }
  }

  /// Compaction never causes a conflict, and an append never meets one.
  bool MayConflict(const OpenTransaction& open) {
    return std::ranges::any_of(open.changes, [&](const Change& change) {
      return altered_at_[change.table] > open.began_at ||
             (!change.deleted.empty() && changed_at_[change.table] > open.began_at);
    });
  }

  void Commit(const OpenTransaction& open) {
    const std::optional<Error> error = ErrorOf([&] { open.transaction->Commit(); });
    if (error && error->code() == ErrorCode::kConflict) {
      EXPECT_TRUE(MayConflict(open)) << error->what();
      return;
    }
    ASSERT_TRUE(!error || error->code() == ErrorCode::kConstraint) << error->what();
    ASSERT_EQ(Apply(open.changes, *shop_.database().snapshot(), expected_),
              error ? Outcome::kBreaksConstraint : Outcome::kCommitted)
        << (error ? error->what() : "");
    if (!error) {
      ++commit_count_;
      for (const Change& change : open.changes) {
        NoteChange(change.table);
      }
    }
  }

  void CommitOneLeftOpen() {
    if (!open_.empty()) {
      std::swap(open_[random_.Below(open_.size())], open_.back());
      Commit(open_.back());
      open_.pop_back();
    }
  }

  /// A merge first syncs once its segment is written, and before it commits.
  void Compact() {
    if (!has_background_work_) {
      shop_.folder().BeforeNextSync([&] {
        Commit(Begin());
        CommitOneLeftOpen();
        if (random_.OneIn(8)) {
          Alter();
        }
      });
    }
    shop_.Compact();
    shop_.folder().BeforeNextSync(nullptr);
  }

  /// Adds a column to a table, or drops the one added before.
  void Alter() {
    const auto transaction = shop_.Begin();
    const std::vector<const Table*> tables = transaction->snapshot()->tables();
    const TableDefinition& table = tables[random_.Below(tables.size())]->definition();
    Rows& rows = expected_[table.name];
    if (const auto extra = table.FindColumn("extra")) {
      transaction->DropColumn(table.id, *extra);
      std::ranges::for_each(rows, [](Row& row) { row.pop_back(); });
    } else {
      ColumnDefinition column{"extra", random_.OneIn(2) ? kTextType : kDoubleType};
      const std::string value = random_.OneIn(3) ? "NULL" : random_.ValueFor(column);
      if (value != "NULL") {
        column.default_value = ParseValue(value, column.type);
      }
      transaction->AddColumn(table.id, column);
      std::ranges::for_each(rows, [&](Row& row) { row.push_back(value); });
    }
    transaction->Commit();
    altered_at_[table.name] = ++commit_count_;
  }

  RandomChanges random_;
  bool has_background_work_;
  Shop shop_;
  Contents expected_;
  std::vector<OpenTransaction> open_;
  std::vector<std::pair<std::shared_ptr<const Snapshot>, Contents>> readers_;
  std::size_t commit_count_ = 0;
  std::map<std::string, std::size_t> changed_at_;
  std::map<std::string, std::size_t> altered_at_;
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
