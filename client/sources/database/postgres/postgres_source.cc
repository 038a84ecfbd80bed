#include "client/sources/database/postgres/postgres_source.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "client/sources/database/postgres/output_settings.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"

namespace orrery::sources {
namespace {

using CatalogRow = std::vector<std::string>;

constexpr int kSnapshotAttempts = 10;

constexpr const char* kTablesQuery = R"(
  SELECT relname, nspname, format('%I.%I', nspname, relname),
         relkind NOT IN ('r', 'p') OR relispartition OR EXISTS (
           SELECT FROM pg_inherits JOIN pg_class parent ON parent.oid = inhparent
           WHERE inhrelid = own.oid AND parent.relnamespace = n.oid AND parent.relkind = 'r'
             AND NOT EXISTS (
               SELECT attname FROM pg_attribute WHERE attrelid = own.oid AND NOT attisdropped
               EXCEPT SELECT attname FROM pg_attribute WHERE attrelid = parent.oid)),
         own.oid::bigint
  FROM pg_class own JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname = coalesce(nullif({}, ''), current_schema()) AND relkind IN ('r', 'p', 'v', 'm', 'f')
  ORDER BY relname)";

/// The seventh field says that the type's own order is not that of its text. A domain is in the
/// category of its base type. The last is `loose_equality`: citext's operator may be off the path.
constexpr const char* kColumnsQuery = R"(
  SELECT attname, atttypid::bigint, atttypmod, attnum, format_type(atttypid, atttypmod), attnotnull,
         'citext' IN (own.typname, base.typname) OR own.typcategory IN ('I', 'R', 'G', 'C', 'D')
           OR coalesce(base.typname, own.typname) IN ('pg_lsn', 'xid8', 'ltree'),
         coalesce((
           WITH RECURSIVE parts (id, is_whole) AS (
             SELECT atttypid, true UNION ALL
             SELECT greatest(typbasetype, typelem), is_whole AND typbasetype <> 0
             FROM parts JOIN pg_type ON pg_type.oid = id)
           SELECT CASE WHEN NOT collisdeterministic
                         THEN format('COLLATE %s.%I =', collnamespace::regnamespace, collname)
                       WHEN typname = 'citext' AND is_whole
                         THEN format('OPERATOR(%s.=)', typnamespace::regnamespace)
                       ELSE '=' END
           FROM parts JOIN pg_type ON pg_type.oid = id
           WHERE NOT collisdeterministic OR typcategory IN ('R', 'C')
             OR typname IN ('citext', 'interval', 'jsonb', 'numeric', 'float4', 'float8')
           LIMIT 1), '')
  FROM pg_attribute JOIN pg_type own ON own.oid = atttypid
  LEFT JOIN pg_type base ON base.oid = own.typbasetype
  LEFT JOIN pg_collation ON pg_collation.oid = attcollation
  WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum)";

/// An index does not cover the tables that inherit from its own.
constexpr const char* kUniqueKeysQuery = R"(
  SELECT part.position, indisprimary, attname
  FROM pg_index JOIN pg_class own ON own.oid = indrelid
  CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY AS part(number, position)
  JOIN pg_attribute ON (attrelid, attnum) = (indrelid, part.number)
  WHERE indrelid = {}::regclass AND indisunique AND indisvalid AND indpred IS NULL
    AND indexprs IS NULL AND part.position <= indnkeyatts
    AND (relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = indrelid))
  ORDER BY indexrelid, part.position)";

/// A foreign key to a partitioned table has a hidden copy for each partition.
constexpr const char* kForeignKeysQuery = R"(
  SELECT part.position, own.attname, other.attname, nspname, target.relname
  FROM pg_constraint
  CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS part(own, other, position)
  JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, part.own)
  JOIN pg_attribute other ON (other.attrelid, other.attnum) = (confrelid, part.other)
  JOIN pg_class target ON target.oid = confrelid
  JOIN pg_namespace n ON n.oid = target.relnamespace
  WHERE conrelid = {}::regclass AND contype = 'f' AND (conparentid = 0 OR NOT target.relispartition)
  ORDER BY conkey, conname, part.position)";

/// LOCK refuses materialized views, foreign tables, and a role that may read only some columns.
constexpr const char* kLockableQuery = R"(
  SELECT format('%I.%I', nspname, relname)
  FROM pg_class own JOIN pg_namespace n ON n.oid = relnamespace
  WHERE own.oid = ANY ({}) AND relkind IN ('r', 'p', 'v') AND has_table_privilege(own.oid, 'SELECT')
  ORDER BY own.oid)";

/// The function sees the latest catalog, and the query its snapshot.
constexpr const char* kRewrittenQuery = R"(
  SELECT relname FROM pg_locks JOIN pg_class ON pg_class.oid = relation
  WHERE pid = pg_backend_pid() AND relkind IN ('r', 'm')
    AND relfilenode NOT IN (0, pg_relation_filenode(relation)))";

/// Only the connection's own options can ask for the rows that policies leave.
constexpr const char* kRowSecurityOff = R"(
  SELECT set_config(name, 'off', true) FROM pg_settings
  WHERE name = 'row_security' AND source <> 'client')";

constexpr const char* kSecuredQuery = R"(
  SELECT own::text, quote_ident(current_user) FROM unnest({}) AS own
  WHERE row_security_active(own::oid) AND current_setting('row_security') = 'off')";

