#include "client/sources/database/replication/catalog_shape.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

#include "proto/types/copy_text.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// PostgreSQL's own types have smaller ids.
constexpr std::uint32_t kFirstUserType = 16384;
constexpr std::size_t kShapeFields = 10;

constexpr const char* kShapeQuery = R"(
  WITH RECURSIVE descent(root, id, links) AS (
    SELECT oid, oid, '' FROM pg_class
    WHERE oid = ANY ('{{{0}}}')
       OR {1} AND relkind IN ('r', 'p') AND NOT relispartition
          AND relnamespace IN (SELECT relnamespace FROM pg_class WHERE oid = ANY ('{{{0}}}'))
    UNION ALL
    SELECT root, inhrelid, links || '/' || pg_inherits.xmin FROM descent
    JOIN pg_inherits ON inhparent = id
    JOIN pg_class ON pg_class.oid = inhrelid AND relpersistence <> 't'),
  part AS (SELECT root, id, min(links) AS links FROM descent GROUP BY root, id)
  SELECT 'column', attrelid::bigint, attnum::bigint, attname::text, atttypid::text, atttypmod::text,
         concat((SELECT string_agg(
                   CASE WHEN indisprimary THEN 'p' ELSE '' END ||
                   CASE WHEN relreplident = 'd' AND indisprimary
                          OR relreplident = 'i' AND indisreplident THEN 'i' ELSE '' END, '')
                 FROM pg_index WHERE indrelid = attrelid AND indimmediate AND indisvalid
                   AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])),
                CASE WHEN atthasmissing THEN 'm' END),
         a.xmin::text,
         concat(format_type(atttypid, atttypmod),
                ' COLLATE ' || nullif(attcollation, 0)::regcollation),
         CASE WHEN attgenerated = '' THEN '' ELSE coalesce(
           (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
            WHERE (adrelid, adnum) = (attrelid, attnum)), '') END
  FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid
  WHERE attrelid = ANY (ARRAY(SELECT id FROM part)) AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT 'part', id::bigint, root::bigint, format('%I.%I', nspname, relname),
         concat(relkind, relpersistence, relreplident,
                (SELECT count(*) FROM pg_attribute WHERE attrelid = id AND attisdropped)), links,
         concat((SELECT concat(r.oid, '/', p.xmin)
                 FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
                 WHERE prrelid = id AND pubname = '{2}')),
         relfilenode::text,
         ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = id AND contype IN ('p', 'u', 'f')
               ORDER BY oid)::text, nspname::text
  FROM part JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
  UNION ALL
  SELECT 'spelling', oid::bigint, 0, enumlabel::text, '', '', '', '', '', '' FROM pg_enum
  UNION ALL
  SELECT 'spelling', oid::bigint, 0,
         ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = pg_class.oid AND NOT attisdropped
               ORDER BY attnum)::text, '', '', '', '', '', ''
  FROM pg_class WHERE relkind = 'c'
  ORDER BY 1, 2, 3)";

[[noreturn]] void RefuseShape() {
  Fail(ErrorCode::kInvalidArgument, "The record of the source's catalog cannot be read.");
}

template <typename Integer>
Integer ShapeNumber(const std::string& text) {
  Integer number = 0;
  if (!absl::SimpleAtoi(text, &number)) {
    RefuseShape();
  }
  return number;
}

ColumnShape ParseColumnShape(const std::vector<std::string>& fields) {
  const auto has = [&](char flag) { return fields[6].find(flag) != std::string::npos; };
  return {.name = fields[3],
          .number = fields[2],
          .type = ShapeNumber<std::uint32_t>(fields[4]),
          .modifier = ShapeNumber<std::int32_t>(fields[5]),
          .in_identity_index = has('i'),
          .in_primary_key = has('p'),
          .fills_old_rows = has('m'),
          .stamp = fields[7],
          .type_sql = fields[8],
          .generation_sql = fields[9]};
}

PartShape ParsePartShape(const std::vector<std::string>& fields) {
  return {.sql_name = fields[3],
          .schema = fields[9],
          .kind = fields[4].at(0),
          .persistence = fields[4].at(1),
          .identity = fields[4].at(2),
          .dropped_columns = fields[4].substr(3),
          .links = fields[5],
          .membership = fields[6],
          .file = fields[7],
          .constraints = fields[8]};
}

enum class PartChange { kNone, kDefinition, kWidened, kRewritten };

PartChange ComparePart(const PartShape& old, const PartShape& now) {
  const auto setting = [](const PartShape& part) {
    return std::tie(part.persistence, part.identity, part.dropped_columns, part.links,
                    part.membership);
  };
  if (setting(old) != setting(now) || old.IdentityIndex() != now.IdentityIndex() ||
      now.columns.size() < old.columns.size()) {
    return PartChange::kRewritten;
  }
  // A new file alone is a truncation or a VACUUM FULL, and a new stamp alone changes no value.
  const bool has_new_file = old.file != now.file;
  const auto definition = [](const ColumnShape& column) {
    return std::tuple(column.name, column.number, column.type, column.modifier,
                      column.generation_sql.empty());
  };
  for (std::size_t i = 0; i < now.columns.size(); ++i) {
    const ColumnShape& column = now.columns[i];
    if (i < old.columns.size() ? definition(column) != definition(old.columns[i]) ||
                                     (has_new_file && column.stamp != old.columns[i].stamp)
                               : has_new_file || column.fills_old_rows) {
      return PartChange::kRewritten;
    }
  }
  if (now.columns.size() > old.columns.size()) {
    return PartChange::kWidened;
  }
  return old.sql_name == now.sql_name && old.constraints == now.constraints
             ? PartChange::kNone
             : PartChange::kDefinition;
}

