#include "storage/rollups/sources.h"

#include <algorithm>

#include "proto/types/calendar.h"
#include "proto/types/enum_type.h"
#include "storage/rollups/digests.h"

namespace orrery::rollup_storage {
namespace {

Reading ReadingOf(const RollupTable& wanted, const TableDefinition& table) {
  if (!table.is_resident()) {
    return wanted.join == RollupJoin::kAttached && wanted.parent == 0 ? Reading::kBlocks
                                                                      : Reading::kAllRows;
  }
  if (!table.time_key) {
    return Reading::kKeys;
  }
  return wanted.join == RollupJoin::kAsOf ? Reading::kHistory : Reading::kCurrent;
}

/// Adds the column to those that are read.
std::optional<std::size_t> ReadColumn(Source& source, std::uint32_t id) {
  const std::optional<std::size_t> column = source.table->layout()->FindColumnById(id);
  if (column && std::ranges::count(source.columns, *column) == 0) {
    source.columns.push_back(*column);
  }
  return column;
}

bool FindColumns(const RollupDefinition& definition, std::vector<Source>& sources) {
  for (std::size_t number = 0; number < sources.size(); ++number) {
    const RollupTable& wanted = definition.tables[number];
    Source& source = sources[number];
    if (!std::ranges::all_of(wanted.column_ids, [&](std::uint32_t id) {
          return ReadColumn(source, id).has_value();
        })) {
      return false;
    }
    for (const std::uint32_t id : wanted.key_ids) {
      const std::optional<std::size_t> column = ReadColumn(sources[wanted.parent], id);
      if (!column) {
        return false;
      }
      source.key.push_back(*column);
    }
    if (wanted.time) {
      const auto column = ReadColumn(sources[wanted.time->table], wanted.time->column_id);
      if (!column) {
        return false;
      }
      source.time = {wanted.time->table, *column};
    }
  }
  return std::ranges::all_of(definition.columns, [&](const RollupColumn& column) {
    return !column.source || ReadColumn(sources[column.source->table], column.source->column_id);
  });
}

std::uint64_t DigestOfColumn(std::uint64_t digest, const ColumnDefinition& column) {
  const Type type = column.type;
  const EnumType* labels = type.labels.definition;
  for (const std::uint64_t field : std::initializer_list<std::uint64_t>{
           column.id, static_cast<std::uint64_t>(type.id), type.precision, type.scale,
           type.max_length, type.dropped_digits, static_cast<std::uint64_t>(type.element_id),
           labels != nullptr ? labels->id() : 0}) {
    digest = Digest(digest, field);
  }
  return digest;
}

void DigestLayouts(Sources& sources) {
  std::uint64_t types = kDigestSeed;
  std::uint64_t storage = kDigestSeed;
  const auto add_keys = [&](const std::shared_ptr<KeyStore>& keys) {
    storage = Digest(storage, keys ? keys->id() : 0);
    if (keys && std::ranges::count(sources.key_stores, keys) == 0) {
      sources.key_stores.push_back(keys);
    }
  };
  for (const Source& source : sources.tables) {
    const TableLayout& layout = *source.table->layout();
    const TableDefinition& table = layout.definition;
    types = Digest(Digest(types, static_cast<std::uint64_t>(source.reading)),
                   NumberOf(layout.parent_id()));
    // A join rests on the key of its target.
    if (&source != &sources.tables.front()) {
      for (const std::size_t column : table.primary_key) {
        types = DigestOfColumn(types, table.columns[column]);
      }
    }
    if (table.time_key) {
      types = DigestOfColumn(types, table.columns[*table.time_key]);
    }
    add_keys(layout.keys);
    for (const std::size_t column : source.columns) {
      types = DigestOfColumn(types, table.columns[column]);
      add_keys(layout.key_stores[column]);
      if (table.columns[column].absent_value) {
        DigestValues(layout.AbsentValues(column, 1), {&storage, 1});
      }
    }
  }
  sources.types_digest = types;
  sources.layout_digest = Digest(types, storage);
}

}  // namespace

std::int64_t AsTimeKey(std::int64_t time, Type type, const TableLayout& dimension) {
  const bool key_is_date = dimension.type(*dimension.definition.time_key).id == TypeId::kDate;
  if (time == kTimeInfinity || time == kTimeMinusInfinity ||
      key_is_date == (type.id == TypeId::kDate)) {
    return time;
  }
  return key_is_date ? FloorDivide(time, kMicrosPerDay)
                     : static_cast<std::int64_t>(std::clamp<Int128>(
                           Int128{time} * kMicrosPerDay, kTimeMinusInfinity, kTimeInfinity));
}

std::optional<Sources> Sources::Find(const RollupDefinition& definition,
                                     std::span<const Table* const> tables, std::int64_t now) {
  if (tables.empty() || tables.size() != definition.tables.size()) {
    return std::nullopt;
  }
  Sources sources;
  sources.tables.reserve(tables.size());
  for (std::size_t number = 0; number < tables.size(); ++number) {
    const RollupTable& wanted = definition.tables[number];
    const auto* table = dynamic_cast<const StoredTable*>(tables[number]);
    if (table == nullptr || table->definition().id != wanted.id ||
        table->definition().is_temporary() || (number == 0 && table->definition().is_resident())) {
      return std::nullopt;
    }
    Source& source = sources.tables.emplace_back(
        Source{.table = table,
               .reading = number == 0 ? Reading::kBlocks : ReadingOf(wanted, table->definition()),
               .parent = wanted.parent});
    if (source.reading == Reading::kCurrent) {
      source.now = AsTimeKey(now, kTimestampTzType, *table->layout());
    }
  }
  if (!FindColumns(definition, sources.tables)) {
    return std::nullopt;
  }
  DigestLayouts(sources);
  return sources;
}

std::optional<Sources> Sources::Find(const RollupDefinition& definition, const Snapshot& snapshot,
                                     std::int64_t now) {
  std::vector<const Table*> tables;
  tables.reserve(definition.tables.size());
  for (const RollupTable& table : definition.tables) {
    tables.push_back(snapshot.TableWithId(table.id));
  }
  return Find(definition, tables, now);
}

TableLayout Sources::LayoutOfRows(const RollupDefinition& definition) const {
  TableLayout rows{.definition = {.name = "rollup"}};
  rows.definition.columns.reserve(definition.columns.size());
  rows.key_stores.resize(definition.columns.size());
  for (const RollupColumn& column : definition.columns) {
    const std::size_t position = rows.column_count();
    rows.definition.columns.push_back(
        {.name = column.name, .type = column.type, .id = rows.next_column_id++});
    if (!column.source) {
      continue;
    }
    const TableLayout& layout = *tables[column.source->table].table->layout();
    const std::size_t source = *layout.FindColumnById(column.source->column_id);
    const std::shared_ptr<KeyStore>& keys = layout.key_stores[source];
    const ForeignKey* key = layout.OrdinalsIn(source);
    if (!keys || keys->types().size() != 1 ||
        layout.type(source).unlimited() != column.type.unlimited()) {
      continue;
    }
    if (key != nullptr) {
      rows.definition.foreign_keys.push_back(
          {.columns = {position}, .target = key->target, .ordinal_column = position});
    }
    if (key != nullptr || column.type.has_dictionary()) {
      rows.key_stores[position] = keys;
    }
  }
  return rows;
}

}  // namespace orrery::rollup_storage
