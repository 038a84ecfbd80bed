#pragma once

#include "storage/files/frames.h"
#include "storage/state/database_state.h"

namespace orrery {

// The records of the catalog. docs/file-format.md gives their fields.

enum class RecordKind : std::uint8_t { kKeySpace, kTable, kView, kSchema };

[[nodiscard]] FrameWriter RecordOf(const KeyLog& log);
[[nodiscard]] FrameWriter RecordOf(const TableState& table);
[[nodiscard]] FrameWriter RecordOf(const ViewDefinition& view);
[[nodiscard]] FrameWriter RecordOf(const SchemaDefinition& schema);

}  // namespace orrery
