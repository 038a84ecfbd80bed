#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/types/batch.h"

namespace orrery::postgres {

/// For each column, whether the option's list has it. Throws: kNotFound for a name that none has.
[[nodiscard]] std::vector<bool> ColumnsListed(const Schema& columns, std::string_view option,
                                              const std::vector<std::string>& names);

}  // namespace orrery::postgres
