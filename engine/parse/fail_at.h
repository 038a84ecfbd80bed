#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string_view>
#include <utility>

#include "proto/types/error.h"

namespace orrery {

[[noreturn]] void FailFormattedAt(std::size_t position, ErrorKind kind, fmt::string_view format,
                                  fmt::format_args arguments);

/// Throws an error that points at a byte of the SQL text.
template <typename... Arguments>
[[noreturn]] void FailAt(std::size_t position, ErrorKind kind,
                         fmt::format_string<Arguments...> format, const Arguments&... arguments) {
  FailFormattedAt(position, kind, format, fmt::make_format_args(arguments...));
}

/// Throws kInvalidArgument.
template <typename... Arguments>
[[noreturn]] void Reject(std::size_t position, fmt::format_string<Arguments...> format,
                         const Arguments&... arguments) {
  FailFormattedAt(position, ErrorCode::kInvalidArgument, format,
                  fmt::make_format_args(arguments...));
}

/// Throws kUnsupported: "`feature` is not supported. `remedy`".
[[noreturn]] void Refuse(std::size_t position, std::string_view feature,
                         std::string_view remedy = "");

/// Runs `action`, and gives `position` to an error that has none.
template <typename Action>
decltype(auto) Locating(std::size_t position, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Error& error) {
    throw error.At(error.position().value_or(position));
  }
}

}  // namespace orrery
