#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "storage/replication/replication.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

void Stock(const Shop& shop) {
  shop.Load("customers", {{"1", "north", "1.5"}});
  shop.Load("orders", {{"1", "1", "a"}, {"2", "1", "b"}});
  shop.Load("orders", {{"2", "1", "c"}});
  shop.Load("remarks", {{"1", "d"}});
}

TEST(CompactionTest, FilesGoOnceNoSnapshotNeedsThem) {
  const Shop shop;
  Stock(shop);
  auto snapshot = shop.database().snapshot();
  shop.Compact();
  const std::size_t needed = shop.database().Check(Cancellation()).file_count;

  EXPECT_GT(shop.DataFiles().size(), needed);
  EXPECT_EQ(ReadContents(*snapshot), shop.ReadAll());
  snapshot.reset();
  EXPECT_EQ(shop.DataFiles().size(), needed);
}

TEST(CompactionTest, TheBackgroundBoundsTheNumberOfSegments) {
  constexpr int kAppends = 300;
  constexpr std::size_t kMostSegments = 14;
  const Shop shop({.block_rows = 64, .background_maintenance = true});
  Rows in_order;
  for (int append = 0; append < kAppends; ++append) {
    in_order.push_back({std::to_string(append), "a"});
    shop.Load("journal", {in_order.back()});
  }
  for (int wait = 0; wait < 6000 && shop.SegmentCount("journal") > kMostSegments; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  EXPECT_LE(shop.SegmentCount("journal"), kMostSegments);
  Rows found;
  for (const auto& [id, row] : ReadRowsById(*shop.database().snapshot(), "journal")) {
    found.push_back(row);
  }
  EXPECT_EQ(found, in_order);
}

TEST(CompactionTest, AMergeThatKeepsFailingStarvesNoOtherTable) {
  const Shop shop;
  shop.Load("visits", {{"a", "2024-01-01", "1", "north", "1"}});
  const std::vector<std::string> names = shop.DataFiles();
  const std::string name =
      *std::ranges::find_if(names, [](const auto& one) { return one.ends_with(".segment"); });
  const auto folder = shop.folder().AfterPowerLoss();
  folder->SetContents(name, "damage");
  const Shop damaged({.background_maintenance = true, .expects_warnings = true}, folder);
  ASSERT_THAT(damaged.Problems(), Contains(HasSubstr(name)));

  for (int append = 0; append < 40; ++append) {
    damaged.Load("visits", {{"b", "2024-01-01", "1", "north", "1"}});
    damaged.Load("journal", {{"1", "a"}});
  }
  for (int wait = 0; wait < 6000 && damaged.SegmentCount("journal") > 10; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_LE(damaged.SegmentCount("journal"), 10);
}

TEST(CheckTest, NamesTheFileOfAnyChangedByte) {
  const Shop shop;
  Stock(shop);
  for (const std::string& name : shop.DataFiles()) {
    const std::string intact = shop.folder().Contents(name);
    for (std::size_t offset = 0; offset < intact.size(); offset += name == "manifest" ? 101 : 5) {
      std::string damaged = intact;
      damaged[offset] ^= 1;
      shop.folder().SetContents(name, damaged);
      ASSERT_THAT(shop.Problems(), Contains(HasSubstr(name))) << "byte " << offset;
    }
    shop.folder().SetContents(name, intact);
  }
  EXPECT_EQ(shop.Problems(), std::vector<std::string>());
}

TEST(CheckTest, ALostSegmentFailsOnlyItsOwnTable) {
  Shop shop;
  shop.Load("journal", {{"1", "a"}});
  for (const std::string& name : shop.DataFiles()) {
    if (name.ends_with(".segment")) {
      shop.folder().Remove(name);
    }
  }
  Stock(shop);
  shop.Restart();

  ExpectError(ErrorCode::kDataLoss, ".segment", [&] { std::ignore = shop.Read("journal"); });
  EXPECT_EQ(shop.Read("orders").size(), 2);
  const auto transaction = shop.Begin();
  transaction->Truncate(IdOf(*transaction, "journal"));
  transaction->Commit();
  EXPECT_EQ(shop.Problems(), std::vector<std::string>());
}

TEST(OpenTest, RefusesANewerFormat) {
  const auto folder = Shop().folder().AfterPowerLoss();
  std::string manifest = folder->Contents("manifest");
  manifest[8] = 99;
  folder->SetContents("manifest", manifest);
  ExpectError(ErrorCode::kUnsupported, "format version 99", [&] { const Shop shop({}, folder); });
}

TEST(BackupTest, HoldsOneSnapshotWhateverIsCommittedMeanwhile) {
  const Shop shop;
  Stock(shop);
  const Contents before = shop.ReadAll();
  std::map<std::string, std::string> files;
  shop.database().replication().Send(
      {},
      [&](const SnapshotPiece& piece) {
        const std::string name(piece.file_name);
        files[name] += piece.data;
        shop.Load("customers", {{"1", name, "2.5"}});
        shop.Load("orders", {{"1", "1", name}});
        shop.Compact();
      },
      Cancellation());
  const auto copy = std::make_shared<MemoryFolder>();
  for (const auto& [name, bytes] : files) {
    copy->SetContents(name, bytes);
  }

  const auto unfinished = copy->AfterPowerLoss();
  unfinished->Remove("manifest");
  ExpectError(ErrorCode::kDataLoss, "no manifest", [&] { const Shop other({}, unfinished); });
  const Shop restored({}, copy);
  EXPECT_EQ(restored.ReadAll(), before);
  EXPECT_EQ(restored.Problems(), std::vector<std::string>());
}

}  // namespace
}  // namespace orrery::test
