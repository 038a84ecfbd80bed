#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <string_view>

#include "proto/flight/ipc_message.h"
#include "proto/flight/ipc_schema.h"
#include "proto/flight/malformed.h"
#include "proto/types/utf8.h"
#include "proto/types/uuid.h"

namespace orrery::flight {
namespace {

constexpr std::size_t kMaxUnionChildren = 128;

int CheckedWidth(int bits, std::initializer_list<int> allowed) {
  CheckWellFormed(std::ranges::find(allowed, bits) != allowed.end(), "a type has an unknown width");
  return bits;
}

/// For the enums whose members each double the width of the one before.
template <typename Unit>
int DoublingWidth(Unit unit, int least_bits) {
  CheckWellFormed(unit >= Unit::MIN && unit <= Unit::MAX, "a type has an unknown unit");
  return least_bits << static_cast<int>(unit);
}

TimeUnit CheckedUnit(ipc::TimeUnit unit) {
  CheckWellFormed(unit >= ipc::TimeUnit::MIN && unit <= ipc::TimeUnit::MAX,
                  "a type has an unknown unit");
  return static_cast<TimeUnit>(unit);
}

ArrowType DecodeInteger(const ipc::IntType& type) {
  return {ArrowKind::kInt, CheckedWidth(type.bits(), {8, 16, 32, 64}), type.is_signed()};
}

void DecodeType(const ipc::Field& message, ArrowField& field) {
  CheckWellFormed(message.type() != nullptr, "a field has no type");
  ArrowType& type = field.type;
  type.kind = static_cast<ArrowKind>(message.type_type());
  switch (type.kind) {
    case ArrowKind::kNull:
    case ArrowKind::kUnion:
      return;
    case ArrowKind::kBool:
      type = kArrowBool;
      return;
    case ArrowKind::kBinary:
    case ArrowKind::kUtf8:
    case ArrowKind::kList:
      type.bits = 32;
      return;
    case ArrowKind::kLargeBinary:
    case ArrowKind::kLargeUtf8:
    case ArrowKind::kLargeList:
      type.bits = 64;
      return;
    case ArrowKind::kBinaryView:
    case ArrowKind::kUtf8View:
      type.bits = 128;
      return;
    case ArrowKind::kFixedSizeBinary:
    case ArrowKind::kFixedSizeList:
      type.fixed_size = static_cast<const ipc::FixedSizeType*>(message.type())->size();
      CheckWellFormed(type.fixed_size >= 0, "a type has a negative size");
      return;
    case ArrowKind::kTime:
      type.bits = CheckedWidth(message.type_as_Time()->bits(), {32, 64});
      type.unit = CheckedUnit(message.type_as_Time()->unit());
      return;
    case ArrowKind::kInt:
      type = DecodeInteger(*message.type_as_Int());
      return;
    case ArrowKind::kFloat:
      type.bits = DoublingWidth(message.type_as_Float()->width(), 16);
      return;
    case ArrowKind::kDecimal:
      type.bits = CheckedWidth(message.type_as_Decimal()->bits(), {32, 64, 128, 256});
      type.precision = message.type_as_Decimal()->precision();
      type.scale = message.type_as_Decimal()->scale();
      return;
    case ArrowKind::kDate:
      type.bits = DoublingWidth(message.type_as_Date()->unit(), 32);
      return;
    case ArrowKind::kInterval:
      type.bits = DoublingWidth(message.type_as_Interval()->unit(), 32);
      return;
    case ArrowKind::kTimestamp: {
      const ipc::TimestampType& timestamp = *message.type_as_Timestamp();
      type.bits = 64;
      type.unit = CheckedUnit(timestamp.unit());
      type.has_zone = timestamp.zone() != nullptr && timestamp.zone()->size() != 0;
      return;
    }
    case ArrowKind::kDuration:
      type.bits = 64;
      type.unit = CheckedUnit(message.type_as_Duration()->unit());
      return;
    default:
      FailUnsupportedType(field);
  }
}

/// What an extension type stores is not its value: pandas keeps a month as a count from 1970.
void DecodeExtension(const ipc::Field& message, ArrowField& field) {
  ArrowType& type = field.type;
  const bool is_text = type.kind == ArrowKind::kUtf8 || type.kind == ArrowKind::kLargeUtf8 ||
                       type.kind == ArrowKind::kUtf8View;
  if (message.properties() == nullptr) {
    return;
  }
  for (const ipc::Property* property : *message.properties()) {
    if (flatbuffers::GetStringView(property->key()) != "ARROW:extension:name") {
      continue;
    }
    const std::string_view name = flatbuffers::GetStringView(property->value());
    if (is_text) {
      type.extension = name == "arrow.json" ? ArrowExtension::kJson : ArrowExtension::kNone;
    } else if (name == "arrow.uuid" && type.kind == ArrowKind::kFixedSizeBinary &&
               type.fixed_size == sizeof(UuidBytes)) {
      type.extension = ArrowExtension::kUuid;
    } else {
      Fail(
          ErrorCode::kUnsupported,
          "Column \"{}\" has an Arrow extension type, such as a period of pandas, which Orrery has "
          "no type for. Cast it to text or leave it out.",
          field.name);
    }
  }
}

/// The elements of a list take its name, for messages.
ArrowField DecodeWithoutChildren(const ipc::Field& message, const ArrowField* list = nullptr) {
  ArrowField field{.nullable = message.nullable()};
  if (list != nullptr) {
    field.name = list->name;
  } else if (const flatbuffers::String* name = message.name()) {
    if (name->size() > kMaxArrowNameBytes) {
      Fail(ErrorCode::kInvalidArgument, "A column's name takes {} bytes, but the limit is {}.",
           name->size(), kMaxArrowNameBytes);
    }
    field.name = name->str();
    CheckWellFormed(IsUtf8(field.name), "a column's name is not UTF-8");
  }
  DecodeType(message, field);
  DecodeExtension(message, field);
  if (const ipc::DictionaryUse* use = message.dictionary()) {
    field.dictionary = {
        use->id(), use->index_type() != nullptr ? DecodeInteger(*use->index_type()) : kArrowInt32};
  }
  return field;
}

ArrowField DecodeWithElements(const ipc::Field& message) {
  ArrowField field = DecodeWithoutChildren(message);
  if (field.type.is_list()) {
    CheckWellFormed(message.children() != nullptr && message.children()->size() == 1,
                    "a list has not exactly one child");
    ArrowField& element =
        field.children.emplace_back(DecodeWithoutChildren(*message.children()->Get(0), &field));
    if (element.type.is_list() || element.type.kind == ArrowKind::kUnion || element.dictionary ||
        field.dictionary) {
      Fail(ErrorCode::kUnsupported,
           "Column \"{}\" is a list of lists, unions or dictionaries, but an array holds plain "
           "values. Send it as JSON text.",
           field.name);
    }
  }
  return field;
}

void DecodeUnionChildren(const ipc::Field& message, ArrowField& field) {
  const ipc::UnionType& type = *message.type_as_Union();
  if (type.mode() != ipc::UnionMode::Dense || field.dictionary) {
    FailUnsupportedType(field);
  }
  CheckWellFormed(message.children() != nullptr && message.children()->size() <= kMaxUnionChildren,
                  "a union has no list of children, or too long a list");
  for (const ipc::Field* child : *message.children()) {
    field.children.push_back(DecodeWithElements(*child));
    if (field.children.back().type.kind == ArrowKind::kUnion || field.children.back().dictionary) {
      FailUnsupportedType(field);
    }
  }
  field.child_ids.resize(field.children.size());
  if (type.child_ids() == nullptr) {
    std::iota(field.child_ids.begin(), field.child_ids.end(), 0);
  } else {
    CheckWellFormed(type.child_ids()->size() == field.children.size(),
                    "a union's ids do not match its children");
    field.child_ids.assign(type.child_ids()->begin(), type.child_ids()->end());
  }
}

const ipc::Schema* VerifiedSchema(const std::string& header) {
  const ipc::Schema* message = VerifiedMessage(header).header_as_Schema();
  CheckWellFormed(message != nullptr, "the stream does not start with a schema");
  return message;
}

}  // namespace

ArrowSchema DecodeSchema(const std::string& header) {
  const ipc::Schema* message = VerifiedSchema(header);
  if (message->big_endian() != 0) {
    Fail(ErrorCode::kUnsupported, "Big-endian Arrow data is not supported.");
  }
  ArrowSchema schema;
  if (message->fields() == nullptr) {
    return schema;
  }
  std::size_t field_count = 0;
  for (const ipc::Field* encoded : *message->fields()) {
    ArrowField& field = schema.emplace_back(DecodeWithElements(*encoded));
    if (field.type.kind == ArrowKind::kUnion) {
      DecodeUnionChildren(*encoded, field);
    }
    field_count += 1 + field.children.size();
    if (field_count > kMaxArrowFields) {
      Fail(ErrorCode::kInvalidArgument, "The Arrow schema has more than {} fields.",
           kMaxArrowFields);
    }
  }
  return schema;
}

std::map<std::string, std::string> DecodeSchemaMetadata(const std::string& header,
                                                        std::string_view prefix) {
  const auto* properties = VerifiedSchema(header)->properties();
  std::map<std::string, std::string> metadata;
  std::size_t bytes = 0;
  for (flatbuffers::uoffset_t i = 0; properties != nullptr && i < properties->size(); ++i) {
    const std::string_view key = flatbuffers::GetStringView(properties->Get(i)->key());
    const std::string_view value = flatbuffers::GetStringView(properties->Get(i)->value());
    if (key.starts_with(prefix)) {
      bytes += key.size() + value.size();
      CheckWellFormed(bytes <= header.size(), "the schema's metadata overlaps itself");
      CheckWellFormed(IsUtf8(key) && IsUtf8(value), "the schema's metadata is not UTF-8");
      metadata.emplace(key.substr(prefix.size()), value);
    }
  }
  return metadata;
}

void FailUnsupportedType(const ArrowField& field) {
  const std::string_view name = ipc::EnumNameDataType(static_cast<ipc::DataType>(field.type.kind));
  Fail(ErrorCode::kUnsupported,
       "Column \"{}\" has the Arrow type {}, which Orrery has no type for. Send it as text or "
       "JSON text, or leave it out.",
       field.name, name.empty() ? std::to_string(static_cast<int>(field.type.kind)) : name);
}

}  // namespace orrery::flight
