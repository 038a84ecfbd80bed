#pragma once

#include <optional>

#include "proto/types/column.h"
#include "runtime/task_context.h"

namespace orrery {

/// Integers that sort as the texts do, with the same NULLs. Nothing if few texts repeat.
/// Requires: the type has no synonyms.
[[nodiscard]] std::optional<Column> TryToRankTexts(const Column& texts, const TaskContext& context);

}  // namespace orrery
