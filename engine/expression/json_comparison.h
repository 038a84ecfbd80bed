#pragma once

#include <string_view>
#include <utility>

#include "engine/expression/builders.h"
#include "proto/types/error.h"

// The bytes of json do not compare as its values do, so it is compared as jsonb or not at all.

namespace orrery {

[[nodiscard]] constexpr bool HoldsJsonText(Type type) { return type.element() == kJsonType; }

/// The type in which values of `type` are compared and sorted.
[[nodiscard]] constexpr Type ComparedType(Type type) {
  if (!HoldsJsonText(type)) {
    return type;
  }
  return type.is_array() ? Type::ArrayOf(kJsonbType) : kJsonbType;
}

[[nodiscard]] inline ExpressionPtr AsSortKey(ExpressionPtr value) {
  const Type type = value->type;
  return HoldsJsonText(type) ? MakeCast(std::move(value), ComparedType(type), {}) : value;
}

/// For what would have to choose among texts of one value. `construct` is as in "GROUP BY".
inline void RefuseJsonText(Type type, std::string_view construct) {
  if (HoldsJsonText(type)) {
    Fail(ErrorCode::kUnsupported, "{} cannot take a value of type {}. Cast it with ::{}.",
         construct, type.ToString(), ComparedType(type).ToString());
  }
}

}  // namespace orrery
