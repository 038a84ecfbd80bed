#pragma once

#include <absl/time/time.h>

#include <cstddef>

#include "proto/orrery/v1/data.pb.h"
#include "proto/types/batch.h"

/// Conversions between the API's messages and Orrery's own types. Every `Decode` treats its
/// message as bad input, and throws kInvalidArgument if it is malformed.
namespace orrery::wire {

using Fields = google::protobuf::RepeatedPtrField<v1::Field>;

void Encode(Type type, v1::Type& message);
[[nodiscard]] Type Decode(const v1::Type& message);

void Encode(const Schema& schema, Fields& message);
[[nodiscard]] Schema Decode(const Fields& message);

void Encode(const Value& parameter, v1::Value& message);
/// `zone` applies to a timestamptz without an offset.
[[nodiscard]] Value Decode(const v1::Value& parameter, absl::TimeZone zone);

/// One row of a result in the plain format.
void EncodeRow(const Batch& batch, std::size_t row, absl::TimeZone zone, v1::Row& message);

}  // namespace orrery::wire
