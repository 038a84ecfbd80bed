#pragma once

#include <cstdint>
#include <span>

#include "proto/flight/arrow_field.h"
#include "proto/flight/record_batch_writer.h"

/// The facts about the server and its dialect that CommandGetSqlInfo asks for.
namespace orrery::flight {

/// The JDBC driver would pass on the offer, although its own commit and rollback do nothing.
enum class Transactions : std::uint8_t { kOffered, kHidden };

enum class Writes : std::uint8_t { kTaken, kRefused };

[[nodiscard]] ArrowSchema SqlInfoSchema();

/// The facts with the given numbers, or all if there are none. Unknown numbers give no row.
[[nodiscard]] IpcMessage EncodeSqlInfo(std::span<const std::uint32_t> wanted,
                                       Transactions transactions, Writes writes);

}  // namespace orrery::flight
