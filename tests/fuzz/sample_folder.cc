#include "tests/fuzz/sample_folder.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "proto/types/error.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

constexpr const char* kStatements[] = {
    "CREATE TABLE kind (id text PRIMARY KEY, above text REFERENCES kind, rate numeric(20,2))",
    "CREATE TABLE item (id integer PRIMARY KEY, since timestamp, kind text REFERENCES kind,"
    " price numeric(6,2) DEFAULT 1) WITH (time_key = 'since')",
    "CREATE TABLE sale (id bigint PRIMARY KEY, t timestamp, d date, z timestamptz, b boolean,"
    " s text, x double precision) WITH (sort_key = 'id')",
    "CREATE TABLE line (sale bigint REFERENCES sale, t timestamp, item integer, n smallint,"
    " FOREIGN KEY (item, t) REFERENCES item (id, since)) WITH (parent = 'sale')",
    "CREATE VIEW wide AS SELECT t, n, item.kind.rate, item.price FROM line",
    "INSERT INTO kind VALUES ('tea', 'food', 1.5), ('food', NULL, NULL)",
    "INSERT INTO item VALUES (1, '2024-01-01', 'tea', 2), (1, '2024-01-05', 'tea', 3),"
    " (2, '2024-01-02', 'lost', NULL)",
    "INSERT INTO sale SELECT i, timestamp '2024-01-01' + i * interval '7 hours',"
    " date '2024-01-01' + (i / 9)::integer, NULL, i % 3 = 0, 'é' || nullif(i % 4, 0), i / 4.0"
    " FROM generate_series(1, 40) s(i)",
    "INSERT INTO line SELECT id, t, id % 4, id FROM sale WHERE id % 5 <> 0",
    "INSERT INTO sale (id, s, x) VALUES (99, repeat('long', 40), 'NaN')",
    "DELETE FROM sale WHERE id = 7",
    "CREATE TABLE visit (j jsonb, t json)",
    R"(INSERT INTO visit VALUES ('{"plan": "pro", "n": 1.5, "at": {"os": [1]}}', '{"n": 1}'),)"
    R"( ('{"plan": null, "n": "2"}', NULL), ('[]', '{"n": "x"}'))",
    R"(INSERT INTO visit VALUES ('{"plan": "free", "n": 3}', '{}'))",
    // A block with a filter of its values, and one of repeats.
    "CREATE TABLE hit (visitor bigint, page integer)",
    "INSERT INTO hit SELECT i * 2654435761 % 1000003 * 9000000000000 + i, i / 3 * 7919 % 10007"
    " FROM generate_series(1, 32) s(i)",
};

constexpr std::size_t kMaxRowsRead = 1000;

}  // namespace

SampleFolder::SampleFolder() {
  std::string name = std::filesystem::temp_directory_path() / "orrery-fuzz-XXXXXX";
  Require(mkdtemp(name.data()) != nullptr, "a temporary folder can be made");
  path_ = name;
  try {
    Engine engine(options());
    Activity activity(engine.activities(), {{"fuzz", Role::kAdmin}}, "fuzz");
    for (const char* sql : kStatements) {
      RunStatement(engine, PreparedStatement(sql), activity);
    }
  } catch (const Error& error) {
    Fail(ErrorCode::kInternal, "Cannot make the sample: {}", error.what());
  }
}

SampleFolder::~SampleFolder() { std::filesystem::remove_all(path_); }

EngineOptions SampleFolder::options() const {
  return {.data = path_,
          .memory_budget_bytes = std::size_t{128} << 20,
          .spill_limit_bytes = 1 << 20,
          .block_rows = 32};
}

void RunStatement(Engine& engine, const PreparedStatement& statement, Activity& activity) {
  const std::vector parameters(statement.parameter_count(), Value::Text("1"));
  const Result result = engine.Execute(statement, {parameters}, activity);
  for (std::size_t read = 0; read < kMaxRowsRead;) {
    const std::optional<Batch> batch = result.next();
    if (!batch) {
      break;
    }
    TextOf(batch->Slice(0, std::min(batch->row_count, kMaxRowsRead)));
    read += batch->row_count;
  }
}

}  // namespace orrery
