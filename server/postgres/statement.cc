#include "server/postgres/statement.h"

#include <algorithm>

namespace orrery::postgres {

std::string_view Statement::text() const {
  return prepared
             ? std::string_view(*sql).substr(prepared->parsed().offset, prepared->parsed().length)
             : "";
}

Oid Statement::ParameterType(std::size_t parameter) const {
  if (declared_types[parameter] != 0) {
    return declared_types[parameter];
  }
  const std::vector<Type>& inferred = types->parameter_types;
  return parameter < inferred.size() ? OidOf(inferred[parameter].unlimited()) : type_oid::kText;
}

bool HaveSameWireTypes(const Schema& left, const Schema& right) {
  const auto oid = [](const Field& field) { return OidOf(field.type); };
  return std::ranges::equal(left, right, {}, oid, oid);
}

}  // namespace orrery::postgres
