#include "proto/flight/record_batch_writer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

#include "proto/flight/ipc_message.h"
#include "proto/flight/type_mapping.h"
#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/value_text.h"

namespace orrery::flight {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kBufferAlignment = 8;

struct ArrowInterval {
  std::int32_t months;
  std::int32_t days;
  std::int64_t nanos;
};

std::int64_t Nanos(std::int64_t micros, const ArrowField& field) {
  std::int64_t nanos = 0;
  if (__builtin_mul_overflow(micros, 1000, &nanos)) {
    Fail(ErrorCode::kBadValue,
         "A value of column \"{}\" passes the 292 years that Arrow's nanoseconds can count. "
         "Cast it to text.",
         field.name);
  }
  return nanos;
}

Int128 UnitsAt(const Column& column, std::size_t row) {
  return column.type().physical() == Physical::kInt128 ? column.values<Int128>()[row]
                                                       : column.values<std::int64_t>()[row];
}

template <typename IsSet>
void WriteBits(std::size_t count, char* bits, const IsSet& is_set) {
  for (std::size_t row = 0; row < count; ++row) {
    bits[row / 8] = static_cast<char>(bits[row / 8] | (is_set(row) << (row % 8)));
  }
}

}  // namespace

char* RecordBatchWriter::AddBuffer(std::size_t bytes) {
  const std::size_t offset = body_.size();
  buffers_.push_back({offset, bytes});
  body_.resize(offset + (bytes + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment);
  return body_.data() + offset;
}

void RecordBatchWriter::AddValidity(const Column& column) {
  const std::span<const std::uint8_t> nulls = column.nulls();
  const auto null_count = static_cast<std::size_t>(std::ranges::count(nulls, 1));
  nodes_.push_back({column.size(), null_count});
  const std::size_t bit_count = null_count == 0 ? 0 : column.size();
  WriteBits(bit_count, AddBuffer((bit_count + 7) / 8),
            [&](std::size_t row) { return nulls[row] == 0; });
}

template <typename Output, typename Convert>
void RecordBatchWriter::AddValues(const Column& column, const Convert& convert) {
  char* output = AddBuffer(column.size() * sizeof(Output));
  const std::span<const std::uint8_t> nulls = column.nulls();
  for (std::size_t row = 0, size = column.size(); row < size; ++row) {
    if (nulls.empty() || nulls[row] == 0) {
      const auto value = static_cast<Output>(convert(row));
      std::memcpy(output + row * sizeof value, &value, sizeof value);
    }
  }
}

void RecordBatchWriter::AddIntegers(int bits, const Column& column) {
  const auto value = [values = column.values<std::int64_t>()](std::size_t row) {
    return values[row];
  };
  switch (bits) {
    case 1:
      return WriteBits(column.size(), AddBuffer((column.size() + 7) / 8),
                       [&](std::size_t row) { return !column.IsNull(row) && value(row) != 0; });
    case 8:
      return AddValues<std::uint8_t>(column, value);
    case 16:
      return AddValues<std::uint16_t>(column, value);
    case 32:
      return AddValues<std::uint32_t>(column, value);
    default:
      return AddValues<std::uint64_t>(column, value);
  }
}

void RecordBatchWriter::AddFloats(int bits, const Column& column) {
  if (column.type().id == TypeId::kNumeric) {
    return AddValues<double>(column, [&](std::size_t row) {
      return DecimalToDouble(UnitsAt(column, row), column.type().scale);
    });
  }
  const auto value = [values = column.values<double>()](std::size_t row) { return values[row]; };
  return bits == 32 ? AddValues<float>(column, value) : AddValues<double>(column, value);
}

void RecordBatchWriter::AddTimes(const ArrowField& field, const Column& column) {
  const auto times = column.values<std::int64_t>();
  if (field.type.kind == ArrowKind::kDate) {
    return AddValues<std::int32_t>(column, [&](std::size_t row) {
      return std::clamp(times[row], -kArrowInfiniteDate, kArrowInfiniteDate);
    });
  }
  AddValues<std::int64_t>(column, [&](std::size_t row) {
    const std::int64_t micros =
        column.type().id == TypeId::kDate ? DateToTimestamp(times[row]) : times[row];
    return field.type.unit == TimeUnit::kNanosecond && IsFiniteTime(micros)
               ? Nanos(micros, field)
               : std::max(micros, -kArrowInfiniteTimestamp);
  });
}

void RecordBatchWriter::AddText(const Column& column) {
  Require(column.type().holds_views(), "a column has the type of its Arrow field");
  const auto texts = column.values<std::string_view>();
  const auto text = [&](std::size_t row) {
    return column.IsNull(row) ? std::string_view() : texts[row];
  };
  char* offsets = AddBuffer((texts.size() + 1) * sizeof(std::int32_t));
  std::size_t bytes = 0;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    bytes += text(row).size();
    const auto end = static_cast<std::int32_t>(bytes);
    std::memcpy(offsets + (row + 1) * sizeof end, &end, sizeof end);
  }
  Require(std::in_range<std::int32_t>(bytes), "a record batch holds less than 2 GiB of text");
  char* output = AddBuffer(bytes);
  for (std::size_t row = 0; row < texts.size(); ++row) {
    output = std::ranges::copy(text(row), output).out;
  }
}

