#pragma once

#include <cstdint>
#include <span>

#include "proto/flight/arrow_field.h"
#include "proto/flight/record_batch_writer.h"

/// The facts about the server and its dialect that CommandGetSqlInfo asks for.
namespace orrery::flight {

[[nodiscard]] ArrowSchema SqlInfoSchema();

/// The facts with the given numbers, or all if there are none. Unknown numbers give no row.
[[nodiscard]] IpcMessage EncodeSqlInfo(std::span<const std::uint32_t> wanted);

}  // namespace orrery::flight
