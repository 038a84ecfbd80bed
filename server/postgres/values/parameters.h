#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string_view>

#include "proto/types/postgres_oids.h"
#include "proto/types/value.h"
#include "server/postgres/values/format.h"

namespace orrery::postgres {

/// The type that a parameter has in the engine if Parse declares it as `oid`. Nothing if its place
/// in the statement decides: for 0, for text of any kind, and for enums and types that Orrery
/// lacks.
[[nodiscard]] std::optional<Type> DeclaredParameterType(Oid oid);

/// One value of a Bind message; no `bytes` is NULL. `oid` is as in ParameterDescription: the
/// declared type, or else the inferred one.
/// Throws: kBadValue; kUnsupported for the binary format of a type that Orrery lacks.
[[nodiscard]] Value DecodeParameter(std::optional<std::string_view> bytes, Oid oid, Format format,
                                    absl::TimeZone zone);

}  // namespace orrery::postgres
