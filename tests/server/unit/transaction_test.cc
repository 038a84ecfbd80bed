#include <chrono>
#include <future>
#include <thread>
#include "tests/server/unit/server_fixture.h"

namespace orrery {
namespace {

constexpr ErrorCode kConflict = ErrorCode::kConflict;
constexpr ErrorCode kInvalidArgument = ErrorCode::kInvalidArgument;

Lines In(const Client& session, std::string_view sql) {
  return LinesOf(session.Execute(sql).ReadAll());
}

void LoadNumbers(const Client& client, const LoadRequest& request,
                 const std::vector<std::string>& numbers) {
  LoadStream load = client.BeginLoad(request);
  load.Send(0, BatchOf({ColumnOf(kIntegerType, numbers)}));
  load.Commit();
}

class Transactions : public ServerFixture {
 protected:
  void SetUp() override {
    Sql("CREATE TABLE a (k integer PRIMARY KEY, v integer)");
    Sql("CREATE TABLE b (k integer PRIMARY KEY, v integer)");
    Sql("INSERT INTO a VALUES (1, 0)");
    Sql("INSERT INTO b VALUES (1, 0)");
  }

  [[nodiscard]] Client Begin() const {
    Client session = client.NewSession();
    session.Execute("BEGIN");
    return session;
  }

  void Restart() {
    Start();
    ASSERT_TRUE(Eventually(
        [&] { return !FailsWith(ErrorCode::kUnavailable, "", [&] { Sql("SELECT 1"); }); }));
  }

