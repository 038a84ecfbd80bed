#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/sources/source_options.h"
#include "proto/types/type.h"

namespace orrery {

/// Reads `file` as the loader would, and returns the values of its good rows. Columns without a
/// type of their own take those of `types` in turn.
std::string ReadSource(std::string_view file, const sources::SourceOptions& options,
                       const std::vector<Type>& types);

}  // namespace orrery
