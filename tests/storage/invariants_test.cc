#include "storage/catalog/invariants.h"

#include <gtest/gtest.h>

#include "storage/state/database_state.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

class InvariantsTest : public testing::Test {
 protected:
  [[nodiscard]] bool HoldAfter(const std::string& table,
                               const std::function<void(TableLayout&)>& change) const {
    Catalog catalog = dynamic_cast<const DatabaseState&>(*shop_.database().snapshot()).catalog();
    TableLayout layout = *catalog.FindTable(QualifiedName::InDefaultSchema(table));
    change(layout);
    catalog.PutTable(layout.definition.id, std::make_shared<TableLayout>(layout));
    return IsConsistent(catalog);
  }

  const Shop shop_;
};

TEST_F(InvariantsTest, ColumnNumbersAreInRange) {
  EXPECT_TRUE(HoldAfter("orders", [](TableLayout& table) { table.definition.sort_key = {2}; }));
  EXPECT_FALSE(HoldAfter("orders", [](TableLayout& table) { table.definition.sort_key = {3}; }));
  EXPECT_FALSE(HoldAfter("products", [](TableLayout& table) { table.definition.time_key = 3; }));
  EXPECT_FALSE(HoldAfter("lines", [](TableLayout& table) { table.definition.parent_key = 2; }));
}

TEST_F(InvariantsTest, KeySpacesFitTheirColumns) {
  EXPECT_FALSE(HoldAfter("customers", [](TableLayout& table) { table.keys = nullptr; }));
  EXPECT_FALSE(HoldAfter("orders", [](TableLayout& table) { table.key_stores[2] = nullptr; }));
  EXPECT_FALSE(
      HoldAfter("orders", [](TableLayout& table) { table.key_stores[1] = table.key_stores[2]; }));
}

TEST_F(InvariantsTest, ReferencesHaveTheirTargets) {
  EXPECT_FALSE(HoldAfter("journal", [](TableLayout& table) {
    table.definition.foreign_keys[0].target = TableId{9999};
  }));
  EXPECT_FALSE(HoldAfter("journal",
                         [](TableLayout& table) { table.definition.columns[0].type = kDateType; }));
}

}  // namespace
}  // namespace orrery::test
