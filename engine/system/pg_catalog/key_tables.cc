#include <fmt/format.h>

#include <algorithm>

#include "engine/system/pg_catalog/sql_text.h"
#include "engine/system/pg_catalog/tables.h"
#include "engine/system/pg_catalog/types.h"

// Constraints and indexes.

namespace orrery::pg_catalog {
namespace {

/// A vector with one fact about the type of each column of an index.
template <Oid (TypeFacts::*kFact)() const>
std::vector<std::int64_t> OfEachPart(const Index* index) {
  std::vector<std::int64_t> oids;
  for (const Attribute& column : index->relation->picture->ColumnsOf(*index->relation)) {
    oids.push_back((FactsOf(column).*kFact)());
  }
  return oids;
}

Cell ExpressionsOf(const Index* index) {
  std::vector<std::string> expressions;
  for (std::size_t part = 0; part < index->columns.size(); ++part) {
    if (index->columns[part] == 0) {
      expressions.push_back(IndexPartSql(*index, part));
    }
  }
  return Cell::NullIfEmpty(fmt::to_string(fmt::join(expressions, ", ")));
}

VirtualTableDefinition PgConstraint() {
  return TableOfRows<const Constraint*>(
      "pg_constraint", kPgConstraintOid,
      "oid oid, conname name, connamespace oid, contype char, condeferrable bool=f, "
      "condeferred bool=f, convalidated bool=t, conrelid oid, contypid oid=0, conindid oid, "
      "conparentid oid=0, confrelid oid, confupdtype char, confdeltype char, confmatchtype char, "
      "conislocal bool=t, coninhcount int4=0, connoinherit bool, conkey _int2, confkey _int2, "
      "conpfeqop _oid, conppeqop _oid, conffeqop _oid, confdelsetcols _int2, conexclop _oid, "
      "conbin text",
      All<&Picture::constraints>,
      {{"oid", &Constraint::oid},
       {"conname", &Constraint::name},
       {"connamespace", [](auto c) { return c->table->schema->oid; }},
       {"contype", &Constraint::kind},
       {"conrelid", [](auto c) { return c->table->oid; }},
       {"conindid", [](auto c) { return c->index != nullptr ? c->index->relation->oid : 0; }},
       {"confrelid", [](auto c) { return c->kind == 'f' ? c->target()->oid : 0; }},
       {"confupdtype", [](auto c) { return c->kind == 'f' ? 'a' : ' '; }},
       {"confdeltype", [](auto c) { return c->kind == 'f' ? (c->cascades ? 'c' : 'a') : ' '; }},
       {"confmatchtype", [](auto c) { return c->kind == 'f' ? 's' : ' '; }},
       {"connoinherit", [](auto c) { return c->kind != 'c'; }},
       {"conkey", &Constraint::columns},
       {"confkey", [](auto c) { return c->kind == 'f' ? c->index->columns : ColumnNumbers(); }},
       {"conbin", [](auto c) { return ConditionSql(c->stored); }}});
}

VirtualTableDefinition PgIndex() {
  const auto part_count = [](const Index* index) { return index->columns.size(); };
  return TableOfRows<const Index*>(
      "pg_index", 2610,
      "indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool, "
      "indnullsnotdistinct bool, indisprimary bool, indisexclusion bool=f, indimmediate bool=t, "
      "indisclustered bool=f, indisvalid bool=t, indcheckxmin bool=f, indisready bool=t, "
      "indislive bool=t, indisreplident bool=f, indkey int2vector, indcollation oidvector, "
      "indclass oidvector, indoption int2vector, indexprs text, indpred text",
      All<&Picture::indexes>,
      {{"indexrelid", [](auto i) { return i->relation->oid; }},
       {"indrelid", [](auto i) { return i->table->oid; }},
       {"indnatts", part_count},
       {"indnkeyatts", part_count},
       {"indisunique", &Index::is_unique},
       {"indnullsnotdistinct",
        [](auto i) { return i->stored != nullptr && i->stored->nulls_are_equal; }},
       {"indisprimary", [](auto i) { return i->stored == nullptr; }},
       {"indkey", &Index::columns},
       {"indcollation", OfEachPart<&TypeFacts::collation>},
       {"indclass", OfEachPart<&TypeFacts::operator_class>},
       {"indoption", [](auto i) { return ColumnNumbers(i->columns.size(), 0); }},
       {"indexprs", ExpressionsOf},
       {"indpred", [](auto i) { return ConditionSql(i->stored); }}});
}

VirtualTableDefinition PgIndexes() {
  return TableOfRows<const Index*>(
      "pg_indexes", kView,
      "schemaname name, tablename name, indexname name, tablespace name, indexdef text",
      All<&Picture::indexes>,
      {{"schemaname", [](auto i) { return i->table->schema->name; }},
       {"tablename", [](auto i) { return i->table->name; }},
       {"indexname", [](auto i) { return i->relation->name; }},
       {"indexdef", [](auto i) { return IndexSql(*i, Style::kFull); }}});
}

}  // namespace

void AddKeyTables(VirtualTableDefinitions& tables) {
  tables.insert(tables.end(), {PgConstraint(), PgIndex(), PgIndexes()});
}

}  // namespace orrery::pg_catalog
