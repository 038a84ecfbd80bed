#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "client/sources/values/conventions.h"
#include "proto/types/column.h"

namespace orrery::sources {

enum class Spelling {
  kAny,
  kProgram,  ///< The format fixes it: a number has a decimal point, whatever its neighbours have.
};

/// Whether a blank or a word such as NULL is a value of the type, like any other.
[[nodiscard]] constexpr bool TakesAnyText(Type type) {
  return type.is_string() || type.id == TypeId::kEnum || type == kByteaType;
}

/// Reads any spelling of a value of request `column`, and appends it to `values`.
/// Returns the empty string, or else a sentence that says why the text was refused.
[[nodiscard]] std::string ReadValue(std::string_view text, Conventions& conventions,
                                    std::size_t column, Column& values,
                                    Spelling spelling = Spelling::kAny);

/// For a message: in double quotes, and shortened if it is long.
[[nodiscard]] std::string Quoted(std::string_view text);

}  // namespace orrery::sources
