#include <array>
#include <cstdint>
#include <vector>

#include "proto/flight/ipc_message.h"
#include "proto/flight/ipc_schema.h"

namespace orrery::flight {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using Fields = flatbuffers::Vector<Offset<ipc::Field>>;

Offset<void> EncodeType(const ArrowField& field, FlatBufferBuilder& builder) {
  const ArrowType& type = field.type;
  switch (type.kind) {
    case ArrowKind::kInt:
      return ipc::CreateIntType(builder, type.bits, type.is_signed).Union();
    case ArrowKind::kFloat:
      return ipc::CreateFloatType(
                 builder, type.bits == 32 ? ipc::FloatWidth::Bits32 : ipc::FloatWidth::Bits64)
          .Union();
    case ArrowKind::kDecimal:
      return ipc::CreateDecimalType(builder, type.precision, type.scale, type.bits).Union();
    case ArrowKind::kDate:
      return ipc::CreateDateType(builder, ipc::DateUnit::Day).Union();
    case ArrowKind::kTimestamp:
      return ipc::CreateTimestampTypeDirect(builder, static_cast<ipc::TimeUnit>(type.unit),
                                            type.has_zone ? field.zone.c_str() : nullptr)
          .Union();
    case ArrowKind::kTime:
      return ipc::CreateTimeType(builder, static_cast<ipc::TimeUnit>(type.unit), type.bits).Union();
    case ArrowKind::kInterval:
      return ipc::CreateIntervalType(builder, ipc::IntervalUnit::MonthsDaysNanos).Union();
    case ArrowKind::kUnion:
      return ipc::CreateUnionTypeDirect(builder, ipc::UnionMode::Dense, &field.child_ids).Union();
    default:
      return ipc::CreatePlain(builder).Union();
  }
}

Offset<flatbuffers::Vector<Offset<ipc::Property>>> EncodeMetadata(const auto& metadata,
                                                                  FlatBufferBuilder& builder) {
  std::vector<Offset<ipc::Property>> encoded;
  for (const auto& [key, value] : metadata) {
    const auto shared_key = builder.CreateSharedString(key);
    encoded.push_back(ipc::CreateProperty(builder, shared_key, builder.CreateString(value)));
  }
  return encoded.empty() ? 0 : builder.CreateVector(encoded);
}

Offset<Fields> EncodeFields(const ArrowSchema& fields, FlatBufferBuilder& builder) {
  std::vector<Offset<ipc::Field>> encoded;
  for (const ArrowField& field : fields) {
    const auto metadata = EncodeMetadata(field.metadata, builder);
    const auto name = builder.CreateString(field.name);
    const auto type = EncodeType(field, builder);
    const auto children = EncodeFields(field.children, builder);
    encoded.push_back(ipc::CreateField(builder, name, field.nullable,
                                       static_cast<ipc::DataType>(field.type.kind), type, 0,
                                       children, metadata));
  }
  return builder.CreateVector(encoded);
}

}  // namespace

std::string EncodeSchema(const ArrowSchema& schema,
                         const std::map<std::string, std::string>& metadata) {
  FlatBufferBuilder builder;
  const auto fields = EncodeFields(schema, builder);
  const auto encoded = ipc::CreateSchema(builder, 0, fields, EncodeMetadata(metadata, builder));
  return FinishMessage(builder, ipc::Header::Schema, encoded.Union(), 0);
}

std::string EncodeFramedSchema(const ArrowSchema& schema,
                               const std::map<std::string, std::string>& metadata) {
  constexpr std::uint32_t kContinuation = 0xFFFF'FFFF;
  std::string header = EncodeSchema(schema, metadata);
  header.resize((header.size() + 7) / 8 * 8);
  const std::array prefix{kContinuation, static_cast<std::uint32_t>(header.size())};
  return header.insert(0, reinterpret_cast<const char*>(prefix.data()), sizeof prefix);
}

}  // namespace orrery::flight
