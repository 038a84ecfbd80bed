#include "proto/flight/time_fields.h"

#include "proto/flight/ipc_message.h"
#include "proto/flight/ipc_schema.h"
#include "proto/flight/malformed.h"

namespace orrery::flight {
namespace {

/// More than any Parquet column that can be read has.
constexpr int kMaxFooterSchemaDepth = 256;

/// Moves `next.leaf` past the leaves of `field`.
void AddTimeFields(const ipc::Field& field, TimeField& next, std::vector<TimeField>& fields) {
  if (field.children() != nullptr && field.children()->size() > 0) {
    for (const ipc::Field* child : *field.children()) {
      AddTimeFields(*child, next, fields);
    }
    return;
  }
  if (const ipc::TimestampType* timestamp = field.type_as_Timestamp()) {
    const bool has_zone = !flatbuffers::GetStringView(timestamp->zone()).empty();
    fields.emplace_back(next).type = {.kind = ArrowKind::kTimestamp, .has_zone = has_zone};
  } else if (const ipc::DurationType* duration = field.type_as_Duration()) {
    CheckWellFormed(
        duration->unit() >= ipc::TimeUnit::MIN && duration->unit() <= ipc::TimeUnit::MAX,
        "a duration has an unknown unit");
    fields.emplace_back(next).type = {.kind = ArrowKind::kDuration,
                                      .unit = static_cast<TimeUnit>(duration->unit())};
  }
  ++next.leaf;
}

}  // namespace

std::vector<TimeField> DecodeTimeFields(const std::string& header) {
  const ipc::Schema* schema = VerifiedMessage(header, kMaxFooterSchemaDepth).header_as_Schema();
  CheckWellFormed(schema != nullptr && schema->fields() != nullptr, "it has no schema");
  std::vector<TimeField> fields;
  for (const ipc::Field* field : *schema->fields()) {
    if (const std::string_view name = flatbuffers::GetStringView(field->name());
        name.size() <= kMaxArrowNameBytes) {
      TimeField next{.name = std::string(name)};
      AddTimeFields(*field, next, fields);
    }
  }
  return fields;
}

}  // namespace orrery::flight
