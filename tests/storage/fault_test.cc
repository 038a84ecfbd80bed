#include <gtest/gtest.h>

#include <random>

#include "storage/catalog/definition_edits.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

TableDefinition DeclaredFormOf(Transaction& transaction, const char* name) {
  return DeclaredForm(transaction.snapshot()->table(IdOf(transaction, name)).definition());
}

struct CommitKind {
  std::string name;
  std::function<void(const Shop&)> run;
};

void PrintTo(const CommitKind& kind, std::ostream* out) { *out << kind.name; }

std::function<void(const Shop&)> InOneCommit(void (*change)(Transaction&)) {
  return [change](const Shop& shop) {
    const auto transaction = shop.Begin();
    change(*transaction);
    transaction->Commit();
  };
}

std::vector<CommitKind> CommitKinds() {
  return {
      {"Create", InOneCommit([](Transaction& transaction) {
         transaction.CreateTable({.name = "fresh", .columns = {{"word", kTextType}}});
         Write(transaction, "fresh", {{"one"}});
       })},
      {"Drop", InOneCommit([](Transaction& transaction) {
         transaction.DropTables(std::vector{IdOf(transaction, "visits")});
       })},
      {"Alter", InOneCommit([](Transaction& transaction) {
         TableDefinition wanted = DeclaredFormOf(transaction, "customers");
         wanted.columns.push_back(
             {.name = "tier", .type = kTextType, .absent_value = Value::Text("gold")});
         transaction.AlterTable({wanted});
       })},
      {"Rewrite", InOneCommit([](Transaction& transaction) {
         TableDefinition wanted = DeclaredFormOf(transaction, "customers");
         wanted.sort_key = wanted.primary_key;
         transaction.AlterTable({wanted});
       })},
      {"Refresh", InOneCommit([](Transaction& transaction) {
         Write(transaction, "customers", {{"1", "south", "9.5"}, {"70", "west", "NULL"}});
         Write(transaction, "products", {{"1", "2023-01-01", "0.50"}});
       })},
      {"Append", InOneCommit([](Transaction& transaction) {
         transaction.SetBatchId("monday", {{"public", "visits"}});
         Write(transaction, "visits", {{"new", "2024-01-03", "99", "east", "4"}});
       })},
      {"UpsertParent", InOneCommit([](Transaction& transaction) {
         Write(transaction, "orders", {{"1", "2", "changed"}, {"9", "1", "new"}});
         Write(transaction, "lines", {{"9", "1", "1", "NULL"}});
       })},
      {"Delete", InOneCommit([](Transaction& transaction) {
         DeleteWhere(transaction, "orders", 0, "2");
         DeleteWhere(transaction, "customers", 0, "2");
       })},
      {"Truncate", InOneCommit([](Transaction& transaction) {
         transaction.Truncate(IdOf(transaction, "orders"));
         transaction.Truncate(IdOf(transaction, "customers"));
       })},
      {"Compact", [](const Shop& shop) { shop.Compact(); }},
  };
}

std::shared_ptr<MemoryFolder> StockedFolder() {
  const Shop shop;
  shop.Load("customers", {{"1", "north", "1.5"}, {"2", "north", "2.5"}});
  shop.Load("products", {{"1", "2024-01-01", "3.00"}});
  shop.Load("orders", {{"1", "1", "a"}, {"2", "2", "b"}, {"3", "1", "c"}});
  shop.Load("orders", {{"3", "2", "d"}, {"4", "1", "e"}});
  shop.Load("lines", {{"1", "1", "1", "NULL"}, {"2", "1", "1", "NULL"}, {"4", "1", "1", "NULL"}});
  shop.Load("visits", {{"old", "2024-01-02", "1", "north", "1"}});
  return shop.folder().AfterPowerLoss();
}

class FaultTest : public testing::TestWithParam<CommitKind> {
 protected:
  FaultTest() {
    const Shop shop({}, stocked_->AfterPowerLoss());
    before_ = shop.ReadAll();
    GetParam().run(shop);
    after_ = shop.ReadAll();
  }

  /// Fails each call of the commit in turn. `check` hears whether the commit was acknowledged.
  void FailEachCall(Fault fault, const std::function<void(Shop&, bool)>& check) {
    for (; !HasFailure(); ++fault.first_call) {
      SCOPED_TRACE(testing::Message() << "call " << fault.first_call);
      Shop shop({}, stocked_->AfterPowerLoss());
      shop.folder().SetFault(fault);
      const std::optional<Error> error = ErrorOf([&] { GetParam().run(shop); });
      if (!shop.folder().has_failed()) {
        EXPECT_GE(fault.first_call, 5);
        return;
      }
      EXPECT_TRUE(!error || error->code() == fault.code) << error->what();
      EXPECT_EQ(shop.ReadAll(), error ? before_ : after_);
      check(shop, !error);
    }
  }

