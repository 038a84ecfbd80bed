#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"
#include "proto/wire/batches.h"
#include "proto/wire/values.h"

namespace orrery::wire {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename Narrow>
void PackAs(std::span<const std::int64_t> values, std::int64_t base, v1::Column& message) {
  message.set_width(sizeof(Narrow));
  message.set_base(base);
  message.mutable_values()->resize(values.size() * sizeof(Narrow));
  char* output = message.mutable_values()->data();
  for (const std::int64_t value : values) {
    const auto narrow = static_cast<Narrow>(static_cast<std::uint64_t>(value) - base);
    std::memcpy(output, &narrow, sizeof narrow);
    output += sizeof narrow;
  }
}

void PackIntegers(std::span<const std::int64_t> values, v1::Column& message) {
  std::int64_t low = values.empty() ? 0 : values.front();
  std::int64_t high = low;
  for (const std::int64_t value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const std::uint64_t range = static_cast<std::uint64_t>(high) - low;
  if (range <= std::numeric_limits<std::uint8_t>::max()) {
    PackAs<std::uint8_t>(values, low, message);
  } else if (range <= std::numeric_limits<std::uint16_t>::max()) {
    PackAs<std::uint16_t>(values, low, message);
  } else if (range <= std::numeric_limits<std::uint32_t>::max()) {
    PackAs<std::uint32_t>(values, low, message);
  } else {
    PackAs<std::uint64_t>(values, 0, message);
  }
}

/// Two overlapping copies of a fixed size beat a call for short text.
void CopyText(const char* text, std::size_t size, char* output) {
  const auto copy_ends = [&](auto bytes) {
    std::memcpy(output, text, bytes);
    std::memcpy(output + size - bytes, text + size - bytes, bytes);
  };
  if (size - 4 < 4) {
    copy_ends(std::integral_constant<std::size_t, 4>());
  } else if (size - 8 <= 8) {
    copy_ends(std::integral_constant<std::size_t, 8>());
  } else {
    std::copy_n(text, size, output);
  }
}

void PackText(const Column& column, RowStretch rows, v1::Column& message) {
  const auto values = column.values<std::string_view>().subspan(rows.first, rows.count);
  std::vector<std::int64_t> lengths(rows.count);
  std::size_t total_bytes = 0;
  for (std::size_t row = 0; row < rows.count; ++row) {
    lengths[row] = column.IsNull(rows.first + row) ? 0 : std::ssize(values[row]);
    total_bytes += lengths[row];
  }
  PackIntegers(lengths, message);
  message.mutable_text()->resize(total_bytes);
  char* output = message.mutable_text()->data();
  for (std::size_t row = 0; row < rows.count; ++row) {
    CopyText(values[row].data(), lengths[row], output);
    output += lengths[row];
  }
}

void PackNulls(std::span<const std::uint8_t> nulls, v1::Column& message) {
  if (std::memchr(nulls.data(), 1, nulls.size()) == nullptr) {
    return;
  }
  std::string& bits = *message.mutable_nulls();
  bits.assign((nulls.size() + 7) / 8, '\0');
  std::size_t row = 0;
  for (std::uint64_t flags = 0; row + 8 <= nulls.size(); row += 8) {
    std::memcpy(&flags, &nulls[row], sizeof(flags));
    // The product has bit 0 of each byte in its top byte.
    bits[row / 8] = static_cast<char>(flags * 0x0102'0408'1020'4080 >> 56);
  }
  for (; row < nulls.size(); ++row) {
    bits[row / 8] = static_cast<char>(bits[row / 8] | (nulls[row] << (row % 8)));
  }
}

void EncodeColumn(const Column& column, RowStretch rows, v1::Column& message);

void PackArrays(const Column& arrays, v1::Column& message) {
  const FlatArrays flat = Flatten(arrays);
  std::vector<std::int64_t> lengths(arrays.size());
  for (std::size_t row = 0; row < lengths.size(); ++row) {
    lengths[row] = flat.starts[row + 1] - flat.starts[row];
  }
  PackIntegers(lengths, message);
  EncodeColumn(flat.elements, {0, flat.elements.size()}, *message.mutable_elements());
}

void PackUuids(std::span<const Int128> uuids, v1::Column& message) {
  message.set_width(sizeof(UuidBytes));
  for (const Int128 uuid : uuids) {
    message.mutable_values()->append(BytesOfUuid(uuid).data(), sizeof(UuidBytes));
  }
}

void EncodeColumn(const Column& column, RowStretch rows, v1::Column& message) {
  Encode(column.type(), *message.mutable_type());
  if (column.may_have_nulls()) {
    PackNulls(column.nulls().subspan(rows.first, rows.count), message);
  }
  if (column.type().is_array()) {
    return PackArrays(column.Slice(rows.first, rows.count), message);
  }
  if (column.type() == kUuidType) {
    return PackUuids(column.values<Int128>().subspan(rows.first, rows.count), message);
  }
  if (TravelsAsItsText(column.type())) {
    return PackText(FormatColumn(column.Slice(rows.first, rows.count), absl::UTCTimeZone()),
                    {0, rows.count}, message);
  }
  VisitPhysical(column.type(), [&]<typename T>() {
    const std::span<const T> values = column.values<T>().subspan(rows.first, rows.count);
    if constexpr (std::is_same_v<T, std::int64_t>) {
      PackIntegers(values, message);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      PackText(column, rows, message);
    } else {
      message.set_width(sizeof(T));
      message.set_values(values.data(), values.size_bytes());
    }
  });
}

}  // namespace

std::vector<RowStretch> SplitIntoMessages(const Batch& batch) {
  CheckRowSizes(batch);
  return CutByBytes(batch, kTargetMessageBytes);
}

void Encode(const Batch& batch, RowStretch rows, v1::Batch& message) {
  message.set_row_count(static_cast<std::uint32_t>(rows.count));
  for (const Column& column : batch.columns) {
    EncodeColumn(column, rows, *message.add_columns());
  }
}

}  // namespace orrery::wire
