#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace orrery {

enum class ErrorCode {
  kInvalidArgument,  ///< The statement or the input is wrong.
  kBadValue,         ///< One value cannot be computed: overflow, division by zero, a failed cast.
  kNotFound,
  kAlreadyExists,
  kConstraint,  ///< A key, NOT NULL or reference would be broken.
  kUnsupported,
  kConflict,  ///< Another commit got in the way; a retry may succeed.
  kResourceExhausted,
  kCancelled,
  kDeadlineExceeded,
  kUnauthenticated,
  kPermissionDenied,
  kUnavailable,
  kIo,
  kDataLoss,
  kInternal,  ///< A fault in Orrery, never in the input.
};

/// The one exception that ends a request. Its message names the cause, the place and the remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const { return code_; }

  /// The byte offset in the SQL text that the error points at.
  [[nodiscard]] std::optional<std::size_t> position() const { return position_; }
  [[nodiscard]] Error At(std::size_t position) const {
    Error located = *this;
    located.position_ = position;
    return located;
  }

 private:
  ErrorCode code_;
  std::optional<std::size_t> position_;
};

[[noreturn]] void FailFormatted(ErrorCode code, fmt::string_view format,
                                fmt::format_args arguments);

template <typename... Arguments>
[[noreturn]] void Fail(ErrorCode code, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  FailFormatted(code, format, fmt::make_format_args(arguments...));
}

/// Catches faults in Orrery, never bad input. It stays on in optimised builds.
inline void Require(bool condition, const char* invariant) {
  if (!condition) [[unlikely]] {
    Fail(ErrorCode::kInternal, "Internal error: expected that {}.", invariant);
  }
}

}  // namespace orrery
