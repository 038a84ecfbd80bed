#pragma once

#include <span>
#include <string_view>

#include "client/sources/parquet/metadata.h"

namespace orrery::sources::parquet {

[[nodiscard]] bool IsSupported(Codec codec);

/// Fills all of `plain`. Throws: kDataLoss if `stored` holds anything else.
void Decompress(Codec codec, std::string_view stored, std::span<char> plain);

}  // namespace orrery::sources::parquet
