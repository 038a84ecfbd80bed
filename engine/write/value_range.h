#pragma once

#include "proto/types/column.h"

namespace orrery {

/// Makes a column from a client keep the promises of its type, on which every kernel relies: reals
/// are rounded to floats, and NULL rows lose any wild value.
///
/// Throws: kBadValue for a value that the type cannot hold. Text is not checked.
void EnforceValueRange(Column& column);

}  // namespace orrery
