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

/// An error's code, and perhaps a finer class for PostgreSQL's clients. See sql_states.h.
struct ErrorKind {
  constexpr ErrorKind(ErrorCode code, const char* sql_state = nullptr)
      : code(code), sql_state(sql_state) {}

  ErrorCode code;
  /// Five characters, or null for the usual class of the code.
  const char* sql_state;
};

/// The one exception that ends a request. Its message names the cause, the place and the remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorCode code() const { return kind_.code; }
  [[nodiscard]] ErrorKind kind() const { return kind_; }

  /// The byte offset in the SQL text that the error points at.
  [[nodiscard]] std::optional<std::size_t> position() const { return position_; }
  [[nodiscard]] Error At(std::size_t position) const {
    Error located = *this;
    located.position_ = position;
    return located;
  }

 private:
  ErrorKind kind_;
  std::optional<std::size_t> position_;
};

[[noreturn]] void FailFormatted(ErrorKind kind, fmt::string_view format,
                                fmt::format_args arguments);

template <typename... Arguments>
[[noreturn]] void Fail(ErrorKind kind, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  FailFormatted(kind, format, fmt::make_format_args(arguments...));
}

/// Catches faults in Orrery, never bad input. It stays on in optimised builds.
inline void Require(bool condition, const char* invariant) {
  if (!condition) [[unlikely]] {
    Fail(ErrorCode::kInternal, "Internal error: expected that {}.", invariant);
  }
}

}  // namespace orrery
