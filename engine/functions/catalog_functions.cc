#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/expression/folding.h"
#include "engine/functions/catalog_reader.h"
#include "engine/functions/registry.h"
#include "engine/parse/tokens.h"
#include "proto/types/error.h"
#include "proto/types/object_name.h"

// PostgreSQL's functions that read the catalog.

namespace orrery {
namespace {

using CatalogText = CatalogReader::Text;
using PrivilegeSubject = PrivilegeQuestion::Subject;
using CatalogKernel = std::function<Column(const CatalogReader&, const Call&)>;

/// OIDs, integers and booleans all arrive as this.
using Int64 = std::int64_t;

Oid AsOid(Int64 number) { return static_cast<Oid>(number); }

ExpressionPtr MakeCatalogCall(std::string_view name, ExpressionList arguments, Type result,
                              const CatalogKernel& kernel, bool is_strict,
                              const ExpressionContext& context) {
  std::ranges::transform(arguments, arguments.begin(), SettleType);
  const auto run = [name, kernel, catalog = context.catalog](const Call& call) {
    if (!catalog) {
      // Folding leaves a call that fails so, as it must while a statement is only described.
      Fail(ErrorCode::kBadValue, "{}() reads the catalog, which cannot be read here.", name);
    }
    return kernel(*catalog, call);
  };
  return FoldCall({.name = std::string(name), .kernel = run, .strict = is_strict},
                  std::move(arguments), result);
}

Function& AddCatalogKernel(FunctionRegistry& registry, std::string_view name,
                           FunctionRegistry::Parameters parameters, Type result,
                           const CatalogKernel& kernel, bool is_strict = true) {
  return registry.AddExpanded(
      name, parameters, [=](ExpressionList arguments, const ExpressionContext& context) {
        return MakeCatalogCall(name, std::move(arguments), result, kernel, is_strict, context);
      });
}

template <typename Result, typename... Arguments>
CatalogKernel KernelOfReading(Result (*function)(const CatalogReader&, Arguments...)) {
  return [function](const CatalogReader& catalog, const Call& call) {
    return MapRows<Arguments...>(call,
                                 [&](Arguments... values) { return function(catalog, values...); });
  };
}

/// As `FunctionRegistry::Add`, but `reading` gets the catalog first.
template <typename Reading>
Function& AddReading(FunctionRegistry& registry, std::string_view name,
                     FunctionRegistry::Parameters parameters, Type result, Reading reading) {
  return AddCatalogKernel(registry, name, parameters, result, KernelOfReading(+reading));
}

Value ValueOfArgument(const Call& call, std::size_t argument, std::size_t row) {
  const Operand& operand = call.arguments[argument];
  return operand.column.ValueAt(operand.PositionOf(row));
}

Column FormatTypes(const CatalogReader& catalog, const Call& call) {
  ResultWriter writer(call, ResultWriter::Nulls::kNone);
  const ArgumentReader<Int64> types(call.arguments[0]);
  const ArgumentReader<Int64> modifiers(call.arguments[1]);
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (call.arguments[0].IsNull(row)) {
      writer.WriteNull(row);
      continue;
    }
    std::optional<std::int32_t> modifier;
    if (!call.arguments[1].IsNull(row)) {
      modifier = static_cast<std::int32_t>(modifiers[row]);
    }
    writer.Write(
        row, catalog.TypeName(AsOid(types[row]), modifier).value_or(types[row] == 0 ? "-" : "???"));
  }
  return writer.Finish();
}

std::string_view WithoutOuterParentheses(std::string_view sql) {
  if (!sql.starts_with('(')) {
    return sql;
  }
  int depth = 0;
  for (const parser::Token& token : parser::Tokenize(sql)) {
    depth += (token.Is("(") ? 1 : 0) - (token.Is(")") ? 1 : 0);
    if (depth == 0) {
      return token.end() == sql.size() ? sql.substr(1, sql.size() - 2) : sql;
    }
  }
  return sql;
}

void AddDefinitionFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  const Value plain = Value::Boolean(false);
  AddCatalogKernel(registry, "format_type", {kOid, kInteger}, kTextType, FormatTypes, false);
  AddReading(registry, "pg_get_userbyid", {kOid}, kNameType,
             [](const CatalogReader& catalog, Int64 user) {
               return catalog.UserName(AsOid(user)).value_or(fmt::format("unknown (OID={})", user));
             });
  // The catalog holds expressions as SQL already.
  registry
      .Add("pg_get_expr", {kText, kOid, kBoolean}, kTextType,
           [](std::string_view sql, Int64 /*table*/, Int64 is_pretty) {
             return is_pretty != 0 ? WithoutOuterParentheses(sql) : sql;
           })
      .defaults = {plain};
  AddReading(registry, "pg_get_constraintdef", {kOid, kBoolean}, kTextType,
             [](const CatalogReader& catalog, Int64 constraint, Int64 is_pretty) {
               return catalog.ConstraintDefinition(AsOid(constraint), is_pretty != 0);
             })
      .defaults = {plain};
  AddReading(registry, "pg_get_indexdef", {kOid, kInteger, kBoolean}, kTextType,
             [](const CatalogReader& catalog, Int64 index, Int64 part, Int64 is_pretty) {
               return catalog.IndexDefinition(AsOid(index), part, is_pretty != 0);
             })
      .defaults = {Value::BigInt(0), plain};
  AddReading(registry, "pg_get_viewdef", {kRegClass, kAny}, kTextType,
             [](const CatalogReader& catalog, std::string_view view) {
               return catalog.ViewQuery(OidOf(view));
             })
      .defaults = {plain};
  AddReading(registry, "pg_get_function_arguments", {kOid}, kTextType,
             [](const CatalogReader& catalog, Int64 function) {
               return catalog.FunctionArguments(AsOid(function));
             });
  registry.AddAlias("pg_get_function_identity_arguments", "pg_get_function_arguments");
  AddReading(registry, "pg_get_function_result", {kOid}, kTextType,
             [](const CatalogReader& catalog, Int64 function) {
               return catalog.FunctionResult(AsOid(function));
             });
}

void AddDescriptionFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  AddReading(registry, "obj_description", {kOid, kText}, kTextType,
             [](const CatalogReader& catalog, Int64 object, std::string_view table) {
               return catalog.Comment(AsOid(object), table, 0);
             })
      .defaults = {Value::Text("")};
  AddReading(registry, "col_description", {kOid, kInteger}, kTextType,
             [](const CatalogReader& catalog, Int64 table, Int64 column) {
               return catalog.Comment(AsOid(table), "pg_class", column);
             });
  AddReading(registry, "pg_table_is_visible", {kOid}, kBooleanType,
             [](const CatalogReader& catalog, Int64 relation) {
               return catalog.IsRelationOnPath(AsOid(relation));
             });
  AddReading(
      registry, "pg_type_is_visible", {kOid}, kBooleanType,
      [](const CatalogReader& catalog, Int64 type) { return catalog.IsTypeOnPath(AsOid(type)); });
  AddReading(registry, "pg_my_temp_schema", {}, kOidType,
             [](const CatalogReader& catalog) { return Int64{catalog.TemporarySchema()}; });
}

Column MeasureDatabases(const CatalogReader& catalog, const Call& call) {
  ResultWriter writer(call, ResultWriter::Nulls::kFromArguments);
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (!writer.IsNull(row)) {
      writer.Write(row, catalog.DatabaseBytes(ValueOfArgument(call, 0, row)));
    }
  }
  return writer.Finish();
}

void AddSizeFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  AddReading(registry, "pg_table_size", {kRegClass}, kBigIntType,
             [](const CatalogReader& catalog, std::string_view table) {
               return catalog.DiskBytes(OidOf(table));
             });
  registry.AddAlias("pg_total_relation_size", "pg_table_size");
  AddReading(registry, "pg_relation_size", {kRegClass, kText}, kBigIntType,
             [](const CatalogReader& catalog, std::string_view table, std::string_view fork) {
               const std::optional<Int64> bytes = catalog.DiskBytes(OidOf(table));
               return bytes && fork != "main" ? 0 : bytes;
             })
      .defaults = {Value::Text("main")};
  // An index takes no room of its own.
  AddReading(registry, "pg_indexes_size", {kRegClass}, kBigIntType,
             [](const CatalogReader& catalog, std::string_view table) {
               return catalog.DiskBytes(OidOf(table)) ? std::optional<Int64>(0) : std::nullopt;
             });
  for (const Parameter database : {kText, kOid}) {
    AddCatalogKernel(registry, "pg_database_size", {database}, kBigIntType, MeasureDatabases);
  }
}

