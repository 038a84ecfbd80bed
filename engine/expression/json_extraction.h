#pragma once

#include "engine/expression/bound_function.h"
#include "proto/types/json_path.h"

namespace orrery {

/// The kernel of every call that takes a constant path from its first argument, however that was
/// written: `->`, `->>`, `#>`, `#>>`, `jsonb_extract_path` or a subscript. It gives text if that is
/// the call's type, and otherwise the type of its argument.
struct JsonExtractor {
  JsonPath path;

  Column operator()(const Call& call) const;
};

/// The same for a column of json or jsonb. `type` is that type, or text.
[[nodiscard]] Column ExtractJson(const Column& documents, const JsonPath& path, Type type);

/// From jsonb to a number or a boolean. Throws: kBadValue for a value of another kind.
[[nodiscard]] Column CastJsonbScalars(const Call& call);
/// The same, but NULL for such a value.
[[nodiscard]] Column TryCastJsonbScalars(const Call& call);

}  // namespace orrery
