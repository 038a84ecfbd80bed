#include "client/sources/parquet/value_encodings.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "client/sources/parquet/integer_encodings.h"

namespace orrery::sources::parquet {
namespace {

/// Requires: not booleans, nor bytes of varying length.
std::uint64_t ValueWidth(const SchemaNode& leaf) {
  switch (*leaf.storage) {
    case Storage::kInt32:
    case Storage::kFloat:
      return 4;
    case Storage::kInt96:
      return 12;
    case Storage::kFixedBytes:
      return leaf.fixed_bytes;
    default:
      return 8;
  }
}

template <typename Stored, typename T>
void ReadNumbers(ByteReader bytes, Column& column) {
  const char* next = bytes.Take(column.size() * sizeof(Stored)).data();
  for (T& value : column.mutable_values<T>()) {
    Stored stored;
    std::memcpy(&stored, next, sizeof(stored));
    next += sizeof(stored);
    value = stored;
  }
}

void DecodePlain(const SchemaNode& leaf, ByteReader bytes, Column& column) {
  switch (*leaf.storage) {
    case Storage::kBoolean: {
      const std::string_view bits = bytes.Take((column.size() + 7) / 8);
      const auto values = column.mutable_values<std::int64_t>();
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = bits[i / 8] >> i % 8 & 1;
      }
      return;
    }
    case Storage::kInt32:
      return ReadNumbers<std::int32_t, std::int64_t>(bytes, column);
    case Storage::kInt64:
      return ReadNumbers<std::int64_t, std::int64_t>(bytes, column);
    case Storage::kFloat:
      return ReadNumbers<float, double>(bytes, column);
    case Storage::kDouble:
      return ReadNumbers<double, double>(bytes, column);
    default:
      for (std::string_view& value : column.mutable_values<std::string_view>()) {
        value = bytes.Take(leaf.storage == Storage::kBytes ? bytes.Read<std::uint32_t>()
                                                           : ValueWidth(leaf));
      }
  }
}

void DecodeSplitStreams(const SchemaNode& leaf, ByteReader bytes, Column& column) {
  const std::size_t count = column.size();
  const std::size_t width = ValueWidth(leaf);
  const std::string_view streams = bytes.Take(count * width);
  const std::shared_ptr<char[]> joined = std::make_shared_for_overwrite<char[]>(streams.size());
  for (std::size_t stream = 0; stream < width; ++stream) {
    for (std::size_t i = 0; i < count; ++i) {
      joined[i * width + stream] = streams[stream * count + i];
    }
  }
  DecodePlain(leaf, ByteReader({joined.get(), streams.size()}), column);
  if (column.type() == kTextType) {
    column.KeepAlive(joined);
  }
}

void DecodeBooleanRuns(ByteReader bytes, Column& column) {
  ByteReader runs(bytes.Take(bytes.Read<std::uint32_t>()));
  std::vector<std::uint32_t> bits(column.size());
  DecodeRuns(runs, 1, bits);
  std::ranges::transform(bits, column.mutable_values<std::int64_t>().begin(),
                         [](std::uint32_t bit) { return bit & 1; });
}

void DecodeIntegerDeltas(const SchemaNode& leaf, ByteReader bytes, Column& column) {
  const auto values = column.mutable_values<std::int64_t>();
  DecodeDeltas(bytes, values);
  if (leaf.storage == Storage::kInt32) {
    std::ranges::transform(values, values.begin(),
                           [](std::int64_t value) { return static_cast<std::int32_t>(value); });
  }
}

void DecodeLengthsThenBytes(ByteReader bytes, Column& column) {
  std::vector<std::int64_t> lengths(column.size());
  DecodeDeltas(bytes, lengths);
  const auto values = column.mutable_values<std::string_view>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = bytes.Take(static_cast<std::uint32_t>(lengths[i]));
  }
}

/// Each value is the start of the one before it, and a suffix.
void DecodeSharedPrefixes(const SchemaNode& leaf, ByteReader bytes, Column& column) {
  std::vector<std::int64_t> prefixes(column.size());
  DecodeDeltas(bytes, prefixes);
  DecodeLengthsThenBytes(bytes, column);
  const auto values = column.mutable_values<std::string_view>();
  std::string_view previous;
  std::size_t total_bytes = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto shared = static_cast<std::uint32_t>(prefixes[i]);
    const std::size_t size = shared + values[i].size();
    Expect(
        shared <= previous.size() && (leaf.storage == Storage::kBytes || size == leaf.fixed_bytes),
        "a value has the wrong length");
    if ((total_bytes += size) > kMaxPageBytes) {
      Fail(ErrorCode::kUnsupported, "a page holds more than 1 GiB of text");
    }
    char* text = column.AllocateText(size);
    std::ranges::copy(values[i], std::copy_n(previous.begin(), shared, text));
    previous = values[i] = {text, size};
  }
}

}  // namespace

Type StoredType(Storage storage) {
  if (storage <= Storage::kInt64) {
    return kBigIntType;
  }
  return storage == Storage::kFloat || storage == Storage::kDouble ? kDoubleType : kTextType;
}

Column DecodeValues(const SchemaNode& leaf, Encoding encoding, std::string_view bytes,
                    std::size_t count) {
  const Storage storage = *leaf.storage;
  Column column = Column::Uninitialized(StoredType(storage), count);
  const ByteReader reader(bytes);
  if (count == 0) {
    return column;
  }
  if (encoding == Encoding::kPlain) {
    DecodePlain(leaf, reader, column);
  } else if (encoding == Encoding::kRunLength && storage == Storage::kBoolean) {
    DecodeBooleanRuns(reader, column);
  } else if (encoding == Encoding::kDelta &&
             (storage == Storage::kInt32 || storage == Storage::kInt64)) {
    DecodeIntegerDeltas(leaf, reader, column);
  } else if (encoding == Encoding::kDeltaLength && storage == Storage::kBytes) {
    DecodeLengthsThenBytes(reader, column);
  } else if (encoding == Encoding::kDeltaBytes && storage >= Storage::kBytes) {
    DecodeSharedPrefixes(leaf, reader, column);
  } else if (encoding == Encoding::kByteStreamSplit && storage != Storage::kBoolean &&
             storage != Storage::kBytes) {
    DecodeSplitStreams(leaf, reader, column);
  } else {
    Fail(ErrorCode::kUnsupported, "encoding number {} is not supported for its type",
         static_cast<std::int64_t>(encoding));
  }
  return column;
}

}  // namespace orrery::sources::parquet
