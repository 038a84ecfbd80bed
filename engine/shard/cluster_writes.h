#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "engine/bind/rights.h"
#include "engine/bind/statement.h"
#include "engine/shard/shard_record.h"

// The rules that keep copied tables equal and split rows on their own shards.

namespace orrery::shard {

/// Throws: kUnsupported unless running `statement` on every shard does what one server would.
void CheckRunsOnEveryShard(const Statement& statement, const ShardRecord& record);

/// The column by which to split a load, or none to copy it. `shard_by` is what the user named, or
/// empty. Throws: kInvalidArgument and kNotFound.
[[nodiscard]] std::optional<std::size_t> ChooseShardKey(const Table& table,
                                                        std::string_view shard_by,
                                                        const Rights& rights,
                                                        const ShardRecord& record);

}  // namespace orrery::shard
