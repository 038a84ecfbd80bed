#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "proto/types/column.h"
#include "proto/types/jsonb_builder.h"

// SQL's values as JSON, as `to_json` and `to_jsonb` give them. A NULL row gives JSON's null.

namespace orrery {

/// `separator` goes between the elements of an array.
void AppendAsJson(const Column& column, std::size_t row, absl::TimeZone zone, std::string& text,
                  std::string_view separator = ",");
/// The same, for an item of an array or object. Throws: kBadValue if that nests it too deeply.
void AppendNestedAsJson(const Column& column, std::size_t row, absl::TimeZone zone,
                        std::string& text);
/// Throws: kBadValue for json that jsonb cannot hold.
void AddAsJsonb(const Column& column, std::size_t row, absl::TimeZone zone, JsonbBuilder& builder);

/// The characters of the value as the key of an object: those of the column, or of `scratch`.
/// Throws: kBadValue for a NULL, an array or JSON.
[[nodiscard]] std::string_view AsJsonKey(const Column& column, std::size_t row, absl::TimeZone zone,
                                         std::string& scratch);

}  // namespace orrery
