#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "proto/flight/arrow_field.h"

namespace orrery::flight {

/// The most fields that a schema from a client may have, counting the children of unions.
inline constexpr std::size_t kMaxArrowFields = 65'535;
inline constexpr std::size_t kMaxArrowNameBytes = 1024;

/// The header of the message that starts a stream. Requires: no dictionaries or durations.
[[nodiscard]] std::string EncodeSchema(const ArrowSchema& schema,
                                       const std::map<std::string, std::string>& metadata = {});

/// The same with its length in front, as Flight sends a schema outside a stream.
[[nodiscard]] std::string EncodeFramedSchema(
    const ArrowSchema& schema, const std::map<std::string, std::string>& metadata = {});

/// Reads flat fields and dense unions of them, without their metadata.
/// Throws: kInvalidArgument if `header` is malformed, and kUnsupported for other types.
[[nodiscard]] ArrowSchema DecodeSchema(const std::string& header);

/// The schema's own metadata whose keys start with `prefix`, without it. Throws: kInvalidArgument.
[[nodiscard]] std::map<std::string, std::string> DecodeSchemaMetadata(const std::string& header,
                                                                      std::string_view prefix);

[[noreturn]] void FailUnsupportedType(const ArrowField& field);

}  // namespace orrery::flight