void CompareTable(const TableShape& old, const TableShape& now, ShapeChanges& changes) {
  PartChange change = PartChange::kNone;
  for (const auto& [id, part] : old.parts) {
    const auto found = now.parts.find(id);
    change = std::max(change, found == now.parts.end() ? PartChange::kRewritten
                                                       : ComparePart(part, found->second));
  }
  changes.any = changes.any || change != PartChange::kNone;
  if (change == PartChange::kRewritten) {
    changes.rewritten.insert(now.id);
    return;
  }
  if (change == PartChange::kWidened) {
    changes.widened.insert(now.id);
  }
  for (const auto& [id, part] : now.parts) {
    if (!old.parts.contains(id) && part.holds_rows()) {
      changes.new_parts[now.id].insert(id);
      changes.any = true;
    }
  }
}

}  // namespace

std::set<std::string> PartShape::IdentityIndex() const {
  std::set<std::string> names;
  for (const ColumnShape& column : columns) {
    if (column.in_identity_index) {
      names.insert(column.name);
    }
  }
  return names;
}

bool PartShape::CanBePublished() const {
  return kind == 'r' && persistence == 'p' && (has_full_identity() || !IdentityIndex().empty());
}

const ColumnShape* PartShape::FindColumn(const std::string& name) const {
  const auto found = std::ranges::find(columns, name, &ColumnShape::name);
  return found == columns.end() ? nullptr : &*found;
}

std::vector<std::string> TableShape::Obstacles() const {
  std::vector<std::string> obstacles;
  std::set<std::string> shared_key;
  for (const auto& [part_id, part] : parts) {
    const auto ask_for_full = [&, &part = part](std::string_view reason) {
      obstacles.push_back(
          fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL; -- {}", part.sql_name, reason));
    };
    const std::set<std::string> key = part.IdentityIndex();
    const auto is_sent = [&, &part = part](const std::string& name) {
      return root().FindColumn(name) != nullptr && part.FindColumn(name)->generation_sql.empty();
    };
    if (part.kind != 'r' && part.kind != 'p') {
      obstacles.push_back(
          fmt::format("-- {} is a view or a foreign table, which has no stream", part.sql_name));
    } else if (part.holds_rows() && part.persistence != 'p') {
      obstacles.push_back(fmt::format("ALTER TABLE {} SET LOGGED;", part.sql_name));
    }
    if (part.kind != 'r' || part.has_full_identity()) {
      continue;
    }
    if (key.empty()) {
      ask_for_full("it has no replica identity; a primary key would do too");
    } else if (!std::ranges::all_of(key, is_sent)) {
      ask_for_full("its key is generated, or is not its parent's");
    } else if (shared_key.empty()) {
      shared_key = key;
    } else if (key != shared_key) {
      ask_for_full("its key is not that of the table's other parts");
    }
  }
  return obstacles;
}

std::string CatalogScope::Query() const {
  return fmt::format(kShapeQuery, fmt::join(tables, ","), whole_schemas, publication);
}

CatalogShape::CatalogShape(std::string text) : text_(std::move(text)) {
  std::map<RelationId, std::vector<ColumnShape>> columns;
  std::string scratch;
  for (const absl::string_view line : absl::StrSplit(text_, '\n', absl::SkipEmpty())) {
    std::vector<std::string> fields = absl::StrSplit(line, '\t');
    if (fields.size() != kShapeFields) {
      RefuseShape();
    }
    for (std::string& field : fields) {
      field = std::string(Unescaped(field, scratch));
    }
    const auto id = ShapeNumber<RelationId>(fields[1]);
    if (fields[0] == "column") {
      columns[id].push_back(ParseColumnShape(fields));
    } else if (fields[0] == "part") {
      const auto root = ShapeNumber<RelationId>(fields[2]);
      TableShape& table = tables_.try_emplace(root, TableShape{root}).first->second;
      (table.parts[id] = ParsePartShape(fields)).columns = columns[id];
    } else {
      spellings_[fields[1]] = fields[3];
    }
  }
}

ShapeChanges CatalogShape::Since(const CatalogShape& earlier) const {
  ShapeChanges changes{.any = tables_.size() != earlier.tables_.size()};
  bool is_respelled = false;
  for (const auto& [id, spelling] : spellings_) {
    const auto old = earlier.spellings_.find(id);
    changes.has_new_labels = changes.has_new_labels || old == earlier.spellings_.end();
    is_respelled = is_respelled || (old != earlier.spellings_.end() && old->second != spelling);
  }
  changes.any = changes.any || changes.has_new_labels;
  const auto has_user_type = [](const ColumnShape& column) {
    return column.type >= kFirstUserType;
  };
  for (const auto& [id, table] : tables_) {
    const auto old = earlier.tables_.find(id);
    if (old == earlier.tables_.end() ||
        (is_respelled && std::ranges::any_of(table.root().columns, has_user_type))) {
      changes.rewritten.insert(id);
      changes.any = true;
    } else {
      CompareTable(old->second, table, changes);
    }
  }
  return changes;
}

}  // namespace orrery::sources
