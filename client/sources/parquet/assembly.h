#pragma once

#include <span>

#include "client/sources/parquet/field.h"
#include "client/sources/parquet/meaning.h"
#include "client/sources/parquet/page.h"

namespace orrery::sources::parquet {

/// Makes a value for each row from the stored values of the field's leaves, in the type that comes
/// nearest to `wanted`: a nested one is json, unless it is an array and an array is wanted. A row
/// that is refused is NULL.
///
/// Requires: each leaf has the same rows, from the start of the first. Throws: kDataLoss.
[[nodiscard]] Column Assemble(const RootField& field, std::span<LeafValues> leaves, Type wanted,
                              const ValueOptions& options, const RefuseValue& refuse);

}  // namespace orrery::sources::parquet
