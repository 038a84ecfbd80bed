#pragma once

#include <string_view>

#include "proto/types/error.h"

// The errors that PostgreSQL's clients tell apart, by the SQLSTATE that PostgreSQL gives them. Each
// stands wherever an ErrorCode does.

namespace orrery::sqlstate {

inline constexpr ErrorKind kProtocolViolation{ErrorCode::kInvalidArgument, "08P01"};
inline constexpr ErrorKind kChangedResultType{ErrorCode::kUnsupported, "0A000"};
inline constexpr ErrorKind kCardinalityViolation{ErrorCode::kBadValue, "21000"};
inline constexpr ErrorKind kRowChangedTwice{ErrorCode::kConstraint, "21000"};
inline constexpr ErrorKind kStringTooLong{ErrorCode::kBadValue, "22001"};
inline constexpr ErrorKind kNumberOutOfRange{ErrorCode::kBadValue, "22003"};
inline constexpr ErrorKind kInvalidDatetime{ErrorCode::kBadValue, "22007"};
inline constexpr ErrorKind kDatetimeOutOfRange{ErrorCode::kBadValue, "22008"};
inline constexpr ErrorKind kSubstringError{ErrorCode::kBadValue, "22011"};
inline constexpr ErrorKind kDivisionByZero{ErrorCode::kBadValue, "22012"};
inline constexpr ErrorKind kInvalidEncoding{ErrorCode::kBadValue, "22021"};
inline constexpr ErrorKind kInvalidSettingValue{ErrorCode::kInvalidArgument, "22023"};
inline constexpr ErrorKind kInvalidText{ErrorCode::kBadValue, "22P02"};
inline constexpr ErrorKind kInvalidBinary{ErrorCode::kBadValue, "22P03"};
inline constexpr ErrorKind kBadCopyFormat{ErrorCode::kBadValue, "22P04"};
inline constexpr ErrorKind kNotNullViolation{ErrorCode::kConstraint, "23502"};
inline constexpr ErrorKind kForeignKeyViolation{ErrorCode::kConstraint, "23503"};
inline constexpr ErrorKind kUniqueViolation{ErrorCode::kConstraint, "23505"};
inline constexpr ErrorKind kCheckViolation{ErrorCode::kConstraint, "23514"};
inline constexpr ErrorKind kActiveTransaction{ErrorCode::kInvalidArgument, "25001"};
inline constexpr ErrorKind kReadOnlyTransaction{ErrorCode::kInvalidArgument, "25006"};
inline constexpr ErrorKind kNoActiveTransaction{ErrorCode::kInvalidArgument, "25P01"};
inline constexpr ErrorKind kFailedTransaction{ErrorCode::kInvalidArgument, "25P02"};
inline constexpr ErrorKind kUndefinedStatement{ErrorCode::kNotFound, "26000"};
inline constexpr ErrorKind kInvalidAuthorization{ErrorCode::kUnauthenticated, "28000"};
inline constexpr ErrorKind kDependentObjects{ErrorCode::kConstraint, "2BP01"};
inline constexpr ErrorKind kUndefinedCursor{ErrorCode::kNotFound, "34000"};
inline constexpr ErrorKind kUndefinedSavepoint{ErrorCode::kNotFound, "3B001"};
inline constexpr ErrorKind kUndefinedDatabase{ErrorCode::kNotFound, "3D000"};
inline constexpr ErrorKind kUndefinedSchema{ErrorCode::kNotFound, "3F000"};
inline constexpr ErrorKind kDeadlock{ErrorCode::kConflict, "40P01"};
inline constexpr ErrorKind kSyntaxError{ErrorCode::kInvalidArgument, "42601"};
inline constexpr ErrorKind kDuplicateColumn{ErrorCode::kAlreadyExists, "42701"};
inline constexpr ErrorKind kAmbiguousColumn{ErrorCode::kInvalidArgument, "42702"};
inline constexpr ErrorKind kUndefinedColumn{ErrorCode::kNotFound, "42703"};
inline constexpr ErrorKind kGroupingError{ErrorCode::kInvalidArgument, "42803"};
inline constexpr ErrorKind kTypeMismatch{ErrorCode::kInvalidArgument, "42804"};
inline constexpr ErrorKind kWrongObjectType{ErrorCode::kInvalidArgument, "42809"};
inline constexpr ErrorKind kCannotCast{ErrorCode::kInvalidArgument, "42846"};
inline constexpr ErrorKind kUndefinedFunction{ErrorCode::kNotFound, "42883"};
inline constexpr ErrorKind kNoSuchSignature{ErrorCode::kInvalidArgument, "42883"};
inline constexpr ErrorKind kUndefinedTable{ErrorCode::kNotFound, "42P01"};
inline constexpr ErrorKind kUndefinedParameter{ErrorCode::kInvalidArgument, "42P02"};
inline constexpr ErrorKind kDuplicateCursor{ErrorCode::kAlreadyExists, "42P03"};
inline constexpr ErrorKind kDuplicateStatement{ErrorCode::kAlreadyExists, "42P05"};
inline constexpr ErrorKind kDuplicateSchema{ErrorCode::kAlreadyExists, "42P06"};
inline constexpr ErrorKind kDuplicateTable{ErrorCode::kAlreadyExists, "42P07"};
inline constexpr ErrorKind kOutOfMemory{ErrorCode::kResourceExhausted, "53200"};
inline constexpr ErrorKind kTooManyConnections{ErrorCode::kResourceExhausted, "53300"};
inline constexpr ErrorKind kLimitExceeded{ErrorCode::kResourceExhausted, "54000"};
inline constexpr ErrorKind kCursorCannotScroll{ErrorCode::kInvalidArgument, "55000"};
inline constexpr ErrorKind kPortalHasRun{ErrorCode::kInvalidArgument, "55000"};
inline constexpr ErrorKind kFixedSetting{ErrorCode::kInvalidArgument, "55P02"};
inline constexpr ErrorKind kShuttingDown{ErrorCode::kUnavailable, "57P01"};
inline constexpr ErrorKind kCannotConnectNow{ErrorCode::kUnavailable, "57P03"};

[[nodiscard]] inline bool Is(const Error& error, ErrorKind kind) {
  const char* state = error.kind().sql_state;
  return state != nullptr && std::string_view(state) == kind.sql_state;
}

}  // namespace orrery::sqlstate
