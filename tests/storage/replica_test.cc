#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "storage/replication/replication.h"
#include "tests/storage/random_changes.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

/// `before_piece` may throw, as a connection that is cut does.
void CopyTo(
    const Shop& replica, const Shop& primary, const std::function<void()>& before_piece = [] {}) {
  const Cancellation never;
  SnapshotReceiver& receiver = replica.database().replication().receiver();
  primary.database().replication().Send(
      receiver.Begin(never),
      [&](const SnapshotPiece& piece) {
        before_piece();
        receiver.Take(piece);
      },
      never);
  receiver.Finish(never);
}

std::uint64_t CommitNumberOf(const Shop& shop) {
  return shop.database().replication().last_commit().number;
}

TEST(ReplicaTest, HoldsACommitOfThePrimaryAfterAnyFaultOrPowerLoss) {
  for (std::uint32_t seed = 1; seed <= 3; ++seed) {
    RandomChanges random(seed);
    Shop primary({.block_rows = 1 + random.Below(9)});
    Shop replica({.primary = "primary:1"});
    std::map<std::uint64_t, Contents> by_commit = {{0, {}}};
    std::vector<std::pair<std::shared_ptr<const Snapshot>, Contents>> readers;
    for (int step = 0; step < 80; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      static_cast<void>(ErrorOf([&] {
        const auto transaction = primary.Begin();
        random.Make(*transaction);
        transaction->Commit();
      }));
      if (random.OneIn(8)) {
        primary.Compact();
      } else if (random.OneIn(16)) {
        primary.Restart();
      }
      by_commit[CommitNumberOf(primary)] = primary.ReadAll();

      const bool has_trouble = random.OneIn(2);
      if (has_trouble) {
        replica.folder().SetFault(Fault{random.Below(40), random.OneIn(2)});
      }
      const std::optional<Error> error = ErrorOf([&] {
        CopyTo(replica, primary, [&] {
          if (has_trouble && random.OneIn(30)) {
            Fail(ErrorCode::kUnavailable, "The connection is cut.");
          }
        });
      });
      replica.folder().SetFault(std::nullopt);
      ASSERT_TRUE(has_trouble || !error) << error->what();
      ASSERT_TRUE(error || CommitNumberOf(replica) == CommitNumberOf(primary));
      readers.emplace_back(replica.database().snapshot(), replica.ReadAll());
      ASSERT_EQ(readers.back().second, by_commit.at(CommitNumberOf(replica)));

      if (random.OneIn(8)) {
        for (const auto& [snapshot, contents] : std::exchange(readers, {})) {
          ASSERT_EQ(ReadContents(*snapshot), contents);
        }
        const std::uint64_t shown = CommitNumberOf(replica);
        replica.Restart();
        ASSERT_GE(CommitNumberOf(replica), shown);
        ASSERT_EQ(replica.ReadAll(), by_commit.at(CommitNumberOf(replica)));
      }
    }
    readers.clear();
    CopyTo(replica, primary);
    EXPECT_EQ(replica.Problems(), std::vector<std::string>());
    EXPECT_EQ(replica.database().loads().size(), primary.database().loads().size());
  }
}

TEST(ReplicaTest, ChangesADimensionWithoutLoadingItAgain) {
  const Shop primary;
  Rows customers;
  for (int id = 0; id < 50'000; ++id) {
    customers.push_back({std::to_string(id), "north", "1.5"});
  }
  primary.Load("customers", customers);
  const Shop replica({.primary = "primary:1"});
  CopyTo(replica, primary);
  const auto before = replica.database().snapshot();
  const std::size_t used_bytes = replica.memory().used_bytes();

  primary.Load("customers", {{"7", "south", "2.5"}});
  CopyTo(replica, primary);
  EXPECT_EQ(replica.Read("customers"), primary.Read("customers"));
  EXPECT_LT(replica.memory().used_bytes(), used_bytes + used_bytes / 4);
  const QualifiedName untouched = QualifiedName::InDefaultSchema("products");
  EXPECT_EQ(replica.database().snapshot()->FindTable(untouched), before->FindTable(untouched));
}

TEST(ReplicaTest, DropsWhatItTookOfACommitThatAFailoverLost) {
  for (std::size_t call = 0;; ++call) {
    const Shop old_primary;
    old_primary.Load("regions", {{"north", "first"}});
    const Shop replica({.primary = "primary:1"});
    CopyTo(replica, old_primary);
    const Shop promoted({}, old_primary.folder().AfterPowerLoss());
    old_primary.Load("regions", {{"lost", "lost"}});
    old_primary.Load("journal", {{"1", "lost"}});
    promoted.Load("regions", {{"kept", "kept"}});
    promoted.Load("journal", {{"2", "kept"}});

    const std::uint64_t shared = CommitNumberOf(replica);
    replica.folder().SetFault(Fault{call});
    static_cast<void>(ErrorOf([&] { CopyTo(replica, old_primary); }));
    replica.folder().SetFault(std::nullopt);
    if (CommitNumberOf(replica) > shared) {
      ExpectError(ErrorCode::kConstraint, "diverged", [&] { CopyTo(replica, promoted); });
      return;
    }
    // The first attempt may find the lost keys in memory.
    static_cast<void>(ErrorOf([&] { CopyTo(replica, promoted); }));
    CopyTo(replica, promoted);
    ASSERT_EQ(replica.ReadAll(), promoted.ReadAll()) << "call " << call;
    ASSERT_EQ(replica.Problems(), std::vector<std::string>());
  }
}

TEST(ReplicaTest, RefusesAFolderOlderThanTheHistoryThatIsKept) {
  Lineage lineage;
  lineage.Extend({0, 1});
  const Lineage old = lineage;
  for (std::uint64_t run = 1; run < 240; ++run) {
    lineage.Extend({run, run + 1});
  }
  lineage.CheckContinues(old);
  lineage.Extend({240, 241});
  EXPECT_TRUE(lineage.HasForgotten(old.last()));
  ExpectError(ErrorCode::kConstraint, "too old", [&] { lineage.CheckContinues(old); });
}

}  // namespace
}  // namespace orrery::test
