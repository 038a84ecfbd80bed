#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/expression/builders.h"

// The casts of oid, and of regclass and its kin, whose values the catalog names.

namespace orrery {

/// One statement's view of the catalog. A `kind` is `kRegClass` or one of its kin.
///
/// Thread safety: safe.
class ObjectNames {
 public:
  virtual ~ObjectNames() = default;

  /// As SQL would write it on this search path: in quotes, and with its schema, if it needs them.
  [[nodiscard]] virtual std::optional<std::string> NameOf(PostgresType kind,
                                                          std::uint32_t oid) const = 0;
  /// `text` is as a user writes it: `public."Sales"`, `character varying(3)`, `int[]`.
  [[nodiscard]] virtual std::optional<std::uint32_t> Find(PostgresType kind,
                                                          std::string_view text) const = 0;
};

/// Null unless the cast is from an integer to oid, from an integer or a text to a reg* type, or
/// from a reg* type to a number or to another one.
[[nodiscard]] ExpressionPtr CastObjectIdentifier(const ExpressionPtr& argument, Type type,
                                                 const ExpressionContext& context);

/// A quoted literal of a reg* type. Throws: kNotFound.
[[nodiscard]] Value ReadObjectName(std::string_view text, Type type,
                                   const ExpressionContext& context);

/// The cast from text to a reg* type that gives NULL for an unknown name, as `to_regclass` does.
[[nodiscard]] ExpressionPtr MakeObjectSearch(ExpressionPtr text, Type type,
                                             const ExpressionContext& context);

}  // namespace orrery
