#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/sources/parquet/byte_reader.h"

// Each decoder fills all of `values`, moves `bytes` past what it used, and throws kDataLoss.

namespace orrery::sources::parquet {

/// The hybrid of runs and bit-packing, for levels, dictionary positions and booleans.
void DecodeRuns(ByteReader& bytes, int width, std::span<std::uint32_t> values);
void AppendRuns(std::span<const std::uint32_t> values, int width, std::string& bytes);

/// DELTA_BINARY_PACKED. The values of a 32-bit column are right in their low 32 bits.
void DecodeDeltas(ByteReader& bytes, std::span<std::int64_t> values);

}  // namespace orrery::sources::parquet
