#include <google/protobuf/descriptor.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/client_unary_call.h>

#include <fstream>
#include <future>
#include <regex>
#include <string>
#include <vector>

#include "client/library/aggregate_builder.h"
#include "engine/api/engine.h"
#include "server/access/address.h"
#include "server/access/token_file.h"
#include "tests/server/unit/server_fixture.h"

namespace orrery {
namespace {

class Access : public ServerFixture {
 protected:
  Access() {
    options.access.tokens = folder / "tokens";
    reader = TokenFile::Add(options.access.tokens, "dashboards", "read");
    writer = TokenFile::Add(options.access.tokens, "etl", "write");
    admin = TokenFile::Add(options.access.tokens, "ops", "admin");
    limited = TokenFile::Add(options.access.tokens, "north", "limited");
    Start();
    client = Connect(admin);
  }

  /// Sends one message, which suits a method of any kind.
  grpc::StatusCode CallMethod(const std::string& path, const std::string& authorization,
                              const std::string& message = "") {
    const auto channel = grpc::CreateChannel(target, grpc::InsecureChannelCredentials());
    grpc::ClientContext context;
    if (!authorization.empty()) {
      context.AddMetadata("authorization", authorization);
    }
    const grpc::Slice request(message);
    return grpc::internal::BlockingUnaryCall(channel.get(),
                                             {path.c_str(), grpc::internal::RpcMethod::NORMAL_RPC},
                                             &context, grpc::ByteBuffer(&request, 1), &response)
        .error_code();
  }

  std::string ResponseBytes() const {
    grpc::Slice bytes;
    EXPECT_TRUE(response.DumpToSingleSlice(&bytes).ok());
    return {bytes.begin(), bytes.end()};
  }

  /// All that reflection lists, other than gRPC's own.
  std::vector<std::string> ServiceNames() {
    const std::string list_services("\x3A\x00", 2);
    CallMethod("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", "", list_services);
    const std::string text = ResponseBytes();
    const std::regex name(R"([a-z]\w*(\.\w+)+)");
    std::vector<std::string> names(std::sregex_token_iterator(text.begin(), text.end(), name), {});
    std::erase_if(names, [](const std::string& found) { return found.starts_with("grpc."); });
    return names;
  }

