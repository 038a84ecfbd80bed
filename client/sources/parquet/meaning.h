#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "client/sources/parquet/metadata.h"
#include "client/sources/source.h"

namespace orrery::sources::parquet {

/// The type that a leaf's values have here, or why they cannot be read.
[[nodiscard]] SourceColumn DescribeLeaf(const SchemaNode& leaf);

/// What to read values of type `own` as, for a column of type `wanted`. Many writers do not mark
/// their text or UUIDs, and jsonb is read as its text.
[[nodiscard]] Type TypeToRead(const SchemaNode& leaf, Type own, Type wanted);

using RefuseValue = std::function<void(std::size_t row, std::string reason)>;

/// Turns values of the leaf's `StoredType` into values of `type`, which `TypeToRead` gave. A
/// value that is refused becomes NULL. With `round`, nanoseconds are rounded and not refused.
[[nodiscard]] Column Interpret(const Column& stored, const SchemaNode& leaf, Type type, bool round,
                               const RefuseValue& refuse);

}  // namespace orrery::sources::parquet
