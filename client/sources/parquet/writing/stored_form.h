#pragma once

#include <string>

#include "client/sources/parquet/metadata.h"
#include "proto/types/column.h"

// How each type is exported. These take types and columns that are no arrays.

namespace orrery::sources::parquet {

/// A leaf without a name, whose values may be NULL.
[[nodiscard]] SchemaNode LeafFor(Type type);

/// The values in the leaf's `StoredType`, except that a wide numeric or a UUID stays an Int128,
/// which sorts as Parquet has it.
[[nodiscard]] Column ToStored(const Column& values);

/// Appends one of those as a plain value, without a length. A boolean takes a byte.
void AppendPlain(std::int64_t value, const SchemaNode& leaf, std::string& bytes);
void AppendPlain(Int128 value, const SchemaNode& leaf, std::string& bytes);
void AppendPlain(double value, const SchemaNode& leaf, std::string& bytes);
void AppendPlain(std::string_view value, const SchemaNode& leaf, std::string& bytes);

}  // namespace orrery::sources::parquet
