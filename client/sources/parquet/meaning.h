#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "client/sources/parquet/metadata.h"
#include "client/sources/source.h"

namespace orrery::sources::parquet {

/// The type that a field of the schema's root has here, or why it cannot be read.
[[nodiscard]] SourceColumn DescribeField(const SchemaNode& node);

using RefuseValue = std::function<void(std::size_t row, std::string reason)>;

/// Turns values of the leaf's `StoredType` into values of `type`, which `DescribeField` gave. A
/// value that is refused becomes NULL. With `round`, nanoseconds are rounded and not refused.
[[nodiscard]] Column Interpret(const Column& stored, const SchemaNode& leaf, Type type, bool round,
                               const RefuseValue& refuse);

}  // namespace orrery::sources::parquet