/// The arguments are a user, which may be left out, an object, perhaps a column, and privileges.
void AddPrivilegeTest(FunctionRegistry& registry, std::string_view name, PrivilegeSubject subject) {
  using namespace parameters;
  const bool has_column = subject == PrivilegeSubject::kColumn;
  const std::size_t least = has_column ? 3 : 2;
  const auto ask = [=](const CatalogReader& catalog, const Call& call) {
    ResultWriter writer(call, ResultWriter::Nulls::kFromArguments);
    const std::size_t object = call.arguments.size() - least;
    const ArgumentReader<std::string_view> privileges(call.arguments.back());
    for (std::size_t row = 0; row < call.rows; ++row) {
      if (!writer.IsNull(row)) {
        writer.Write(row, catalog.HasPrivilege(
                              {subject, object > 0 ? ValueOfArgument(call, 0, row) : Value(),
                               ValueOfArgument(call, object, row),
                               has_column ? ValueOfArgument(call, object + 1, row) : Value(),
                               privileges[row]}));
      }
    }
    return writer.Finish();
  };
  const auto expand = [=](ExpressionList arguments, const ExpressionContext& context) {
    ExpressionPtr& object = arguments[arguments.size() - least];
    if (subject <= PrivilegeSubject::kAnyColumn && object->type.is_string()) {
      object = MakeCast(SettleType(object), kRegClassType, context);
    }
    for (ExpressionPtr& argument : arguments) {
      if (!argument->type.is_string()) {
        argument =
            MakeCast(argument, argument->type.is_integer() ? kBigIntType : kOidType, context);
      }
    }
    return MakeCatalogCall(name, std::move(arguments), kBooleanType, ask, true, context);
  };
  if (has_column) {
    registry.AddExpanded(name, {kAny, kAny, kAny, kText}, expand);
  } else {
    registry.AddExpanded(name, {kAny, kText}, expand);
  }
  registry.AddExpanded(name, {kAny, kAny, kText}, expand);
}

/// Orrery has no sequences, partitions, triggers, rules, extended statistics or publications, and
/// hides other sessions' temporary schemas. These answer as PostgreSQL does where it has none.
void AddFunctionsOfAbsentObjects(FunctionRegistry& registry) {
  using namespace parameters;
  const auto add_null = [&](std::string_view name, FunctionRegistry::Parameters parameters) {
    return std::ref(registry.Add(name, parameters, kTextType, [] { return CatalogText(); }));
  };
  add_null("pg_get_serial_sequence", {kText, kText});
  add_null("shobj_description", {kOid, kText});
  for (const char* name : {"pg_get_triggerdef", "pg_get_ruledef"}) {
    add_null(name, {kOid, kBoolean}).get().defaults = {Value::Boolean(false)};
  }
  for (const char* name :
       {"pg_get_partkeydef", "pg_get_partition_constraintdef", "pg_get_statisticsobjdef",
        "pg_get_statisticsobjdef_columns", "pg_get_functiondef", "pg_get_function_sqlbody"}) {
    add_null(name, {kOid});
  }
  registry.Add("pg_tablespace_location", {kOid}, kTextType, [] { return std::string_view(""); });
  registry.Add("pg_stat_get_numscans", {kOid}, kBigIntType, [] { return Int64{0}; });
  registry.Add("pg_relation_is_publishable", {kRegClass}, kBooleanType, [] { return false; });
  registry.Add("pg_is_other_temp_schema", {kOid}, kBooleanType, [] { return false; });
  // All of these are in pg_catalog.
  for (const char* name :
       {"pg_function_is_visible", "pg_collation_is_visible", "pg_opclass_is_visible",
        "pg_opfamily_is_visible", "pg_operator_is_visible", "pg_conversion_is_visible",
        "pg_statistics_obj_is_visible"}) {
    registry.Add(name, {kOid}, kBooleanType, [] { return true; });
  }
  registry.AddSet("pg_partition_ancestors", {kRegClass}, {{"relid", kRegClassType}},
                  RowByRow([](const Call& /*call*/, std::size_t /*row*/) {
                    return [](std::span<Column> /*columns*/) { return false; };
                  }));
}

}  // namespace

void AddCatalogFunctions(FunctionRegistry& registry) {
  AddDefinitionFunctions(registry);
  AddDescriptionFunctions(registry);
  AddSizeFunctions(registry);
  AddFunctionsOfAbsentObjects(registry);
  AddPrivilegeTest(registry, "has_table_privilege", PrivilegeSubject::kTable);
  AddPrivilegeTest(registry, "has_column_privilege", PrivilegeSubject::kColumn);
  AddPrivilegeTest(registry, "has_any_column_privilege", PrivilegeSubject::kAnyColumn);
  AddPrivilegeTest(registry, "has_schema_privilege", PrivilegeSubject::kSchema);
  AddPrivilegeTest(registry, "has_database_privilege", PrivilegeSubject::kDatabase);
  AddPrivilegeTest(registry, "pg_has_role", PrivilegeSubject::kRole);
  for (const char* name :
       {"has_function_privilege", "has_type_privilege", "has_language_privilege"}) {
    AddPrivilegeTest(registry, name, PrivilegeSubject::kBuiltIn);
  }
}

}  // namespace orrery
