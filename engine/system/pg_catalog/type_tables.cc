#include <algorithm>
#include <array>

#include "engine/system/pg_catalog/tables.h"
#include "engine/system/pg_catalog/types.h"
#include "proto/types/enum_type.h"
#include "proto/types/object_name.h"

// Types, and what PostgreSQL keeps for each of them.

namespace orrery::pg_catalog {
namespace {

constexpr std::array kPreferredTypes = {type_oid::kBool,        type_oid::kText,
                                        type_oid::kOid,         type_oid::kFloat8,
                                        type_oid::kTimestampTz, type_oid::kInterval};

std::vector<TypeFacts> AllTypes(const SystemState& state) {
  const Picture& picture = state.picture();
  std::vector<TypeFacts> types;
  for (const BuiltInType& type : BuiltInTypes()) {
    types.push_back(FactsOf(picture, type.oid));
    if (type.array_oid != 0) {
      types.push_back(FactsOf(picture, type.array_oid));
    }
  }
  for (const Enum& type : picture.enums()) {
    types.insert(types.end(), {FactsOf(picture, type.oid), FactsOf(picture, type.oid + 1)});
  }
  return types;
}

char CategoryOf(const TypeFacts& type) {
  if (type.built_in == nullptr) {
    return type.is_array ? 'A' : 'E';
  }
  return type.is_array && type.built_in->name != "record" ? 'A' : type.built_in->category;
}

char KindOfType(const TypeFacts& type) {
  const char category = CategoryOf(type);
  if (category == 'E') {
    return 'e';
  }
  return category == 'P' || category == 'X' ? 'p' : 'b';
}

Oid ArrayOfType(const TypeFacts& type) {
  if (type.is_array) {
    return 0;
  }
  return type.built_in != nullptr ? type.built_in->array_oid : type.oid + 1;
}

template <Transfer kTransfer>
std::string ProcedureValue(const TypeFacts& type) {
  const Procedure& procedure = ProcedureOf(type, kTransfer);
  return ObjectNameValue(procedure.oid, procedure.name);
}

VirtualTableDefinition PgType() {
  return TableOfRows<TypeFacts>(
      "pg_type", kPgTypeOid,
      "oid oid, typname name, typnamespace oid, typowner oid=10, typlen int2, typbyval bool, "
      "typtype char, typcategory char, typispreferred bool, typisdefined bool=t, typdelim char, "
      "typrelid oid=0, typsubscript regproc=0, typelem oid, typarray oid, typinput regproc, "
      "typoutput regproc, typreceive regproc, typsend regproc, typmodin regproc=0, "
      "typmodout regproc=0, typanalyze regproc=0, typalign char, typstorage char, "
      "typnotnull bool=f, typbasetype oid=0, typtypmod int4=-1, typndims int4=0, "
      "typcollation oid, typdefaultbin text, typdefault text, typacl _text",
      AllTypes,
      {{"oid", &TypeFacts::oid},
       {"typname", &TypeFacts::name},
       {"typnamespace",
        [](auto& t) { return t.enumeration ? t.enumeration->schema->oid : kPgCatalogOid; }},
       {"typlen", &TypeFacts::length},
       {"typbyval", &TypeFacts::is_by_value},
       {"typtype", KindOfType},
       {"typcategory", CategoryOf},
       {"typispreferred", [](auto& t) { return std::ranges::count(kPreferredTypes, t.oid) > 0; }},
       {"typdelim", [](auto& /*type*/) { return ','; }},
       {"typelem", &TypeFacts::element},
       {"typarray", ArrayOfType},
       {"typinput", ProcedureValue<Transfer::kInput>},
       {"typoutput", ProcedureValue<Transfer::kOutput>},
       {"typreceive", ProcedureValue<Transfer::kReceive>},
       {"typsend", ProcedureValue<Transfer::kSend>},
       {"typalign", &TypeFacts::alignment},
       {"typstorage", &TypeFacts::storage},
       {"typcollation", &TypeFacts::collation}});
}

void FillLabels(const SystemState& state, Batch& rows) {
  for (const Enum& type : state.picture().enums()) {
    const std::vector<std::string>& values = type.definition->values();
    for (std::size_t place = 0; place < values.size(); ++place) {
      AddRow(rows, {type.label_oids[place], type.oid, static_cast<double>(place + 1),
                    EnumType::LabelOf(values[place])});
    }
  }
}

VirtualTableDefinition PgProc() {
  return TableOfRows<Procedure>(
      "pg_proc", 1255,
      "oid oid, proname name, pronamespace oid=11, proowner oid=10, prolang oid=12, "
      "procost float4=1, prorows float4=0, provariadic oid=0, prosupport regproc=0, "
      "prokind char=f, prosecdef bool=f, proleakproof bool=f, proisstrict bool=t, "
      "proretset bool=f, provolatile char=i, proparallel char=s, pronargs int2=1, "
      "pronargdefaults int2=0, prorettype oid, proargtypes oidvector, proallargtypes _oid, "
      "proargmodes _char, proargnames _text, proargdefaults text, protrftypes _oid, prosrc text, "
      "probin text, prosqlbody text, proconfig _text, proacl _text",
      [](const SystemState& /*state*/) { return Procedures(); },
      {{"oid", &Procedure::oid},
       {"proname", &Procedure::name},
       {"prorettype", &Procedure::result},
       {"proargtypes", [](auto& p) { return std::vector<std::int64_t>{p.argument()}; }},
       {"prosrc", &Procedure::name}});
}

VirtualTableDefinition PgOpclass() {
  return TableOfRows<TypeFacts>(
      "pg_opclass", 2616,
      "oid oid, opcmethod oid=403, opcname name, opcnamespace oid=11, opcowner oid=10, "
      "opcfamily oid=0, opcintype oid, opcdefault bool=t, opckeytype oid=0",
      [](const SystemState& state) {
        std::vector<TypeFacts> types = AllTypes(state);
        std::erase_if(types, [](auto& t) { return t.operator_class() != OperatorClassOf(t.oid); });
        return types;
      },
      {{"oid", &TypeFacts::operator_class},
       {"opcname", [](auto& t) { return t.name() + "_ops"; }},
       {"opcintype", &TypeFacts::oid}});
}

}  // namespace

void AddTypeTables(VirtualTableDefinitions& tables) {
  tables.insert(
      tables.end(),
      {PgType(), PgProc(), PgOpclass(),
       // A label is text, since a name would also match in lower case.
       FilledTable(
           "pg_enum",
           ColumnList("oid oid, enumtypid oid, enumsortorder float4, enumlabel text").schema,
           FillLabels, 3501),
       FixedTable("pg_collation", 3456,
                  "oid oid, collname name, collnamespace oid=11, collowner oid=10, "
                  "collprovider char, collisdeterministic bool=t, collencoding int4=-1, "
                  "collcollate text, collctype text, colliculocale text, collversion text",
                  {"100,default,d", "950,C,c,C,C", "951,POSIX,c,POSIX,POSIX"}),
       FixedTable("pg_language", 2612,
                  "oid oid, lanname name, lanowner oid=10, lanispl bool=f, lanpltrusted bool=f, "
                  "lanplcallfoid oid=0, laninline oid=0, lanvalidator oid=0, lanacl _text",
                  {"12,internal"})});
}

}  // namespace orrery::pg_catalog
