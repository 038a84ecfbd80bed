#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/utf8.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"
#include "proto/wire/batches.h"
#include "proto/wire/values.h"

namespace orrery::wire {
namespace {

[[noreturn, gnu::noinline]] void FailMalformed(const char* fault) {
  throw Error(ErrorCode::kInvalidArgument, fault);
}

void Expect(bool condition, const char* fault) {
  if (!condition) [[unlikely]] {
    FailMalformed(fault);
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
  const bool is_binary = column.type() == kByteaType;
  Expect(is_binary || IsUtf8(text), "its text is not UTF-8.");
  std::vector<std::int64_t> lengths(column.size());
  UnpackIntegers(message, lengths);
  std::string_view rest = column.StoreText(text);
  const auto values = column.mutable_values<std::string_view>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const auto length = static_cast<std::size_t>(lengths[row]);
    Expect(length <= rest.size(), "its lengths add up to more than its text.");
    Expect(is_binary || length == 0 || StartsCharacter(rest.front()), "its text is not UTF-8.");
    values[row] = {rest.data(), length};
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
  // Going from one set bit to the next spares a branch for each row.
  for (std::size_t first = 0; first < nulls.size(); first += 64) {
    std::uint64_t word = 0;
    bits.copy(reinterpret_cast<char*>(&word), sizeof(word), first / 8);
    for (; word != 0; word &= word - 1) {
      if (const std::size_t row = first + std::countr_zero(word); row < nulls.size()) {
        nulls[row] = 1;
        values[row] = T{};
      }
    }
  }
}

Column DecodeColumn(const v1::Column& message, std::size_t row_count);

void UnpackArrays(const v1::Column& message, Column& column) {
  std::vector<std::int64_t> lengths(column.size());
  UnpackIntegers(message, lengths);
  FlatArrays flat;
  for (const std::uint64_t length : lengths) {
    Expect(length <= message.elements().values().size() - flat.starts.back(),
           "its lengths add up to more than its elements.");
    flat.starts.push_back(static_cast<std::uint32_t>(flat.starts.back() + length));
  }
  Expect(Decode(message.elements().type()) == column.type().element(),
         "its elements are not of its type.");
  flat.elements = DecodeColumn(message.elements(), flat.starts.back());
  column = Nest(flat);
}

Column DecodeColumn(const v1::Column& message, std::size_t row_count) {
  Expect(message.width() != 0 && message.values().size() == row_count * message.width(),
         "its values are not one of its width for each row.");
  Column column = Column::Uninitialized(Decode(message.type()), row_count);
  VisitPhysical(column.type(), [&]<typename T>() {
    if constexpr (std::is_same_v<T, std::int64_t>) {
      UnpackIntegers(message, column.mutable_values<T>());
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      column.type().is_array() ? UnpackArrays(message, column) : UnpackText(message, column);
    } else {
      Expect(message.width() == sizeof(T), "its width is not that of its type.");
      std::ranges::copy(message.values(),
                        reinterpret_cast<char*>(column.mutable_values<T>().data()));
    }
    if (!message.nulls().empty()) {
      UnpackNulls<T>(message.nulls(), column);
    }
  });
  if (column.type() == kUuidType) {
    for (Int128& uuid : column.mutable_values<Int128>()) {
      uuid = UuidFromBytes({reinterpret_cast<const char*>(&uuid), sizeof(uuid)});
    }
  }
  return TravelsAsItsText(column.type()) || column.type() == kJsonType
             ? ParseColumn(column, column.type(), absl::UTCTimeZone())
             : column;
}

std::size_t DecodedBytes(const v1::Column& column, std::size_t row_count) {
  constexpr std::size_t kMaxValueBytes = sizeof(Int128) + 1;
  // jsonb is parsed from a copy of its text, and a short number grows.
  const std::size_t text_copies = column.type().id() == v1::TYPE_ID_JSONB ? 4 : 1;
  return std::min(row_count, column.values().size()) * kMaxValueBytes +
         text_copies * column.text().size();
}

}  // namespace

std::size_t DecodedBytes(const v1::Batch& message) {
  std::size_t bytes = 0;
  for (const v1::Column& column : message.columns()) {
    bytes += DecodedBytes(column, message.row_count()) +
             2 * DecodedBytes(column.elements(), column.elements().values().size());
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
