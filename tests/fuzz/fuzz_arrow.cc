// The input is the parts of a Flight stream, each after its length in 2 bytes: a schema, and then
// a header and a body for each message.

#include <algorithm>
#include <cstdint>
#include <string>

#include "engine/write/value_range.h"
#include "proto/flight/ipc_reader.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

/// A column of NULLs takes no bytes, so a short input can hold any number of rows.
constexpr std::size_t kMaxRows = 10'000;

std::string TakePart(std::string_view& input) {
  if (input.size() < 2) {
    input = {};
    return "";
  }
  const auto* length = reinterpret_cast<const std::uint8_t*>(input.data());
  const std::string_view part = input.substr(2, length[0] << 8 | length[1]);
  input.remove_prefix(2 + part.size());
  return std::string(part);
}

}  // namespace

void Fuzz(std::string_view input) {
  flight::IpcReader reader(TakePart(input));
  while (!input.empty()) {
    const std::string header = TakePart(input);
    const flight::RecordBatch rows = reader.Read(header, TakePart(input));
    if (rows.row_count > kMaxRows) {
      return;
    }
    rows.ForEachPart([](Batch batch) {
      std::ranges::for_each(batch.columns, EnforceValueRange);
      TextOf(batch);
    });
  }
}

}  // namespace orrery
