#pragma once

#include <absl/time/time.h>

#include "proto/orrery/v1/aggregate.pb.h"
#include "proto/types/aggregate_query.h"

namespace orrery::wire {

void Encode(const AggregateQuery& query, v1::AggregateQuery& message);
/// `zone` is the one that the message names.
[[nodiscard]] AggregateQuery Decode(const v1::AggregateQuery& message, absl::TimeZone zone);

}  // namespace orrery::wire
