#pragma once

#include <cstddef>

#include "runtime/task_context.h"
#include "storage/segment/stored_segment.h"

namespace orrery {

/// Takes the documents of a column apart again, and compares them with its stored paths.
/// Throws: kDataLoss.
void CheckStoredPaths(const StoredSegment& segment, std::size_t column, const TaskContext& context);

}  // namespace orrery
