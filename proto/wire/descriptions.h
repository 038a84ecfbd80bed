#pragma once

#include "proto/orrery/v1/orrery.pb.h"
#include "proto/types/load.h"
#include "proto/types/table_description.h"

namespace orrery::wire {

void Encode(const TableDescription& table, v1::Table& message);
[[nodiscard]] TableDescription Decode(const v1::Table& message);

void Encode(const LoadRequest& request, v1::LoadRequest::Begin& message);
[[nodiscard]] LoadRequest Decode(const v1::LoadRequest::Begin& message);

void Encode(const LoadReport& report, v1::LoadReport& message);
[[nodiscard]] LoadReport Decode(const v1::LoadReport& message);

}  // namespace orrery::wire
