#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "proto/types/error.h"
#include "proto/wire/batches.h"
#include "proto/wire/utf8.h"
#include "proto/wire/values.h"

namespace orrery::wire {
namespace {

void Expect(bool condition, const char* fault) {
  if (!condition) [[unlikely]] {
    throw Error(ErrorCode::kInvalidArgument, fault);
  }
}

template <typename Narrow>
void UnpackAs(const v1::Column& message, std::span<std::int64_t> values) {
  const auto base = static_cast<std::uint64_t>(message.base());
  const char* input = message.values().data();
  for (std::int64_t& value : values) {
    Narrow narrow;
    std::memcpy(&narrow, input, sizeof narrow);
    input += sizeof narrow;
    value = static_cast<std::int64_t>(base + narrow);
  }
}

void UnpackIntegers(const v1::Column& message, std::span<std::int64_t> values) {
  switch (message.width()) {
    case 1:
      return UnpackAs<std::uint8_t>(message, values);
    case 2:
      return UnpackAs<std::uint16_t>(message, values);
    case 4:
      return UnpackAs<std::uint32_t>(message, values);
    default:
      Expect(message.width() == 8, "its width is not 1, 2, 4 or 8.");
      return UnpackAs<std::uint64_t>(message, values);
  }
}

void UnpackText(const v1::Column& message, Column& column) {
  const std::string& text = message.text();
  Expect(IsUtf8(text), "its text is not UTF-8.");
  std::vector<std::int64_t> lengths(column.size());
  UnpackIntegers(message, lengths);
  std::string_view rest = column.StoreText(text);
  const auto values = column.mutable_values<std::string_view>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const auto length = static_cast<std::size_t>(lengths[row]);
    Expect(length <= rest.size(), "its lengths add up to more than its text.");
    Expect(length == 0 || !IsContinuation(rest.front()), "its text is not UTF-8.");
    values[row] = rest.substr(0, length);
    rest.remove_prefix(length);
  }
  Expect(rest.empty(), "its lengths add up to less than its text.");
}

/// Also zeroes the NULL rows, because a sender may leave anything there.
template <typename T>
void UnpackNulls(const std::string& bits, Column& column) {
  Expect(bits.size() == (column.size() + 7) / 8, "its NULL flags are not one bit for each row.");
  const auto nulls = column.mutable_nulls();
  const auto values = column.mutable_values<T>();
  for (std::size_t row = 0; row < nulls.size(); ++row) {
    nulls[row] = (bits[row / 8] >> (row % 8)) & 1;
    values[row] = nulls[row] != 0 ? T{} : values[row];
  }
}

Column DecodeColumn(const v1::Column& message, std::size_t row_count) {
  Expect(message.width() != 0 && message.values().size() == row_count * message.width(),
         "its values are not one of its width for each row.");
  Column column = Column::Uninitialized(Decode(message.type()), row_count);
  VisitPhysical(column.type(), [&]<typename T>() {
    if constexpr (std::is_same_v<T, std::int64_t>) {
      UnpackIntegers(message, column.mutable_values<T>());
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      UnpackText(message, column);
    } else {
      Expect(message.width() == sizeof(T), "its width is not that of its type.");
      std::ranges::copy(message.values(),
                        reinterpret_cast<char*>(column.mutable_values<T>().data()));
    }
    if (!message.nulls().empty()) {
      UnpackNulls<T>(message.nulls(), column);
    }
  });
  return column;
}

}  // namespace

std::size_t DecodedBytes(const v1::Batch& message) {
  constexpr std::size_t kMaxValueBytes = sizeof(Int128) + 1;
  std::size_t bytes = 0;
  for (const v1::Column& column : message.columns()) {
    bytes += std::min<std::size_t>(message.row_count(), column.values().size()) * kMaxValueBytes +
             column.text().size();
  }
  return bytes;
}

Batch Decode(const v1::Batch& message) {
  if (message.row_count() > kMaxMessageRows) {
    Fail(ErrorCode::kInvalidArgument, "A message has {} rows, but the limit is {}.",
         message.row_count(), kMaxMessageRows);
  }
  Batch batch{.row_count = message.row_count()};
  for (const v1::Column& column : message.columns()) {
    try {
      batch.columns.push_back(DecodeColumn(column, batch.row_count));
    } catch (const Error& error) {
      Fail(error.code(), "Column {} of a batch is malformed: {}", batch.columns.size() + 1,
           error.what());
    }
  }
  return batch;
}

}  // namespace orrery::wire
