#pragma once

#include "engine/bind/bind.h"
#include "runtime/task_context.h"
#include "storage/write/unchecked_rows.h"

namespace orrery {

/// The rows belong to the snapshot of `context`. Throws: kConstraint, naming the values.
void CheckConstraint(const UncheckedRows& rows, const TableConstraint& constraint,
                     const BindContext& context, const TaskContext& task);

}  // namespace orrery
