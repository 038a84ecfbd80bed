// The input is a `Batch` message of the native API. One that a load would accept must survive a
// round trip.

#include "engine/write/value_range.h"
#include "proto/types/error.h"
#include "proto/wire/batches.h"
#include "tests/fuzz/fuzz.h"

void orrery::Fuzz(std::string_view input) {
  constexpr std::size_t kBudgetBytes = 1 << 20;
  v1::Batch message;
  if (!message.ParseFromArray(input.data(), static_cast<int>(input.size())) ||
      wire::DecodedBytes(message) > kBudgetBytes) {
    return;
  }
  Batch batch = wire::Decode(message);
  for (Column& column : batch.columns) {
    EnforceValueRange(column);
  }
  v1::Batch again;
  wire::Encode(batch, {0, batch.row_count}, again);
  Require(TextOf(wire::Decode(again)) == TextOf(batch), "a batch survives a round trip");
}
