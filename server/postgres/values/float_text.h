#pragma once

#include <cstddef>
#include <string>

#include "proto/types/type.h"

namespace orrery::postgres {

/// A float's shortest text may lie just halfway to its neighbour, as `1e+23` does. It reads back
/// the same, but PostgreSQL writes more digits there. This respells `text`, from `start` on, as it
/// does.
void AvoidHalfwayText(double value, Type type, std::size_t start, std::string& text);

}  // namespace orrery::postgres
