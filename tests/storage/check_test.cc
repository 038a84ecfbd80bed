#include <gmock/gmock.h>

#include <cstddef>
#include <cstring>

#include "storage/files/frames.h"
#include "storage/segment/segment_file.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Changes the entry of one column in the newest segment, which has one block, and makes the
/// directory's checksum fit: the damage that a faulty writer would do.
void ForgeEntry(Shop& shop, std::size_t column, const std::function<void(BlockEntry&)>& change) {
  std::vector<std::string> names = shop.folder().List();
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".segment"); });
  const std::string name = std::ranges::max(names);
  std::string bytes = shop.folder().Contents(name);
  std::uint64_t start = 0;
  std::memcpy(&start, &bytes[bytes.size() - sizeof(start)], sizeof(start));

  std::string_view rest = std::string_view(bytes).substr(start);
  FrameReader directory(rest, name);
  FrameWriter forged;
  forged.AddBytes(directory.TakeBytes());
  forged.AddBytes(directory.TakeBytes());
  std::string entries(directory.TakeBytes());
  change(reinterpret_cast<BlockEntry*>(entries.data())[column]);
  forged.AddBytes(entries);
  const std::string frame = forged.Finish();
  shop.folder().SetContents(name, bytes.replace(start, frame.size(), frame));
  shop.Restart();
}

TEST(CheckTest, NamesAColumnWithoutBytes) {
  Shop shop;
  shop.Load("orders", {{"1", "1", "a"}});
  shop.Load("remarks", {{"1", "b"}});
  ForgeEntry(shop, 1, [](BlockEntry& entry) { entry.bytes = 0; });
  EXPECT_THAT(shop.Problems(), ElementsAre(HasSubstr("no values in column \"note\"")));
}

TEST(CheckTest, NamesWrongStatistics) {
  const std::vector<std::function<void(BlockEntry&)>> changes = {
      [](BlockEntry& entry) { ++entry.statistics.min[0]; },
      [](BlockEntry& entry) { --entry.statistics.max[0]; },
      [](BlockEntry& entry) { ++entry.statistics.null_count; },
      [](BlockEntry& entry) { --entry.statistics.max_code; }};
  // The key of a parent, a plain column, and ordinals.
  const std::vector<std::string> columns = {"order", "number", "product"};
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (const auto& change : changes) {
      Shop shop;
      shop.Load("orders", {{"1", "1", "a"}, {"5", "1", "b"}});
      shop.Load("lines", {{"1", "1", "1", "NULL"}, {"5", "7", "9", "NULL"}});
      ForgeEntry(shop, column, change);
      EXPECT_THAT(shop.Problems(),
                  ElementsAre(HasSubstr("wrong statistics in column \"" + columns[column])));
    }
  }
}

}  // namespace
}  // namespace orrery::test
