#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/parse/copy_options.h"
#include "engine/parse/parser.h"
#include "proto/types/qualified_name.h"
#include "proto/types/type.h"

// Names of cursors and prepared statements are folded as PostgreSQL folds them, since its protocol
// shares them.

namespace orrery {

struct CopyIn {
  /// The schema may be empty.
  QualifiedName table;
  /// Empty means all.
  std::vector<std::string> columns;
  CopyOptions options;
};

struct CopyOut {
  ParsedStatement rows;
  CopyOptions options;
};

struct DeclareCursor {
  enum class Scroll { kUnsaid, kYes, kNo };

  std::string name;
  ParsedStatement query;
  bool is_binary = false;
  Scroll scroll = Scroll::kUnsaid;
  bool outlives_transaction = false;
};

/// FETCH or MOVE.
struct FetchRows {
  enum class Way { kForward, kAbsolute, kRelative };
  static constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();

  std::string cursor;
  Way way = Way::kForward;
  /// Negative goes backward, or counts from the end.
  std::int64_t count = 1;
  bool only_moves = false;
};

struct CloseCursor {
  /// Nothing means all.
  std::optional<std::string> name;
};

struct PrepareNamed {
  std::string name;
  ParsedStatement statement;
  /// A query with a column for each declared parameter type, if there is any.
  std::optional<ParsedStatement> types;
};

struct ExecuteNamed {
  std::string name;
  /// A query with a column for each.
  ParsedStatement arguments;
  std::size_t argument_count = 0;

  /// `arguments`, cast. Requires: a type for each.
  [[nodiscard]] ParsedStatement ArgumentsAs(std::span<const Type> types) const;
};

struct Deallocate {
  /// Nothing means all.
  std::optional<std::string> name;
};

/// A statement about what a PostgreSQL connection holds or carries. Its protocol runs it.
struct ConnectionCommand {
  /// Its first word.
  std::string verb;
  std::variant<CopyIn, CopyOut, DeclareCursor, FetchRows, CloseCursor, PrepareNamed, ExecuteNamed,
               Deallocate>
      body;

  /// For the other protocols. Throws: kUnsupported, saying what to use instead.
  [[noreturn]] void RefuseElsewhere() const;
};

}  // namespace orrery
