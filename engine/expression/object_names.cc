#include "engine/expression/object_names.h"

#include <memory>
#include <utility>

#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"
#include "proto/types/object_name.h"
#include "proto/types/sql_states.h"
#include "proto/types/utf8.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

std::shared_ptr<const ObjectNames> ObjectNamesOf(const ExpressionContext& context, Type type) {
  if (!context.object_names) {
    Fail(ErrorCode::kUnsupported,
         "A value of type {} needs the catalog, which cannot be read here.", type.ToString());
  }
  return context.object_names;
}

std::string NamedObject(const ObjectNames& names, Type type, std::uint32_t oid) {
  return ObjectNameValue(oid, oid == 0 ? "" : names.NameOf(type.in_postgres, oid).value_or(""));
}

std::optional<std::string> FindObject(const ObjectNames& names, Type type, std::string_view text) {
  std::optional<std::uint32_t> oid = OidInPlaceOfName(text);
  oid = oid ? oid : names.Find(type.in_postgres, text);
  return oid ? std::optional(NamedObject(names, type, *oid)) : std::nullopt;
}

const char* ObjectNoun(Type type) {
  switch (type.in_postgres) {
    case PostgresType::kRegClass:
      return "table or view";
    case PostgresType::kRegType:
      return "type";
    case PostgresType::kRegProc:
      return "function";
    case PostgresType::kRegNamespace:
      return "schema";
    default:
      return "role";
  }
}

ErrorKind AbsenceOf(Type type) {
  switch (type.in_postgres) {
    case PostgresType::kRegClass:
      return sqlstate::kUndefinedTable;
    case PostgresType::kRegProc:
      return sqlstate::kUndefinedFunction;
    case PostgresType::kRegNamespace:
      return sqlstate::kUndefinedSchema;
    default:
      return ErrorCode::kNotFound;
  }
}

std::string ExistingObject(const ObjectNames& names, Type type, std::string_view text,
                           ErrorKind failure) {
  std::optional<std::string> value = FindObject(names, type, text);
  if (!value) {
    Fail(failure, "There is no {} \"{}\".", ObjectNoun(type), FirstCharacters(text, 200));
  }
  return *std::move(value);
}

Column IntegersAsOids(const Call& call) {
  return MapRows<std::int64_t>(call, [](std::int64_t number) -> std::int64_t {
    const std::optional<std::uint32_t> oid = OidOfInteger(number);
    if (!oid) {
      FailToParse(std::to_string(number), kOidType);
    }
    return *oid;
  });
}

Column OidsOfObjects(const Call& call) {
  return MapRows<std::string_view>(
      call, [](std::string_view value) -> std::int64_t { return OidOf(value); });
}

}  // namespace

ExpressionPtr CastObjectIdentifier(const ExpressionPtr& argument, Type type,
                                   const ExpressionContext& context) {
  const Type from = argument->type;
  if (from.is_object_name() && (type.is_number() || type.is_object_name())) {
    return MakeCast(FoldCall({"cast", OidsOfObjects}, {argument}, kOidType), type, context);
  }
  if (from.is_integer() && type == kOidType) {
    return FoldCall({"cast", IntegersAsOids}, {argument}, type);
  }
  if (from.is_integer() && type.is_object_name()) {
    const auto kernel = [names = ObjectNamesOf(context, type)](const Call& call) {
      return MapRows<std::int64_t>(
          call, [&](std::int64_t oid) { return NamedObject(*names, call.type, oid); });
    };
    return FoldCall({"cast", kernel}, {MakeCast(argument, kOidType, context)}, type);
  }
  if (from.is_string() && type.is_object_name()) {
    // A bad value, since it must not fail the statement unless a row reaches it.
    const auto kernel = [names = ObjectNamesOf(context, type)](const Call& call) {
      return MapRows<std::string_view>(call, [&](std::string_view text) {
        return ExistingObject(*names, call.type, text,
                              {ErrorCode::kBadValue, AbsenceOf(call.type).sql_state});
      });
    };
    return FoldCall({"cast", kernel}, {argument}, type);
  }
  return nullptr;
}

Value ReadObjectName(std::string_view text, Type type, const ExpressionContext& context) {
  return Value::Of<std::string_view>(
      type, ExistingObject(*ObjectNamesOf(context, type), type, text, AbsenceOf(type)));
}

ExpressionPtr MakeObjectSearch(ExpressionPtr text, Type type, const ExpressionContext& context) {
  const auto kernel = [names = ObjectNamesOf(context, type)](const Call& call) {
    return MapRows<std::string_view>(call, [&](std::string_view name) {
      return OidInPlaceOfName(name) ? std::nullopt : FindObject(*names, call.type, name);
    });
  };
  return FoldCall({"to_" + type.ToString(), kernel}, {std::move(text)}, type);
}

}  // namespace orrery
