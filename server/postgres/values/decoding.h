#pragma once

#include <absl/time/time.h>

#include <string_view>

#include "proto/types/array_text.h"
#include "proto/types/column.h"
#include "server/postgres/values/format.h"

namespace orrery::postgres {

/// Reads a client's value as PostgreSQL would for a column of that type. Throws: kBadValue.
void AppendDecoded(std::string_view bytes, Format format, absl::TimeZone zone, Column& column);

/// Gives `visit` the bytes of each element. Throws: kBadValue.
void VisitBinaryArray(std::string_view bytes, Type type, const ElementTextVisitor& visit);

/// Throws: kBadValue unless it is UTF-8 without a zero byte.
void CheckClientText(std::string_view text);

[[noreturn]] void FailToDecode(Type type);

}  // namespace orrery::postgres
