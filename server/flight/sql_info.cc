#include "server/flight/sql_info.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "server/main/version.h"

namespace orrery::flight {
namespace {

/// The children of the union that holds a value, in order.
enum Kind : std::int8_t { kText, kFlag, kLimit, kBits, kEmptyList, kEmptyMap, kKindCount };

struct Fact {
  std::uint32_t id;
  Kind kind;
  std::int64_t number = 0;
  std::string_view text;
};

constexpr std::int64_t kNo = 0;
constexpr std::int64_t kYes = 1;
/// How JDBC says that a limit is absent or not known.
constexpr std::int64_t kUnstated = 0;

constexpr auto kFacts = std::to_array<Fact>({
    {0, kText, 0, "Orrery"},
    {1, kText, 0, kVersion},
    {2, kText, 0, "1.5"},   // The version of the Arrow format
    {4, kFlag, kYes},       // SQL
    {5, kFlag, kNo},        // Substrait
    {9, kFlag, kNo},        // The action CancelFlightInfo
    {10, kFlag, kYes},      // Bulk ingest
    {500, kFlag, kNo},      // CREATE CATALOG
    {501, kFlag, kYes},     // CREATE SCHEMA
    {502, kFlag, kYes},     // CREATE TABLE
    {503, kBits, 1},        // Names ignore case
    {504, kText, 0, "\""},  // The quote around names
    {505, kBits, 1},        // Quoted names ignore case
    {506, kFlag, kYes},     // Every table can be read
    {507, kBits, 0},        // NULLs sort high
    {508, kEmptyList},      // Keywords beyond the standard's
    {509, kEmptyList},      // The numeric functions of JDBC's escape syntax
    {510, kEmptyList},      // Its string functions
    {511, kEmptyList},      // Its system functions
    {512, kEmptyList},      // Its date functions
    {513, kText, 0, "\\"},  // The escape in patterns
    {514, kText, 0, "$"},   // Further characters in unquoted names
    {515, kFlag, kYes},     // Column aliases
    {516, kFlag, kYes},     // NULL + 1 is NULL
    {517, kEmptyMap},       // The conversions of JDBC's escape syntax
    {518, kFlag, kYes},     // Table aliases
    {519, kFlag, kNo},      // An alias must differ from its table's name
    {520, kFlag, kYes},     // ORDER BY an expression
    {521, kFlag, kYes},     // ORDER BY what is not selected
    {522, kBits, 0b11},     // GROUP BY what is not selected
    {523, kFlag, kYes},     // LIKE ... ESCAPE
    {524, kFlag, kYes},     // NOT NULL
    {525, kBits, 0b1},      // ODBC's minimum grammar
    {526, kBits, 0b1},      // SQL-92's entry level
    {527, kFlag, kNo},      // CHECK, DEFAULT and enforced references
    {528, kBits, 0b110},    // Outer joins, also full ones
    {529, kText, 0, "schema"},
    {530, kText, 0, "procedure"},
    {531, kText, 0, "database"},
    {532, kFlag, kYes},   // The catalog comes first in a name
    {533, kBits, 0},      // Schemas in calls, indexes and grants
    {534, kBits, 0},      // Catalogs in the same
    {535, kBits, 0},      // WHERE CURRENT OF
    {536, kFlag, kNo},    // SELECT FOR UPDATE
    {537, kFlag, kNo},    // Stored procedures
    {538, kBits, 0b111},  // Subqueries in comparisons, EXISTS and IN
    {539, kFlag, kYes},   // Correlated subqueries
    {540, kBits, 0b11},   // UNION and UNION ALL
    {556, kFlag, kYes},   // The limit on a row counts all its values
    {565, kFlag, kNo},    // DDL commits a transaction
    {566, kFlag, kNo},    // DDL in a transaction is ignored
    {567, kBits, 0b10},   // Results are read forwards
    {572, kFlag, kYes},   // Batches of updates
    {574, kFlag, kNo},    // Named parameters
    {575, kFlag, kNo},    // Updates of large objects change a copy
    {576, kFlag, kNo},    // Functions in JDBC's call syntax
});

/// The numbers from here to there that are not above ask for limits, such as a name's length.
constexpr std::uint32_t kFirstLimit = 541;
constexpr std::uint32_t kLastLimit = 561;

std::vector<Fact> AllFacts(Transactions transactions, Writes writes) {
  const bool has = transactions == Transactions::kOffered;
  std::vector<Fact> facts = {
      {3, kFlag, writes == Writes::kRefused ? kYes : kNo},  // Read-only
      {8, kBits, has ? 2 : 0},                              // Transactions, with savepoints
      {11, kFlag, has ? kYes : kNo},                        // Bulk ingest in a transaction
      {562, kBits, has ? 4 : 0},          // The default isolation level: serializable
      {563, kFlag, has ? kYes : kNo},     // Transactions
      {564, kBits, has ? 0b10000 : 0b1},  // The isolation levels
      {573, kFlag, has ? kYes : kNo},     // Savepoints
  };
  facts.insert(facts.end(), kFacts.begin(), kFacts.end());
  for (std::uint32_t id = kFirstLimit; id <= kLastLimit; ++id) {
    if (std::ranges::find(kFacts, id, &Fact::id) == kFacts.end()) {
      facts.push_back({id, kLimit, kUnstated});
    }
  }
  std::ranges::sort(facts, {}, &Fact::id);
  return facts;
}

ArrowField ListOf(const char* name, ArrowType element) {
  return {.name = name, .type = {ArrowKind::kList}, .children = {{"item", element}}};
}

}  // namespace

ArrowSchema SqlInfoSchema() {
  const ArrowField entries{.name = "entries",
                           .type = {ArrowKind::kStruct},
                           .nullable = false,
                           .children = {{"key", kArrowInt32, false}, ListOf("value", kArrowInt32)}};
  const ArrowField value{.name = "value",
                         .type = {ArrowKind::kUnion},
                         .nullable = false,
                         .children = {{"string_value", kArrowUtf8},
                                      {"bool_value", kArrowBool},
                                      {"bigint_value", kArrowInt64},
                                      {"int32_bitmask", kArrowInt32},
                                      ListOf("string_list", kArrowUtf8),
                                      {.name = "int32_to_int32_list_map",
                                       .type = {ArrowKind::kMap},
                                       .children = {entries}}},
                         .child_ids = {kText, kFlag, kLimit, kBits, kEmptyList, kEmptyMap}};
  return {{"info_name", kArrowUInt32, false}, value};
}

IpcMessage EncodeSqlInfo(std::span<const std::uint32_t> wanted, Transactions transactions,
                         Writes writes) {
  Column ids(kBigIntType);
  std::vector<std::int8_t> kinds;
  std::vector<std::int32_t> offsets;
  std::vector<Column> values(kKindCount, Column(kBigIntType));
  values[kText] = Column(kTextType);
  for (const Fact& fact : AllFacts(transactions, writes)) {
    if (wanted.empty() || std::ranges::find(wanted, fact.id) != wanted.end()) {
      ids.Append<std::int64_t>(fact.id);
      kinds.push_back(fact.kind);
      offsets.push_back(static_cast<std::int32_t>(values[fact.kind].size()));
      values[fact.kind].AppendValue(fact.kind == kText ? Value::Text(fact.text)
                                                       : Value::BigInt(fact.number));
    }
  }

  const ArrowSchema schema = SqlInfoSchema();
  RecordBatchWriter writer;
  writer.AddColumn(schema.front(), ids);
  writer.AddUnion(kinds, offsets);
  for (std::size_t kind = 0; kind < values.size(); ++kind) {
    const ArrowField& child = schema.back().children[kind];
    if (child.children.empty()) {
      writer.AddColumn(child, values[kind]);
    } else {
      writer.AddEmptyLists(child, values[kind].size());
    }
  }
  return std::move(writer).Finish(ids.size());
}

}  // namespace orrery::flight
