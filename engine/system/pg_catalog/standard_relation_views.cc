#include <fmt/format.h>

#include "engine/system/descriptions.h"
#include "engine/system/pg_catalog/sql_text.h"
#include "engine/system/pg_catalog/tables.h"
#include "engine/system/pg_catalog/types.h"

// The views of information_schema on schemas, tables, views and columns.

namespace orrery::pg_catalog {
namespace {

/// The most that PostgreSQL reports for a text.
constexpr std::int64_t kMostOctets = 1 << 30;
constexpr int kOctetsPerCharacter = 4;

std::string_view StandardTypeName(const TypeFacts& type) {
  if (type.element() != 0 && type.length() == -1) {
    return "ARRAY";
  }
  return type.built_in != nullptr ? type.built_in->sql_name : "USER-DEFINED";
}

std::optional<int> PrecisionOf(Type type) {
  if (!type.is_number() || type.is_floating_decimal() || type == kOidType) {
    return std::nullopt;
  }
  if (type.is_float()) {
    return type.id == TypeId::kReal ? 24 : 53;
  }
  return type.is_integer() ? 8 * LengthOf(type) : type.precision;
}

const char* TableTypeOf(const Relation* relation) {
  if (IsTemporarySchema(relation->schema->name)) {
    return "LOCAL TEMPORARY";
  }
  return relation->kind == 'v' ? "VIEW" : "BASE TABLE";
}

VirtualTableDefinition Schemata() {
  return TableOfRows<const Namespace*>(
      "schemata", kView,
      "catalog_name name=orrery, schema_name name, schema_owner name=orrery, "
      "default_character_set_catalog name, default_character_set_schema name, "
      "default_character_set_name name, sql_path varchar",
      All<&Picture::schemas>, {{"schema_name", &Namespace::name}});
}

VirtualTableDefinition StandardTables() {
  return TableOfRows<const Relation*>(
      "tables", kView,
      "table_catalog name=orrery, table_schema name, table_name name, table_type varchar, "
      "self_referencing_column_name name, reference_generation varchar, "
      "user_defined_type_catalog name, user_defined_type_schema name, user_defined_type_name name, "
      "is_insertable_into varchar, is_typed varchar=NO, commit_action varchar",
      TablesAndViews,
      {{"table_schema", [](auto r) { return r->schema->name; }},
       {"table_name", &Relation::name},
       {"table_type", TableTypeOf},
       {"is_insertable_into", [](auto r) { return YesOrNo(r->table != nullptr); }}});
}

VirtualTableDefinition StandardViews() {
  return TableOfRows<const Relation*>(
      "views", kView,
      "table_catalog name=orrery, table_schema name, table_name name, view_definition varchar, "
      "check_option varchar=NONE, is_updatable varchar=NO, is_insertable_into varchar=NO, "
      "is_trigger_updatable varchar=NO, is_trigger_deletable varchar=NO, "
      "is_trigger_insertable_into varchar=NO",
      [](const SystemState& state) {
        return Those(state.picture().relations(),
                     [](auto& r) { return r.view != nullptr && r.kind == 'v'; });
      },
      {{"table_schema", [](auto r) { return r->schema->name; }},
       {"table_name", &Relation::name},
       {"view_definition", [](auto r) { return ViewSql(*r); }}});
}

/// For the columns that name a column and its type, and then `more`.
std::vector<CellReader<const Attribute*>> ColumnReaders(
    std::vector<CellReader<const Attribute*>> more) {
  more.insert(more.end(), {{"table_schema", [](auto a) { return a->relation->schema->name; }},
                           {"table_name", [](auto a) { return a->relation->name; }},
                           {"column_name", &Attribute::name},
                           {"udt_schema", [](auto a) { return FactsOf(*a).schema_name(); }},
                           {"udt_name", [](auto a) { return FactsOf(*a).name(); }}});
  return more;
}

VirtualTableDefinition StandardColumns() {
  return TableOfRows<const Attribute*>(
      "columns", kView,
      "table_catalog name=orrery, table_schema name, table_name name, column_name name, "
      "ordinal_position int4, column_default varchar, is_nullable varchar, data_type varchar, "
      "character_maximum_length int4, character_octet_length int4, numeric_precision int4, "
      "numeric_precision_radix int4, numeric_scale int4, datetime_precision int4, "
      "interval_type varchar, interval_precision int4, character_set_catalog name, "
      "character_set_schema name, character_set_name name, collation_catalog name, "
      "collation_schema name, collation_name name, domain_catalog name, domain_schema name, "
      "domain_name name, udt_catalog name=orrery, udt_schema name, udt_name name, "
      "scope_catalog name, scope_schema name, scope_name name, maximum_cardinality int4, "
      "dtd_identifier name, is_self_referencing varchar=NO, is_identity varchar=NO, "
      "identity_generation varchar, identity_start varchar, identity_increment varchar, "
      "identity_maximum varchar, identity_minimum varchar, identity_cycle varchar=NO, "
      "is_generated varchar=NEVER, generation_expression varchar, is_updatable varchar",
      ColumnsOfTablesAndViews,
      ColumnReaders(
          {{"ordinal_position", &Attribute::number},
           {"column_default",
            [](auto a) { return Cell::NullIfEmpty(a->stored ? DefaultSql(*a->stored) : ""); }},
           {"is_nullable", [](auto a) { return YesOrNo(!a->is_required()); }},
           {"data_type", [](auto a) { return StandardTypeName(FactsOf(*a)); }},
           {"character_maximum_length",
            [](auto a) {
              return Cell::NullUnless(a->type.is_string() && a->type.max_length != 0,
                                      a->type.max_length);
            }},
           {"character_octet_length",
            [](auto a) {
              const std::int64_t octets = std::int64_t{kOctetsPerCharacter} * a->type.max_length;
              return Cell::NullUnless(a->type.is_string() && a->type == a->type.ordinary(),
                                      octets == 0 ? kMostOctets : std::min(octets, kMostOctets));
            }},
           {"numeric_precision", [](auto a) { return PrecisionOf(a->type); }},
           {"numeric_precision_radix",
            [](auto a) {
              return Cell::NullUnless(a->type.is_number() && a->type != kOidType,
                                      a->type.id == TypeId::kNumeric ? 10 : 2);
            }},
           {"numeric_scale",
            [](auto a) {
              return Cell::NullUnless(a->type.is_exact_number() && a->type != kOidType,
                                      a->type.scale);
            }},
           {"datetime_precision",
            [](auto a) {
              const Type type = a->type;
              return Cell::NullUnless(
                  type.is_time() || type.id == TypeId::kTime || type == kIntervalType,
                  type == kDateType ? 0 : kMicrosecondDigits - type.dropped_digits);
            }},
           {"dtd_identifier", [](auto a) { return std::to_string(a->number); }},
           {"is_updatable", [](auto a) { return YesOrNo(a->stored != nullptr); }}}));
}

VirtualTableDefinition ColumnUdtUsage() {
  return TableOfRows<const Attribute*>(
      "column_udt_usage", kView,
      "udt_catalog name=orrery, udt_schema name, udt_name name, table_catalog name=orrery, "
      "table_schema name, table_name name, column_name name",
      ColumnsOfTablesAndViews, ColumnReaders({}));
}

TypeFacts ElementFactsOf(const Attribute* column) {
  return FactsOf(*column->relation->picture, OidOf(column->type.element()));
}

VirtualTableDefinition ElementTypes() {
  return TableOfRows<const Attribute*>(
      "element_types", kView,
      "object_catalog name=orrery, object_schema name, object_name name, object_type "
      "varchar=TABLE, "
      "collection_type_identifier name, data_type varchar, character_maximum_length int4, "
      "character_octet_length int4, character_set_catalog name, character_set_schema name, "
      "character_set_name name, collation_catalog name, collation_schema name, "
      "collation_name name, numeric_precision int4, numeric_precision_radix int4, "
      "numeric_scale int4, datetime_precision int4, interval_type varchar, "
      "interval_precision int4, domain_default varchar, udt_catalog name=orrery, udt_schema name, "
      "udt_name name, scope_catalog name, scope_schema name, scope_name name, "
      "maximum_cardinality int4, dtd_identifier name",
      [](const SystemState& state) {
        std::vector<const Attribute*> columns = ColumnsOfTablesAndViews(state);
        std::erase_if(columns, [](auto a) { return !a->type.is_array(); });
        return columns;
      },
      {{"object_schema", [](auto a) { return a->relation->schema->name; }},
       {"object_name", [](auto a) { return a->relation->name; }},
       {"collection_type_identifier", [](auto a) { return std::to_string(a->number); }},
       {"data_type", [](auto a) { return StandardTypeName(ElementFactsOf(a)); }},
       {"udt_schema", [](auto a) { return ElementFactsOf(a).schema_name(); }},
       {"udt_name", [](auto a) { return ElementFactsOf(a).name(); }},
       {"dtd_identifier", [](auto a) { return fmt::format("a{}", a->number); }}});
}

void FillViewTableUsage(const SystemState& state, Batch& rows) {
  for (const Relation& view : state.picture().relations()) {
    if (view.view != nullptr) {
      for (const Relation* source : SourcesOf(view)) {
        AddRow(rows, {kCatalogName, view.schema->name, view.name, kCatalogName,
                      source->schema->name, source->name});
      }
    }
  }
}

}  // namespace

void AddStandardRelationViews(VirtualTableDefinitions& tables) {
  const std::vector<std::string_view> collations = {"default", "C", "POSIX"};
  tables.insert(
      tables.end(),
      {Schemata(), StandardTables(), StandardViews(), StandardColumns(), ColumnUdtUsage(),
       ElementTypes(),
       FilledTable("view_table_usage", NamingColumns({"view", "table"}), FillViewTableUsage),
       FixedTable("information_schema_catalog_name", kView, "catalog_name name", {kCatalogName}),
       FixedTable("character_sets", kView,
                  "character_set_catalog name, character_set_schema name, "
                  "character_set_name name=UTF8, character_repertoire name=UCS, "
                  "form_of_use name=UTF8, default_collate_catalog name=orrery, "
                  "default_collate_schema name=pg_catalog, default_collate_name name=C",
                  {""}),
       FixedTable("collations", kView,
                  "collation_catalog name=orrery, collation_schema name=pg_catalog, "
                  "collation_name name, pad_attribute varchar=NO PAD",
                  collations),
       FixedTable("collation_character_set_applicability", kView,
                  "collation_catalog name=orrery, collation_schema name=pg_catalog, "
                  "collation_name name, character_set_catalog name, character_set_schema name, "
                  "character_set_name name=UTF8",
                  collations)});
}

}  // namespace orrery::pg_catalog
