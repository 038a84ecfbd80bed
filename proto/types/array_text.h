#pragma once

#include <absl/time/time.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "proto/types/column.h"

// Arrays as PostgreSQL spells them: `{1,NULL,"a b"}`.

namespace orrery {

/// Takes the text of one element after another, or nothing for NULL.
using ElementTextVisitor = std::function<void(std::optional<std::string_view>)>;

/// False if the array is malformed, perhaps after some elements.
bool VisitArrayText(std::string_view text, const ElementTextVisitor& visit);
/// The same as a column. Nothing if the array is malformed.
[[nodiscard]] std::optional<Column> SplitArrayText(std::string_view text);
/// Throws: as `CheckArraySize`.
[[nodiscard]] std::optional<std::string> ParseArray(std::string_view text, Type type,
                                                    absl::TimeZone zone);
/// A sentence. Requires: `ParseArray` failed.
[[nodiscard]] std::string WhyNotArray(std::string_view text, Type type);

/// Without the quotes that they would need inside braces.
void VisitElementTexts(std::string_view array, Type type, absl::TimeZone zone,
                       const ElementTextVisitor& visit);
void AppendArrayText(std::string_view array, Type type, absl::TimeZone zone, std::string& text);

}  // namespace orrery