  /// Once the disk works again, so does the commit, and no file is left over.
  void ExpectRecovery(Shop& shop, bool acknowledged) {
    shop.folder().SetFault(std::nullopt);
    if (!acknowledged) {
      GetParam().run(shop);
    }
    EXPECT_EQ(shop.ReadAll(), after_);
    shop.Restart();
    EXPECT_EQ(shop.ReadAll(), after_);
    const CheckReport report = shop.database().Check(Cancellation());
    EXPECT_EQ(report.problems, std::vector<std::string>());
    EXPECT_EQ(shop.DataFiles().size(), report.file_count);
  }

  const std::shared_ptr<MemoryFolder> stocked_ = StockedFolder();
  Contents before_;
  Contents after_;
};

TEST(FullDiskTest, AFailedLoadGivesItsSpaceBackAndFreeingSpaceWorks) {
  const Shop shop({.reserve_bytes = 20'000});
  shop.Load("regions", {{"north", "a"}});
  shop.Load("journal", {{"1", "a"}, {"2", "b"}});
  Rows many;
  std::mt19937_64 random(1);
  for (int row = 0; row < 5000; ++row) {
    many.push_back({std::to_string(random()), std::to_string(random())});
  }
  shop.folder().LeaveRoom(10'000);
  ExpectError(ErrorCode::kResourceExhausted, "full", [&] { shop.Load("regions", many); });
  shop.Load("regions", {{"south", "b"}});

  shop.folder().LeaveRoom(0);
  ExpectError(ErrorCode::kResourceExhausted, "full", [&] { shop.Load("journal", {{"3", "c"}}); });
  shop.Delete("journal", 0, "1");
  const auto transaction = shop.Begin();
  transaction->DropTables(std::vector{IdOf(*transaction, "visits")});
  transaction->Commit();
  EXPECT_EQ(shop.Read("journal"), (Rows{{"2", "b"}}));
  EXPECT_EQ(shop.Read("regions"), (Rows{{"north", "a"}, {"south", "b"}}));
}

TEST_P(FaultTest, OneError) {
  FailEachCall({}, [&](Shop& shop, bool acknowledged) {
    EXPECT_EQ(Shop({}, shop.folder().AfterPowerLoss()).ReadAll(), acknowledged ? after_ : before_);
    ExpectRecovery(shop, acknowledged);
  });
}

TEST_P(FaultTest, FullDisk) {
  FailEachCall({.persists = true, .code = ErrorCode::kResourceExhausted},
               [&](Shop& shop, bool acknowledged) { ExpectRecovery(shop, acknowledged); });
}

TEST_P(FaultTest, PowerLoss) {
  std::mt19937 random(1);
  const std::vector<std::function<bool()>> survivals = {[] { return false; }, [] { return true; },
                                                        [&] { return random() % 2 == 0; },
                                                        [&] { return random() % 2 == 0; }};
  FailEachCall({.persists = true}, [&](Shop& shop, bool acknowledged) {
    for (const auto& survives : survivals) {
      const Shop reopened({}, shop.folder().AfterPowerLoss(survives));
      const Contents found = reopened.ReadAll();
      EXPECT_TRUE(found == after_ || (!acknowledged && found == before_));
      EXPECT_EQ(reopened.Problems(), std::vector<std::string>());
    }
  });
}

TEST(ReorderingFaultTest, APowerLossAtAnyCallKeepsEachFactWithItsRow) {
  const Shop stocked;
  stocked.Load("visits",
               {{"a", "NULL", "NULL", "region 1", "7"}, {"b", "NULL", "NULL", "none", "8"}});
  Rows offices;
  for (int id = 0; id < 520; ++id) {
    offices.push_back(
        {"region " + std::to_string(id % 3), std::to_string(id), std::to_string(id % 12)});
  }
  stocked.Load("offices", offices);
  const Contents expected = stocked.ReadAll();
  const auto is_reordered = [](const Shop& shop) {
    return ReadRowsById(*shop.database().snapshot(), "offices").begin()->second[0] == "region 0";
  };
  ASSERT_FALSE(is_reordered(stocked));
  for (Fault fault{.persists = true}; !HasFailure(); ++fault.first_call) {
    SCOPED_TRACE(testing::Message() << "call " << fault.first_call);
    const Shop shop({}, stocked.folder().AfterPowerLoss());
    shop.folder().SetFault(fault);
    const std::optional<Error> error = ErrorOf([&] { shop.Compact(); });
    const Shop reopened({},
                        shop.folder().AfterPowerLoss([&] { return fault.first_call % 2 == 0; }));
    EXPECT_EQ(reopened.ReadAll(), expected);
    EXPECT_EQ(reopened.Problems(), std::vector<std::string>());
    if (!error) {
      EXPECT_TRUE(is_reordered(reopened));
      return;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Commits, FaultTest, testing::ValuesIn(CommitKinds()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace orrery::test
