#include "tests/server/unit/server_fixture.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "proto/types/value_text.h"

namespace orrery {

Lines LinesOf(const Batch& batch) {
  Lines lines(batch.row_count);
  for (const Column& column : batch.columns) {
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      lines[row] += (&column == batch.columns.data() ? "" : "|") + ValueText(column.ValueAt(row));
    }
  }
  return lines;
}

Column ColumnOf(Type type, const std::vector<std::string>& texts) {
  Column column(type);
  for (const std::string& text : texts) {
    column.AppendValue(text == "NULL" ? Value::Null(type) : ParseValue(text, type));
  }
  return column;
}

Batch BatchOf(std::vector<Column> columns) { return {columns.front().size(), std::move(columns)}; }

testing::AssertionResult FailsWith(ErrorCode code, std::string_view part,
                                   const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const bool matches = error.code() == code && std::string(error.what()).find(part) != part.npos;
    return testing::AssertionResult(matches)
           << "code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it succeeded";
}

bool Eventually(const std::function<bool()>& condition) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

ServerFixture::ServerFixture() {
  spdlog::set_level(spdlog::level::err);
  std::string name = "/tmp/orrery-test-XXXXXX";
  folder = mkdtemp(name.data());
  options.data = folder / "data";
  options.threads = 2;
  options.access.listen = "unix:" + (folder / "socket").string();
  options.shutdown_grace_seconds = 0;
  Start();
  client = Connect();
}

ServerFixture::~ServerFixture() {
  daemon.reset();
  std::filesystem::remove_all(folder);
}

void ServerFixture::Start() { daemon.emplace(options); }

Client ServerFixture::Connect(const std::string& token) const {
  return Client({.address = options.access.listen, .token = token});
}

Lines ServerFixture::Sql(std::string_view sql, const std::vector<Value>& parameters) {
  return LinesOf(client.Execute(sql, {.parameters = parameters}).ReadAll());
}

}  // namespace orrery