std::string PostgresText(const std::string& text) {
  return "E'" + absl::StrReplaceAll(text, {{"'", "''"}, {"\\", "\\\\"}}) + "'";
}

std::string TableList(const std::vector<CatalogTable>& tables) {
  std::vector<std::string> names;
  for (const CatalogTable& table : tables) {
    names.push_back(PostgresText(table.sql_name));
  }
  return fmt::format("ARRAY[{}]::regclass[]", fmt::join(names, ", "));
}

}  // namespace

void PostgresSource::BeginReading() {
  Query("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY");
  Query(PostgresOutputSettings(SettingScope::kTransaction));
}

// TRUNCATE and a rewriting ALTER leave a table empty to an older snapshot. LOCK is the only
// statement that waits for them without taking one.
void PostgresSource::BeginSnapshot(const std::vector<CatalogTable>& tables) {
  const std::string table_list = TableList(tables);
  CatalogRow lockable;
  for (const CatalogRow& row : Query(fmt::format(kLockableQuery, table_list))) {
    lockable.push_back(row[0]);
  }
  for (int attempt = 1;; ++attempt) {
    Query("ROLLBACK");
    Query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    if (!lockable.empty()) {
      Query(fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", fmt::join(lockable, ", ")));
    }
    Query(PostgresOutputSettings(SettingScope::kTransaction));
    Query(kRowSecurityOff);
    CheckRowSecurity(table_list);
    // A query locks the rest, and what a view reads, but only after the snapshot.
    for (const CatalogTable& table : tables) {
      if (table.is_derived || std::ranges::count(lockable, table.sql_name) == 0) {
        Query(fmt::format("SELECT 1 FROM {} LIMIT 0", table.sql_name));
      }
    }
    const PostgresTypes::Rows rewritten = Query(kRewrittenQuery);
    if (rewritten.empty()) {
      break;
    }
    if (attempt == kSnapshotAttempts) {
      Fail(ErrorCode::kConflict,
           "{}: Table {} was rewritten during each of {} attempts to read it.", name(),
           rewritten[0][0], attempt);
    }
  }
  types_.Forget();
  has_snapshot_ = true;
}

void PostgresSource::CheckRowSecurity(const std::string& table_list) {
  const PostgresTypes::Rows secured = Query(fmt::format(kSecuredQuery, table_list));
  if (!secured.empty()) {
    Fail(ErrorCode::kPermissionDenied,
         "{}: Table {} has row-level security, which may hide rows from the role {}. Connect as "
         "its owner, or run `ALTER ROLE {} BYPASSRLS` there. To copy only the rows that the role "
         "sees, set PGOPTIONS='-c row_security=on'.",
         name(), secured[0][0], secured[0][1], secured[0][1]);
  }
}

RowStream PostgresSource::Run(const std::string& query, std::optional<std::size_t> row_limit) {
  if (!has_snapshot_) {
    // Planning locks every table and partition before the query takes its own snapshot.
    Query("EXPLAIN " + query);
  }
  return Stream(query, row_limit);
}

std::vector<CatalogTable> PostgresSource::Tables(const std::string& schema) {
  std::vector<CatalogTable> tables;
  for (const CatalogRow& row : Query(fmt::format(kTablesQuery, PostgresText(schema)))) {
    tables.push_back({row[0], row[1], row[2], row[3] == "t", std::stoll(row[4])});
  }
  return tables;
}

std::vector<ResultColumn> PostgresSource::Columns(const CatalogTable& table) {
  std::vector<ResultColumn> columns;
  for (const CatalogRow& row : Query(fmt::format(kColumnsQuery, PostgresText(table.sql_name)))) {
    ResultColumn& column =
        columns.emplace_back(types_.Describe(std::stoul(row[1]), std::stoi(row[2])));
    column.name = row[0];
    column.id = std::stoll(row[3]);
    column.declared_type = row[4];
    column.nullable = row[5] != "t";
    if (column.type == kTextType && row[6] == "t") {
      column.other_comparison = "compares values as " + column.declared_type;
    } else if (row[7].starts_with("COLLATE")) {
      column.other_comparison = "has a nondeterministic collation";
    }
    column.loose_equality = row[7];
  }
  return columns;
}

TableKeys PostgresSource::Keys(const CatalogTable& table) {
  const std::string table_name = PostgresText(table.sql_name);
  TableKeys keys;
  for (const CatalogRow& row : Query(fmt::format(kUniqueKeysQuery, table_name))) {
    if (row[1] == "t") {
      keys.primary_key.push_back(row[2]);
    } else {
      (row[0] == "1" ? keys.unique_keys.emplace_back() : keys.unique_keys.back()).push_back(row[2]);
    }
  }
  TidyUniqueKeys(keys);
  for (const CatalogRow& row : Query(fmt::format(kForeignKeysQuery, table_name))) {
    if (row[0] == "1") {
      keys.foreign_keys.push_back({.referenced_table = row[4], .referenced_schema = row[3]});
    }
    keys.foreign_keys.back().columns.push_back(row[1]);
    keys.foreign_keys.back().referenced_columns.push_back(row[2]);
  }
  return keys;
}

std::string PostgresSource::QuoteName(std::string_view name) const {
  return '"' + absl::StrReplaceAll(std::string(name), {{"\"", "\"\""}}) + '"';
}

std::string PostgresSource::Literal(const Value& value) const {
  return value.type().is_time() ? "'" + ValueText(value) + "'" : ValueText(value);
}

}  // namespace orrery::sources