  bool AwaitWaiters(const std::string& count) {
    return Eventually([&] {
      return Sql("SELECT count(*) FROM system.queries WHERE state = 'waiting'") == Lines{count};
    });
  }
};

TEST_F(Transactions, SeeTheirOwnDefinitionsAndLoadsWhichOthersSeeAtTheCommit) {
  const Client session = Begin();
  In(session, "CREATE TABLE t (k integer REFERENCES a)");
  In(session, "CREATE VIEW w AS SELECT sum(v) FROM t JOIN a USING (k)");
  LoadNumbers(session, {{{"t"}}}, {"1", "2", "2"});
  In(session, "INSERT INTO a VALUES (2, 10)");
  EXPECT_EQ(In(session, "SELECT * FROM w"), Lines{"20"});
  EXPECT_EQ(session.ListTables().size(), 4U);
  EXPECT_EQ(client.ListTables().size(), 2U);
  EXPECT_EQ(Sql("SELECT count(*) FROM a"), Lines{"1"});
  In(session, "COMMIT");
  EXPECT_FALSE(session.in_transaction());
  Restart();
  EXPECT_EQ(Sql("SELECT * FROM w"), Lines{"20"});
}

TEST_F(Transactions, KeepOneSnapshotAndOneTime) {
  const Client session = Begin();
  const Lines first = In(session, "SELECT v, now() FROM a");
  Sql("UPDATE a SET v = 1");
  Sql("DROP TABLE b");
  EXPECT_EQ(In(session, "SELECT v, now() FROM a"), first);
  EXPECT_EQ(In(session, "SELECT count(*) FROM b"), Lines{"1"});
  EXPECT_TRUE(FailsWith(kConflict, "Run the transaction again",
                        [&] { In(session, "UPDATE a SET v = 2"); }));
}

TEST_F(Transactions, ASaleGetsThePriceThatItsTransactionHasJustSet) {
  Sql("CREATE TABLE price (id integer PRIMARY KEY, since timestamptz, cost integer) WITH (time_key "
      "= 'since')");
  Sql("CREATE TABLE sale (id integer, at timestamptz, FOREIGN KEY (id, at) REFERENCES price)");
  Sql("INSERT INTO price VALUES (1, '2020-01-01', 10)");
  const Client session = Begin();
  In(session, "UPDATE price SET cost = cost + 1");
  In(session, "UPDATE price SET cost = cost + 1");
  In(session, "INSERT INTO sale VALUES (1, now())");
  In(session, "COMMIT");
  EXPECT_EQ(Sql("SELECT cost FROM sale JOIN price USING (id)"), Lines{"12"});
}

TEST_F(Transactions, AnyFailureLeavesOnlyARollback) {
  for (const char* bad : {"INSERT INTO a VALUES (1, 1)", "INSRT", "SELECT 1 / (v - v) FROM a"}) {
    const Client session = Begin();
    In(session, "DELETE FROM b");
    EXPECT_THROW(In(session, bad), Error);
    EXPECT_TRUE(FailsWith(kInvalidArgument, "Send ROLLBACK", [&] { In(session, "SELECT 1"); }));
    EXPECT_TRUE(
        FailsWith(kInvalidArgument, "Nothing was committed", [&] { In(session, "COMMIT"); }));
    EXPECT_EQ(In(session, "SELECT count(*) FROM b"), Lines{"1"});
  }
}

TEST_F(Transactions, SavepointsUndoRowsDefinitionsAndBatchIds) {
  const Client session = Begin();
  const LoadRequest batch{.targets = {{"b", {"k"}}}, .batch_id = "monday"};
  In(session, "UPDATE a SET v = 1");
  In(session, "SAVEPOINT s");
  In(session, "DROP TABLE a");
  LoadNumbers(session, batch, {"2"});
  EXPECT_THROW(In(session, "SELECT * FROM a"), Error);
  In(session, "ROLLBACK TO s");
  LoadNumbers(session, batch, {"3"});
  LoadNumbers(session, batch, {"4"});
  In(session, "RELEASE s");
  In(session, "COMMIT");
  EXPECT_EQ(Sql("SELECT v FROM a"), Lines{"1"});
  EXPECT_EQ(Sql("SELECT k FROM b ORDER BY k"), (Lines{"1", "3"}));
}

TEST_F(Transactions, WriteSkewIsRefused) {
  const Client first = Begin();
  const Client second = Begin();
  In(first, "UPDATE a SET v = 1 WHERE (SELECT v FROM b) = 0");
  In(second, "UPDATE b SET v = 1 WHERE (SELECT v FROM a) = 0");
  In(first, "COMMIT");
  EXPECT_TRUE(FailsWith(kConflict, "again", [&] { In(second, "COMMIT"); }));
  EXPECT_FALSE(second.in_transaction());
  EXPECT_EQ(Sql("SELECT v FROM b"), Lines{"0"});
}

TEST_F(Transactions, ARefusalCountsAsARead) {
  struct Case {
    const char* refused;
    const char* remedy;
  };
  Sql("CREATE VIEW taken AS SELECT 1");
  Sql("CREATE TABLE viewed (k integer)");
  Sql("CREATE VIEW viewer AS SELECT * FROM viewed");
  Sql("CREATE TABLE target (k integer PRIMARY KEY)");
  Sql("CREATE TABLE referrer (k integer REFERENCES target)");
  Sql("CREATE TABLE log (k integer)");
  for (const auto& [refused, remedy] :
       {Case{"CREATE VIEW taken AS SELECT 2", "DROP VIEW taken"},
        Case{"SELECT * FROM absent", "CREATE TABLE absent (k integer)"},
        Case{"INSERT INTO b (w) VALUES (1)", "ALTER TABLE b ADD COLUMN w integer"},
        Case{"DROP TABLE viewed", "DROP VIEW viewer"},
        Case{"DROP TABLE target", "DROP TABLE referrer"}}) {
    SCOPED_TRACE(refused);
    const Client first = Begin();
    In(first, "SAVEPOINT s");
    EXPECT_THROW(In(first, refused), Error);
    In(first, "ROLLBACK TO s");
    // The refusal puts `first` before `second`, and the log, which `second` reads, puts it after.
    const Client second = Begin();
    In(second, "SELECT count(*) FROM log");
    In(second, remedy);
    In(second, "COMMIT");
    EXPECT_TRUE(FailsWith(kConflict, "again", [&] {
      In(first, "INSERT INTO log VALUES (1)");
      In(first, "COMMIT");
    }));
  }
}

TEST_F(Transactions, SkewBetweenAViewAndRowsIsRefused) {
  Sql("CREATE VIEW rate AS SELECT 1 AS r");
  const Client first = Begin();
  const Client second = Begin();
  In(first, "SELECT v FROM a");
  In(first, "CREATE OR REPLACE VIEW rate AS SELECT 2 AS r");
  EXPECT_EQ(In(second, "SELECT r FROM rate"), Lines{"1"});
  In(second, "UPDATE a SET v = 1");
  In(second, "COMMIT");
  EXPECT_TRUE(FailsWith(kConflict, "again", [&] { In(first, "COMMIT"); }));
}

TEST_F(Transactions, ADeadlockEndsOneOfThem) {
  const Client first = Begin();
  const Client second = Begin();
  In(first, "DELETE FROM a");
  In(second, "DELETE FROM b");
  auto waiting = std::async(
      [&] { return FailsWith(kConflict, "Deadlock", [&] { In(first, "DELETE FROM b"); }); });
  const bool second_lost = FailsWith(kConflict, "Deadlock", [&] { In(second, "DELETE FROM a"); });
  EXPECT_NE(static_cast<bool>(waiting.get()), second_lost);
  In(second_lost ? first : second, "COMMIT");
  EXPECT_EQ(Sql("SELECT (SELECT count(*) FROM a) + (SELECT count(*) FROM b)"), Lines{"0"});
}

TEST_F(Transactions, WaitersTakeNoTurnAndKeepTheirDeadlines) {
  options.gate.max_running = 2;
  Restart();
  const Client holder = Begin();
  In(holder, "UPDATE a SET v = 100");
  std::vector<std::future<Lines>> updates(70);
  std::ranges::generate(updates, [&] {
    return std::async(std::launch::async, [&] { return Sql("UPDATE a SET v = v + 1"); });
  });
  EXPECT_TRUE(AwaitWaiters("70"));
  Sql("INSERT INTO b VALUES (2, 2)");
  EXPECT_TRUE(FailsWith(ErrorCode::kDeadlineExceeded, "", [&] {
    client.Execute("DELETE FROM a", {.call = {.timeout = std::chrono::milliseconds(50)}});
  }));
  EXPECT_TRUE(AwaitWaiters("70"));
  In(holder, "COMMIT");
  std::ranges::for_each(updates, &std::future<Lines>::get);
  EXPECT_EQ(Sql("SELECT v FROM a"), Lines{"170"});
}

TEST_F(Transactions, AppendsGoSideBySideAndTwoReplacementsOfADayLeaveOne) {
  Sql("CREATE TABLE t (day integer)");
  const Client session = Begin();
  In(session, "INSERT INTO t VALUES (1)");
  Sql("INSERT INTO t VALUES (1)");
  In(session, "COMMIT");
  const LoadRequest replace{{{"t", {}, "day = 2"}}};
  LoadStream slow = client.BeginLoad(replace);
  slow.Send(0, BatchOf({ColumnOf(kIntegerType, {"2"})}));
  LoadNumbers(client, replace, {"2", "2"});
  slow.Commit();
  EXPECT_EQ(Sql("SELECT day FROM t ORDER BY 1"), (Lines{"1", "1", "2"}));
}

TEST_F(Transactions, DroppingATableWaitsForAViewThatIsBeingMadeOfIt) {
  const Client session = Begin();
  In(session, "CREATE VIEW w AS SELECT * FROM a");
  auto drop = std::async(
      [&] { return FailsWith(ErrorCode::kConstraint, "CASCADE", [&] { Sql("DROP TABLE a"); }); });
  EXPECT_TRUE(AwaitWaiters("1"));
  In(session, "COMMIT");
  EXPECT_TRUE(drop.get());
}

TEST_F(Transactions, ChangesToUnrelatedViewsDoNotMeet) {
  Sql("CREATE VIEW of_a AS SELECT * FROM a");
  Sql("CREATE VIEW of_b AS SELECT * FROM b");
  const Client first = Begin();
  const Client second = Begin();
  In(first, "ALTER VIEW of_a RENAME TO old_a");
  In(second, "ALTER VIEW of_b RENAME TO old_b");
  In(first, "DROP TABLE a CASCADE");
  In(second, "ALTER TABLE b DROP COLUMN v CASCADE");
  In(first, "COMMIT");
  In(second, "COMMIT");
  EXPECT_EQ(client.ListTables().size(), 1U);
}

TEST_F(Transactions, EndWhenIdleCancelledAbandonedOrRestarted) {
  const auto expect_ended = [&](const std::function<void()>& end) {
    const Client session = Begin();
    In(session, "DELETE FROM a");
    end();
    EXPECT_EQ(client.Execute("UPDATE a SET v = 1").rows_affected(), 1U);
    EXPECT_TRUE(FailsWith(kConflict, "no longer open", [&] { In(session, "DELETE FROM b"); }));
    In(session, "ROLLBACK");
    EXPECT_EQ(In(session, "SELECT count(*) FROM b"), Lines{"1"});
  };
  In(Begin(), "DELETE FROM a");
  expect_ended([&] {
    client.CancelQuery(
        std::stoull(Sql("SELECT query_id FROM system.queries WHERE rpc = 'Transaction'").at(0)));
  });
  options.transaction_timeout_seconds = 1;
  expect_ended([&] { Restart(); });
  expect_ended([] {});
}

TEST_F(Transactions, AreRefusedWhereTheyCouldNotHold) {
  EXPECT_TRUE(FailsWith(ErrorCode::kUnsupported, "NewSession", [&] { Sql("BEGIN"); }));
  EXPECT_TRUE(FailsWith(kInvalidArgument, "BEGIN first", [&] { Sql("SAVEPOINT s"); }));
  const Client session = client.NewSession();
  In(session, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  EXPECT_TRUE(FailsWith(kInvalidArgument, "READ ONLY", [&] { In(session, "DELETE FROM a"); }));
}

}  // namespace

}  // namespace orrery
