#pragma once

#include "engine/expression/expression.h"

namespace orrery {

/// Whether some row could make it raise an error. Nearly any call could.
[[nodiscard]] bool MayFail(const Expression& expression);

}  // namespace orrery
