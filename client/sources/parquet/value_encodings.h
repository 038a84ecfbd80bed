#pragma once

#include <cstddef>
#include <string_view>

#include "client/sources/parquet/metadata.h"
#include "proto/types/column.h"

namespace orrery::sources::parquet {

/// A page may take this much memory, before or after it is decoded.
inline constexpr std::size_t kMaxPageBytes = std::size_t{1} << 30;

/// How a column holds stored values until they are given their meaning: booleans and integers as
/// bigint, floats as double precision, and the rest as text that is any bytes.
[[nodiscard]] Type StoredType(Storage storage);

/// Decodes `count` values, of any encoding but a dictionary's. Text may point into `bytes`.
/// Throws: kDataLoss or kUnsupported.
[[nodiscard]] Column DecodeValues(const SchemaNode& leaf, Encoding encoding, std::string_view bytes,
                                  std::size_t count);

}  // namespace orrery::sources::parquet
