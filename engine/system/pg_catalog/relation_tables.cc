#include <fmt/format.h>

#include "engine/system/descriptions.h"
#include "engine/system/pg_catalog/sql_text.h"
#include "engine/system/pg_catalog/tables.h"
#include "engine/system/pg_catalog/types.h"

// Schemas, tables, views and their columns.

namespace orrery::pg_catalog {
namespace {

constexpr Oid kHeapOid = 2;
constexpr Oid kBtreeOid = 403;

std::optional<std::uint64_t> RowCountOf(const Relation* relation) {
  return relation->picture->MayMeasure(*relation) ? std::optional(relation->table->row_count())
                                                  : std::nullopt;
}

/// What WITH (...) would say to make the table again.
std::vector<std::string> OptionsOf(const Relation* relation) {
  std::vector<std::string> options;
  if (relation->table == nullptr) {
    return options;
  }
  const TableDefinition& table = relation->table->definition();
  const auto add_columns = [&](const char* option, const std::vector<std::size_t>& columns) {
    if (!columns.empty() && relation->picture->context().rights.MaySeeAll(table, columns)) {
      std::vector<std::string> names;
      for (const std::size_t column : columns) {
        names.push_back(Identifier(table.columns[column].name));
      }
      options.push_back(fmt::format("{}={}", option, fmt::join(names, ", ")));
    }
  };
  if (!table.parent_key) {
    add_columns("sort_key", table.sort_key);
  } else if (const Relation* parent = relation->picture->RelationWithId(
                 NumberOf(table.foreign_keys[*table.parent_key].target))) {
    options.push_back("parent=" + NameOnPath(*parent));
  }
  if (table.time_key) {
    add_columns("time_key", {*table.time_key});
  }
  if (table.retention) {
    AppendInterval(*table.retention, options.emplace_back("retention="));
  }
  return options;
}

bool HasRowSecurity(const Relation* relation) {
  return relation->table != nullptr && relation->table->definition().has_row_security();
}

std::string_view SchemaNameOf(const Relation* relation) { return relation->schema->name; }

VirtualTableDefinition PgNamespace() {
  return TableOfRows<const Namespace*>(
      "pg_namespace", kPgNamespaceOid, "oid oid, nspname name, nspowner oid=10, nspacl _text",
      All<&Picture::schemas>,
      {{"oid", &Namespace::oid},
       {"nspname", &Namespace::name},
       {"nspacl", [](auto schema) {
          return AccessList(*schema->picture,
                            schema->stored != nullptr ? &schema->stored->grants : nullptr, "UC");
        }}});
}

VirtualTableDefinition PgClass() {
  // With pages, DuckDB would read a table by ranges of ctid.
  return TableOfRows<const Relation*>(
      "pg_class", kPgClassOid,
      "oid oid, relname name, relnamespace oid, reltype oid=0, reloftype oid=0, relowner oid=10, "
      "relam oid, relfilenode oid=0, reltablespace oid=0, relpages int4=0, reltuples float4, "
      "relallvisible int4=0, reltoastrelid oid=0, relhasindex bool, relisshared bool=f, "
      "relpersistence char, relkind char, relnatts int2, relchecks int2, relhasrules bool, "
      "relhastriggers bool, relhassubclass bool=f, relrowsecurity bool, "
      "relforcerowsecurity bool=f, relispopulated bool=t, relreplident char, "
      "relispartition bool=f, relrewrite oid=0, relfrozenxid oid=0, relminmxid oid=0, "
      "relacl _text, reloptions _text, relpartbound text",
      All<&Picture::relations>,
      {{"oid", &Relation::oid},
       {"relname", &Relation::name},
       {"relnamespace", [](auto r) { return r->schema->oid; }},
       {"relam",
        [](auto r) { return r->kind == 'v' ? 0 : (r->kind == 'i' ? kBtreeOid : kHeapOid); }},
       {"reltuples",
        [](auto r) {
          const std::optional<std::uint64_t> count = RowCountOf(r);
          return count ? double{static_cast<float>(*count)} : -1.0;
        }},
       {"relhasindex", &Relation::has_indexes},
       {"relpersistence", [](auto r) { return IsTemporarySchema(r->schema->name) ? 't' : 'p'; }},
       {"relkind", &Relation::kind},
       {"relnatts", [](auto r) { return r->picture->ColumnsOf(*r).size(); }},
       {"relchecks", &Relation::check_count},
       {"relhasrules", [](auto r) { return r->view != nullptr; }},
       // PostgreSQL keeps foreign keys by triggers, and psql lists them only if there are some.
       {"relhastriggers", &Relation::has_foreign_keys},
       {"relrowsecurity", HasRowSecurity},
       {"relreplident", [](auto r) { return r->table != nullptr ? 'd' : 'n'; }},
       {"relacl", [](auto r) { return AccessList(*r->picture, GrantsOn(*r), "arwdDxt"); }},
       {"reloptions", OptionsOf}});
}

VirtualTableDefinition PgAttribute() {
  return TableOfRows<const Attribute*>(
      "pg_attribute", 1249,
      "attrelid oid, attname name, atttypid oid, attstattarget int4=-1, attlen int2, attnum int2, "
      "attndims int4, attcacheoff int4=-1, atttypmod int4, attbyval bool, attalign char, "
      "attstorage char, attcompression char=, attnotnull bool, atthasdef bool, "
      "atthasmissing bool=f, attidentity char=, attgenerated char=, attisdropped bool=f, "
      "attislocal bool=t, attinhcount int4=0, attcollation oid, attacl _text, attoptions _text, "
      "attfdwoptions _text, attmissingval _text",
      [](const SystemState& state) { return ColumnsOfAll(All<&Picture::relations>(state)); },
      {{"attrelid", [](auto a) { return a->relation->oid; }},
       {"attname", &Attribute::name},
       {"atttypid", [](auto a) { return OidOf(a->type); }},
       {"attlen", [](auto a) { return LengthOf(a->type); }},
       {"attnum", &Attribute::number},
       {"attndims", [](auto a) { return a->stored != nullptr && a->type.is_array() ? 1 : 0; }},
       {"atttypmod", [](auto a) { return ModifierOf(a->type); }},
       {"attbyval", [](auto a) { return FactsOf(*a).is_by_value(); }},
       {"attalign", [](auto a) { return FactsOf(*a).alignment(); }},
       {"attstorage", [](auto a) { return FactsOf(*a).storage(); }},
       {"attnotnull", &Attribute::is_required},
       {"atthasdef",
        [](auto a) { return a->stored != nullptr && !DefaultSql(*a->stored).empty(); }},
       {"attcollation", [](auto a) { return FactsOf(*a).collation(); }},
       {"attacl", [](auto a) { return AccessList(*a->relation->picture, a->grants, ""); }}});
}

VirtualTableDefinition PgAttrdef() {
  return TableOfRows<const Default*>("pg_attrdef", kPgAttrdefOid,
                                     "oid oid, adrelid oid, adnum int2, adbin text",
                                     All<&Picture::defaults>,
                                     {{"oid", &Default::oid},
                                      {"adrelid", [](auto d) { return d->table->oid; }},
                                      {"adnum", &Default::number},
                                      {"adbin", [](auto d) { return DefaultSql(*d->column); }}});
}

VirtualTableDefinition PgRewrite() {
  return TableOfRows<const Relation*>(
      "pg_rewrite", kPgRewriteOid,
      "oid oid, rulename name=_RETURN, ev_class oid, ev_type char=1, ev_enabled char=O, "
      "is_instead bool=t, ev_qual text=<>, ev_action text",
      [](const SystemState& state) {
        return Those(state.picture().relations(), [](auto& r) { return r.view != nullptr; });
      },
      {{"oid", &Relation::rule_oid}, {"ev_class", &Relation::oid}, {"ev_action", [](auto r) {
                                                                      return ViewSql(*r);
                                                                    }}});
}

VirtualTableDefinition PgTables() {
  return TableOfRows<const Relation*>(
      "pg_tables", kView,
      "schemaname name, tablename name, tableowner name=orrery, tablespace name, hasindexes bool, "
      "hasrules bool=f, hastriggers bool, rowsecurity bool",
      [](const SystemState& state) {
        return Those(state.picture().relations(), [](auto& r) { return r.kind == 'r'; });
      },
      {{"schemaname", SchemaNameOf},
       {"tablename", &Relation::name},
       {"hasindexes", &Relation::has_indexes},
       {"hastriggers", &Relation::has_foreign_keys},
       {"rowsecurity", HasRowSecurity}});
}

VirtualTableDefinition PgViews() {
  return TableOfRows<const Relation*>(
      "pg_views", kView, "schemaname name, viewname name, viewowner name=orrery, definition text",
      [](const SystemState& state) {
        return Those(state.picture().relations(), [](auto& r) { return r.kind == 'v'; });
      },
      {{"schemaname", SchemaNameOf}, {"viewname", &Relation::name}, {"definition", [](auto r) {
                                                                       return ViewStatement(*r);
                                                                     }}});
}

VirtualTableDefinition PgMatviews() {
  return TableOfRows<const Relation*>(
      "pg_matviews", kView,
      "schemaname name, matviewname name, matviewowner name=orrery, tablespace name, "
      "hasindexes bool=f, ispopulated bool=t, definition text",
      [](const SystemState& state) {
        return Those(state.picture().relations(), [](auto& r) { return r.kind == 'm'; });
      },
      {{"schemaname", SchemaNameOf}, {"matviewname", &Relation::name}, {"definition", [](auto r) {
                                                                          return ViewStatement(*r);
                                                                        }}});
}

/// Of all that PostgreSQL counts, only the rows are known.
VirtualTableDefinition TableStatistics(std::string_view name) {
  return TableOfRows<const Relation*>(
      name, kView,
      "relid oid, schemaname name, relname name, seq_scan int8, seq_tup_read int8, idx_scan int8, "
      "idx_tup_fetch int8, n_tup_ins int8, n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8, "
      "n_live_tup int8, n_dead_tup int8, n_mod_since_analyze int8, n_ins_since_vacuum int8, "
      "last_vacuum timestamptz, last_autovacuum timestamptz, last_analyze timestamptz, "
      "last_autoanalyze timestamptz, vacuum_count int8, autovacuum_count int8, "
      "analyze_count int8, autoanalyze_count int8",
      [](const SystemState& state) {
        return Those(state.picture().relations(), [](auto& r) { return r.table != nullptr; });
      },
      {{"relid", &Relation::oid},
       {"schemaname", SchemaNameOf},
       {"relname", &Relation::name},
       {"n_live_tup", RowCountOf}});
}

}  // namespace

void AddRelationTables(VirtualTableDefinitions& tables) {
  tables.insert(
      tables.end(),
      {PgNamespace(), PgClass(), PgAttribute(), PgAttrdef(), PgRewrite(), PgTables(), PgViews(),
       PgMatviews(), TableStatistics("pg_stat_all_tables"), TableStatistics("pg_stat_user_tables"),
       FixedTable("pg_am", 2601, "oid oid, amname name, amhandler regproc=0, amtype char",
                  {"2,heap,t", "403,btree,i"})});
}

}  // namespace orrery::pg_catalog
