#include "proto/types/synonyms.h"

#include <algorithm>

#include "proto/types/interval.h"

namespace orrery {

std::string_view WithoutIdleRuns(std::string_view bytes, std::string& scratch) {
  if (bytes.find(kIdleMark) == bytes.npos) {
    return bytes;
  }
  scratch.clear();
  bool is_idle = false;
  for (const char byte : bytes) {
    if (byte == kIdleMark) {
      is_idle = !is_idle;
    } else if (!is_idle) {
      scratch += byte;
    }
  }
  return scratch;
}

int CompareWithoutIdleRuns(std::string_view left, std::string_view right) {
  std::string left_scratch;
  std::string right_scratch;
  return WithoutIdleRuns(left, left_scratch).compare(WithoutIdleRuns(right, right_scratch));
}

Column ComparedValues(const Column& column) {
  if (!column.type().has_synonyms()) {
    return column;
  }
  if (column.type().id == TypeId::kInterval) {
    Column lengths = Column::Uninitialized(kBigIntType, column.size());
    std::ranges::transform(column.values<Int128>(), lengths.mutable_values<std::int64_t>().begin(),
                           IntervalLength);
    lengths.AddNullsOf(column);
    return lengths;
  }
  Column compared = column.WithType(kByteaType);
  std::string scratch;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const std::string_view bytes = column.values<std::string_view>()[row];
    if (const std::string_view kept = WithoutIdleRuns(bytes, scratch); kept.size() < bytes.size()) {
      const std::string_view stored = compared.StoreText(kept);
      compared.mutable_values<std::string_view>()[row] = stored;
    }
  }
  return compared;
}

}  // namespace orrery
