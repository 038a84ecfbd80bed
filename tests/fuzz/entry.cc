#include <cstddef>
#include <cstdint>

#include "proto/types/error.h"
#include "proto/types/value_text.h"
#include "tests/fuzz/fuzz.h"

std::string orrery::TextOf(const Batch& batch) {
  std::string text;
  for (std::size_t row = 0; row < batch.row_count && !batch.columns.empty(); ++row) {
    for (const Column& column : batch.columns) {
      Require(column.size() == batch.row_count, "a column has the rows of its batch");
      text += ValueText(column.ValueAt(row)) + '\t';
    }
  }
  return text;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    orrery::Fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const orrery::Error& error) {
    if (error.code() == orrery::ErrorCode::kInternal) {
      throw;
    }
  }
  return 0;
}
