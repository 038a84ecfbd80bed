#include "engine/shard/fingerprints.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <xxhash.h>

#include <set>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/plan/plan_tree.h"
#include "engine/system/descriptions.h"
#include "proto/types/error.h"

namespace orrery::shard {
namespace {

void AddTablesOf(const Plan& plan, std::set<const Table*>& tables) {
  if (const auto* scan = planning::NodeOf<ScanNode>(plan)) {
    tables.insert(scan->table);
  }
  for (const PlanPtr& input : plan.inputs) {
    AddTablesOf(*input, tables);
  }
}

std::string Fingerprint(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string DefinitionText(const TableDescription& table) {
  std::string text = fmt::format("({}) {}", absl::StrJoin(table.primary_key, ","), table.time_key);
  for (const ColumnDescription& column : table.columns) {
    text += fmt::format(";{} {}", column.name, column.type.ToString());
  }
  for (const ForeignKeyDescription& key : table.foreign_keys) {
    text += fmt::format(";({}) {} {}", absl::StrJoin(key.columns, ","), key.time_column,
                        key.target().Label());
  }
  return absl::AsciiStrToLower(text);
}

Query AllRowsOf(const Table& table) {
  const TableDefinition& definition = table.definition();
  ScanNode scan{&table, definition.name, definition.time_key ? Versions::kAll : Versions::kCurrent};
  Query query;
  for (std::size_t column = 0; column < definition.visible_column_count(); ++column) {
    const Field field{definition.columns[column].name, definition.columns[column].type};
    query.schema.push_back(field);
    query.output.push_back(query.columns.Add(field.name, field.type));
    scan.columns.push_back({column, query.output.back()});
  }
  query.plan = planning::PlanOf(std::move(scan));
  return query;
}

void MixIntoRowHashes(const Column& column, std::span<std::uint64_t> hashes) {
  VisitPhysical(column.type(), [&]<typename T>() {
    const std::span<const T> values = column.values<T>();
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (column.IsNull(row)) {
        hashes[row] = XXH3_64bits_withSeed("", 0, ~hashes[row]);
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        hashes[row] = XXH3_64bits_withSeed(values[row].data(), values[row].size(), hashes[row]);
      } else {
        hashes[row] = XXH3_64bits_withSeed(&values[row], sizeof(T), hashes[row]);
      }
    }
  });
}

}  // namespace

std::map<std::string, std::string> Fingerprints::Of(const PinnedQuery& query, Activity& activity) {
  const ShardRecord& record = query.record;
  const BindContext context{
      .snapshot = record.snapshot().get(),
      .rights = engine_.RightsOf(activity.caller()).Within(*record.snapshot())};
  const Rights& rights = context.rights;
  std::map<std::string, std::string> fingerprints;
  for (const ViewDefinition* view : record.snapshot()->views()) {
    if (!view->is_temporary() && !rights.is_limited()) {
      fingerprints[view->qualified_name().Folded().Label()] =
          Fingerprint(absl::StrJoin(view->column_names, ",") + ";" + ViewText(*view, context));
    }
  }
  std::set<const Table*> tables;
  AddTablesOf(*query.BindQuery(rights).plan, tables);
  for (const Table* table : tables) {
    const TableDefinition& definition = table->definition();
    if (!rights.MaySee(definition) || !rights.HasOnAnyColumn(Privilege::kSelect, definition)) {
      continue;
    }
    const std::optional<std::size_t> key = record.KeyOf(definition);
    const auto hash_rows = [&] {
      if (rights.MayReadAll(definition)) {
        return HashRows(*table, record, activity);
      }
      QualifiedName name = definition.qualified_name();
      name.name +=
          definition.time_key && rights.MayRead(definition, *definition.time_key) ? "_history" : "";
      PinnedQuery visible = query;
      visible.sql = "SELECT * FROM " + name.Quoted();
      return HashResult(visible.BindQuery(rights), record, activity);
    };
    fingerprints[definition.qualified_name().Folded().Label()] =
        Fingerprint(fmt::format("{};{} {}", DefinitionText(DescribeDefinition(definition, context)),
                                key ? "key" : "rows", key ? *key : hash_rows()));
  }
  return fingerprints;
}

std::uint64_t Fingerprints::HashRows(const Table& table, const ShardRecord& record,
                                     Activity& activity) {
  const TableId id = table.definition().id;
  {
    const MutexLock lock(mutex_);
    const auto known = latest_.find(id);
    if (known != latest_.end() && known->second.revision == table.revision()) {
      return known->second.hash;
    }
  }
  const std::uint64_t hash = HashResult(AllRowsOf(table), record, activity);
  const MutexLock lock(mutex_);
  latest_[id] = {table.revision(), hash};
  return hash;
}

std::uint64_t Fingerprints::HashResult(Query query, const ShardRecord& record, Activity& activity) {
  std::uint64_t sum = 0;
  const Result result = engine_.Run(std::move(query), record.snapshot(), activity);
  while (const std::optional<Batch> rows = result.next()) {
    std::vector<std::uint64_t> hashes(rows->row_count);
    for (const Column& column : rows->columns) {
      MixIntoRowHashes(column, hashes);
    }
    for (const std::uint64_t hash : hashes) {
      sum += hash;
    }
  }
  return sum;
}

}  // namespace orrery::shard