  std::string target = options.access.listen;
  grpc::ByteBuffer response;
  std::string reader;
  std::string writer;
  std::string admin;
  std::string limited;
};

TEST_F(Access, EveryMethodOfEveryServiceNeedsAToken) {
  const std::vector<std::string> names = ServiceNames();
  EXPECT_THAT(names,
              testing::IsSupersetOf({"orrery.v1.Orrery", "arrow.flight.protocol.FlightService"}));
  for (const std::string& name : names) {
    const auto* service =
        google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(name);
    ASSERT_NE(service, nullptr) << name;
    for (int i = 0; i < service->method_count(); ++i) {
      const std::string path = "/" + name + "/" + service->method(i)->name();
      EXPECT_EQ(CallMethod(path, ""), grpc::UNAUTHENTICATED) << path;
      EXPECT_EQ(CallMethod(path, "Bearer wrong"), grpc::UNAUTHENTICATED) << path;
      EXPECT_NE(CallMethod(path, "Bearer " + reader), grpc::UNAUTHENTICATED) << path;
    }
  }
  EXPECT_EQ(CallMethod("/grpc.health.v1.Health/Check", ""), grpc::OK);
}

TEST_F(Access, TheTypedApiObeysGrantsAndPolicies) {
  Sql("CREATE TABLE store (id integer PRIMARY KEY, region text, email text)");
  Sql("CREATE TABLE sales (store integer REFERENCES store, units integer)");
  Sql("INSERT INTO store VALUES (1, 'north', 'a'), (2, 'south', 'b')");
  Sql("INSERT INTO sales VALUES (1, 3), (2, 4)");
  const Client north = Connect(limited);
  const auto least = [&](const char* path) {
    return LinesOf(north.Aggregate(AggregateBuilder("sales").Min(path).Count().Build()).ReadAll());
  };
  EXPECT_TRUE(FailsWith(ErrorCode::kNotFound, "no table", [&] { least("units"); }));
  Sql("GRANT SELECT ON sales TO north");
  Sql("GRANT SELECT (id, region) ON store TO north");
  Sql("CREATE POLICY own ON sales USING (store.region = current_user)");
  EXPECT_THAT(least("store.region"), testing::ElementsAre(testing::MatchesRegex("north.1")));
  EXPECT_TRUE(FailsWith(ErrorCode::kNotFound, "no column", [&] { least("store.email"); }));
  EXPECT_EQ(north.DescribeTable("store").columns.size(), 2U);
  EXPECT_EQ(north.DescribeTable("sales").row_count, 0U);
}

TEST_F(Access, ACallerHasNoRightsByDefault) {
  Engine engine({.data = folder / "other"});
  const auto run = [&](const Caller& caller, const char* sql) {
    Activity activity(engine.activities(), {caller}, "test");
    static_cast<void>(engine.Execute(PreparedStatement(sql), {}, activity));
  };
  run({"ops", Role::kAdmin}, "CREATE TABLE t (a integer)");
  EXPECT_TRUE(FailsWith(ErrorCode::kNotFound, "no table", [&] { run({"ops"}, "TABLE t"); }));
  EXPECT_TRUE(FailsWith(ErrorCode::kPermissionDenied, "limited", [&] { run({}, "DROP TABLE t"); }));
}

TEST_F(Access, HealthNeedsNoTokenAndTurnsUnreadyWhileALoadFinishes) {
  constexpr const char* kCheck = "/grpc.health.v1.Health/Check";
  constexpr const char* kServing = "\x08\x01";
  constexpr const char* kNotServing = "\x08\x02";
  target = options.health_listen = "unix:" + (folder / "health").string();
  options.shutdown_grace_seconds = 600;
  Start();
  EXPECT_EQ(CallMethod("/orrery.v1.Orrery/ListTables", "Bearer " + admin), grpc::UNIMPLEMENTED);
  ASSERT_EQ(CallMethod(kCheck, ""), grpc::OK);
  EXPECT_EQ(ResponseBytes(), kServing);

  LoadStream load = client.BeginLoad({{{"t"}}, {"CREATE TABLE t (a integer)"}});
  auto stopping = std::async([&] { daemon.reset(); });
  EXPECT_TRUE(Eventually([&] {
    return static_cast<bool>(
        FailsWith(ErrorCode::kUnavailable, "shutting down", [&] { Sql("SELECT 1"); }));
  }));
  for (const std::string& address : {options.health_listen, options.access.listen}) {
    target = address;
    EXPECT_EQ(CallMethod(kCheck, ""), grpc::OK);
    EXPECT_EQ(ResponseBytes(), kNotServing);
  }
  load.Send(0, BatchOf({ColumnOf(kIntegerType, {"1"})}));
  EXPECT_EQ(load.Commit().tables.at(0).inserted, 1U);
  stopping.get();
}

TEST_F(Access, AMessagePastTheLimitIsRefused) {
  const std::string message((std::size_t{65} << 20) + 1, 'x');
  EXPECT_EQ(CallMethod("/orrery.v1.Orrery/ListTables", "Bearer " + admin, message),
            grpc::RESOURCE_EXHAUSTED);
}

TEST_F(Access, EachRoleMayDoWhatItSaysAndNoMore) {
  const auto denied = [](const std::function<void()>& work) {
    return FailsWith(ErrorCode::kPermissionDenied, "role", work);
  };
  Connect(writer).Execute("CREATE TABLE t (a integer)");
  EXPECT_EQ(Connect(reader).Execute("SELECT count(*) FROM t").ReadAll().row_count, 1U);
  for (const char* sql : {"INSERT INTO t VALUES (1)", "DELETE FROM t", "DROP TABLE t", "TRUNCATE t",
                          "CREATE TABLE u AS SELECT 1", "CREATE VIEW v AS SELECT 1"}) {
    EXPECT_TRUE(denied([&] { Connect(reader).Execute(sql); })) << sql;
  }
  EXPECT_TRUE(denied([&] { (void)Connect(reader).BeginLoad({.targets = {{"t"}}}); }));
  EXPECT_TRUE(denied([&] { Connect(writer).Compact(); }));
  EXPECT_TRUE(denied([&] { (void)Connect(writer).Check(); }));
  EXPECT_TRUE(denied([&] { Connect(writer).Backup(folder / "backup"); }));
  EXPECT_THAT(client.Check().problems, testing::IsEmpty());
}

TEST_F(Access, OnlyAnAdminSeesAndCancelsTheRequestsOfOthers) {
  Sql("CREATE TABLE t (a integer)");
  LoadStream load = Connect(writer).BeginLoad({.targets = {{"t"}}});
  const char* loads = "SELECT query_id FROM system.queries WHERE user_name = 'etl'";
  EXPECT_EQ(Connect(reader).Execute(loads).ReadAll().row_count, 0U);
  const std::uint64_t id = std::stoull(Sql(loads).at(0));
  EXPECT_TRUE(
      FailsWith(ErrorCode::kNotFound, "no query", [&] { Connect(reader).CancelQuery(id); }));
  client.CancelQuery(id);
  EXPECT_TRUE(FailsWith(ErrorCode::kCancelled, "", [&] { load.Commit(); }));
}

TEST_F(Access, ATokenFileMayBeEditedByHand) {
  std::string line;
  std::getline(std::ifstream(options.access.tokens), line);
  EXPECT_EQ(line.find(reader), std::string::npos);
  std::ofstream(options.access.tokens) << "\xEF\xBB\xBF# Tokens\r\n\r\n\t" << line << " # BI\r\n";
  const TokenFile edited(options.access.tokens);
  EXPECT_EQ(edited.Find(reader).value().name, "dashboards");
  EXPECT_FALSE(edited.Find(writer));

  std::ofstream(options.access.tokens) << "\ndashboards read " << reader;
  EXPECT_THAT([&] { TokenFile{options.access.tokens}; },
              testing::ThrowsMessage<Error>(testing::AllOf(
                  testing::HasSubstr("line 2"), testing::Not(testing::HasSubstr(reader)))));
}

TEST(AccessOptions, BeyondLoopbackNeedsTlsAndCredentials) {
  for (const char* local : {"127.0.0.1:1", "127.8.9.1:1", "localhost:1", "[::1]:1", "unix:/s"}) {
    EXPECT_NO_THROW(AccessOptions{local}.Check()) << local;
    EXPECT_EQ(Address::Parse(local).ToString(), local);
  }
  for (const char* open : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.0.0.1.example:1"}) {
    EXPECT_THROW(AccessOptions{open}.Check(), Error) << open;
    EXPECT_THROW((AccessOptions{.listen = open, .tokens = "t"}.Check()), Error);
    EXPECT_THROW((AccessOptions{.listen = open, .tls_certificate = "c"}.Check()), Error);
    EXPECT_NO_THROW((AccessOptions{.listen = open, .tokens = "t", .tls_certificate = "c"}.Check()));
    EXPECT_NO_THROW((AccessOptions{.listen = open, .insecure = true}.Check()));
  }
  for (const char* bad : {"", "7654", ":7654", "host:", "host:65536", "host:1x", "unix:"}) {
    EXPECT_THROW(Address::Parse(bad), Error) << bad;
  }
}

}  // namespace
}  // namespace orrery