void RecordBatchWriter::AddLists(const ArrowField& field, const Column& arrays) {
  const FlatArrays flat = Flatten(arrays);
  const auto offsets = std::as_bytes(std::span(flat.starts));
  std::memcpy(AddBuffer(offsets.size()), offsets.data(), offsets.size());
  AddColumn(field.children.front(), flat.elements);
}

void RecordBatchWriter::AddColumn(const ArrowField& field, const Column& column) {
  AddValidity(column);
  switch (field.type.kind) {
    case ArrowKind::kBool:
    case ArrowKind::kInt:
      return AddIntegers(field.type.bits, column);
    case ArrowKind::kFloat:
      return AddFloats(field.type.bits, column);
    case ArrowKind::kDecimal:
      return AddValues<Int128>(column, [&](std::size_t row) { return UnitsAt(column, row); });
    case ArrowKind::kDate:
    case ArrowKind::kTime:
    case ArrowKind::kTimestamp:
      return AddTimes(field, column);
    case ArrowKind::kInterval:
      return AddValues<ArrowInterval>(column, [&](std::size_t row) {
        const Interval interval = Interval::Unpack(column.values<Int128>()[row]);
        return ArrowInterval{interval.months, interval.days, Nanos(interval.micros, field)};
      });
    case ArrowKind::kList:
      return AddLists(field, column);
    default:
      return AddText(field.type.kind == ArrowKind::kUtf8 &&
                             (TravelsAsItsText(column.type()) || column.type() == kUuidType)
                         ? FormatColumn(column, absl::UTCTimeZone())
                         : column);
  }
}

void RecordBatchWriter::AddUnion(std::span<const std::int8_t> child_ids,
                                 std::span<const std::int32_t> offsets) {
  nodes_.push_back({child_ids.size(), 0});
  for (const std::span<const std::byte> bytes :
       {std::as_bytes(child_ids), std::as_bytes(offsets)}) {
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(AddBuffer(bytes.size())));
  }
}

void RecordBatchWriter::AddEmptyLists(const ArrowField& field, std::size_t count) {
  if (field.children.empty()) {
    return AddColumn(field, Column(SqlTypeOf(field)));
  }
  nodes_.push_back({count, 0});
  AddBuffer(0);
  if (field.type.kind != ArrowKind::kStruct) {
    AddBuffer((count + 1) * sizeof(std::int32_t));
  }
  for (const ArrowField& child : field.children) {
    AddEmptyLists(child, 0);
  }
}

IpcMessage RecordBatchWriter::Finish(std::size_t row_count) && {
  std::vector<ipc::Node> nodes;
  nodes.reserve(nodes_.size());
  for (const Node& node : nodes_) {
    nodes.emplace_back(node.length, node.null_count);
  }
  std::vector<ipc::Extent> buffers;
  buffers.reserve(buffers_.size());
  for (const Extent& buffer : buffers_) {
    buffers.emplace_back(buffer.offset, buffer.length);
  }
  flatbuffers::FlatBufferBuilder builder;
  const auto batch =
      ipc::CreateRecordBatchDirect(builder, static_cast<std::int64_t>(row_count), &nodes, &buffers);
  std::string header =
      FinishMessage(builder, ipc::Header::RecordBatch, batch.Union(), body_.size());
  return {std::move(header), std::move(body_)};
}

IpcMessage EncodeBatch(const ArrowSchema& schema, const Batch& batch) {
  RecordBatchWriter writer;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    writer.AddColumn(schema[i], batch.columns[i]);
  }
  return std::move(writer).Finish(batch.row_count);
}

}  // namespace orrery::flight
