#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/sources/source_options.h"

namespace orrery::sources {

/// Drops spaces, tabs and no-break spaces from both ends.
[[nodiscard]] std::string_view TrimPadding(std::string_view text);

struct PlainNumber {
  std::string text;       ///< Such as `-1234.5e3`.
  int whole_digits = 0;   ///< Before the point, once the exponent is applied; no leading zeros.
  int written_scale = 0;  ///< Digits after the point, likewise.
  int needed_scale = 0;   ///< The same, without trailing zeros.
  bool has_exponent = false;
  bool looks_like_code = false;  ///< As a number it would lose something: `007`, `+44`, `555 123`.
};

/// Reads a number as people write it: with thousands separators, a currency sign, or a minus as
/// parentheses or at the end. Requires: `mark` is known.
[[nodiscard]] std::optional<PlainNumber> ReadNumber(std::string_view text, DecimalMark mark);

/// The only mark under which `text` is a number, or kUnknown.
[[nodiscard]] DecimalMark MarkShownBy(std::string_view text);

}  // namespace orrery::sources
