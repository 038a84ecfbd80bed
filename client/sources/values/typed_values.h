#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "client/sources/values/piece_builder.h"

namespace orrery::sources {

/// Fills request `column` of a piece from values that have a type of their own. As with text, a
/// value that its column cannot hold exactly is refused, unless the options say to round.
void SetFromTypedValues(const Column& values, Conventions& conventions, std::size_t column,
                        PieceBuilder& builder);

/// One row as a line of CSV, for `BadRow::text`.
[[nodiscard]] std::string RowText(std::span<const Column> columns, std::size_t row);

}  // namespace orrery::sources
