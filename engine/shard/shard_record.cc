#include "engine/shard/shard_record.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/bind/bind.h"
#include "proto/types/error.h"

namespace orrery::shard {
namespace {

constexpr std::string_view kPlaceTable = "orrery_shard";
constexpr std::string_view kKeyTable = "orrery_shard_key";

/// Any caller needs these rows, with or without a grant.
Batch ReadAll(Engine& engine, std::string_view sql, std::shared_ptr<const Snapshot> snapshot,
              Activity& activity) {
  Statement bound = Bind(PreparedStatement(sql).parsed(),
                         {.snapshot = snapshot.get(), .rights = Rights::ToRead()});
  const Result result =
      engine.Run(std::get<Query>(std::move(bound)), std::move(snapshot), activity);
  Batch rows;
  while (const std::optional<Batch> more = result.next()) {
    rows.Append(*more);
  }
  return rows;
}

void Write(Engine& engine, std::string_view sql, std::vector<Value> values, Activity& activity) {
  engine.ExecuteMany(PreparedStatement(sql), {&values, 1}, activity);
}

}  // namespace

ShardRecord::ShardRecord(Engine& engine, std::shared_ptr<const Snapshot> snapshot,
                         Activity& activity)
    : snapshot_(std::move(snapshot)) {
  if (snapshot_->FindTable(QualifiedName::InDefaultSchema(kPlaceTable)) == nullptr) {
    return;
  }
  const Batch places = ReadAll(
      engine,
      "SELECT cluster_id::text, position::bigint, shard_count::bigint FROM public.orrery_shard",
      snapshot_, activity);
  if (places.row_count != 1) {
    return;
  }
  place_ = {std::string(places.columns[0].values<std::string_view>()[0]),
            places.columns[1].values<std::int64_t>()[0],
            places.columns[2].values<std::int64_t>()[0]};
  const Batch keys =
      ReadAll(engine, "SELECT table_id::bigint, column_id::bigint FROM public.orrery_shard_key",
              snapshot_, activity);
  for (std::size_t row = 0; row < keys.row_count; ++row) {
    key_columns_[static_cast<TableId>(keys.columns[0].values<std::int64_t>()[row])] =
        keys.columns[1].values<std::int64_t>()[row];
  }
}

bool ShardRecord::has_user_tables() const {
  return std::ranges::any_of(snapshot_->tables(), [](const Table* table) {
    return table->definition().name != kPlaceTable && table->definition().name != kKeyTable;
  });
}

std::optional<std::size_t> ShardRecord::KeyOf(const TableDefinition& table) const {
  if (table.parent_key) {
    const ForeignKey& link = table.foreign_keys[*table.parent_key];
    const TableDefinition& parent = snapshot_->table(link.target).definition();
    const std::optional<std::size_t> key = KeyOf(parent);
    if (!key) {
      return std::nullopt;
    }
    return link.columns.at(std::ranges::find(parent.primary_key, *key) -
                           parent.primary_key.begin());
  }
  const auto recorded = key_columns_.find(table.id);
  if (recorded == key_columns_.end()) {
    return std::nullopt;
  }
  const auto column = std::ranges::find(table.columns, recorded->second, &ColumnDefinition::id);
  if (column == table.columns.end()) {
    Fail(ErrorCode::kConflict, "The shard key of table \"{}\" has been dropped.", table.name);
  }
  return column - table.columns.begin();
}

void ShardRecord::WritePlace(Engine& engine, const Place& place, Activity& activity) {
  const ShardRecord now(engine, engine.snapshot(), activity);
  if (now.place() || now.has_user_tables()) {
    Fail(ErrorCode::kConflict, "Only an empty server can become a shard.");
  }
  Write(engine,
        "CREATE TABLE IF NOT EXISTS public.orrery_shard_key (table_id bigint PRIMARY KEY, "
        "column_id bigint NOT NULL)",
        {}, activity);
  Write(engine,
        "CREATE TABLE public.orrery_shard AS "
        "SELECT $1::text AS cluster_id, $2::bigint AS position, $3::bigint AS shard_count",
        {Value::Text(place.cluster_id), Value::BigInt(place.position),
         Value::BigInt(place.shard_count)},
        activity);
}

void ShardRecord::WriteKey(Engine& engine, const TableDefinition& table, std::size_t column,
                           Activity& activity) {
  Write(
      engine, "INSERT INTO public.orrery_shard_key VALUES ($1, $2)",
      {Value::BigInt(static_cast<std::int64_t>(table.id)), Value::BigInt(table.columns[column].id)},
      activity);
}

}  // namespace orrery::shard
