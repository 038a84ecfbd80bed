#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/parquet/metadata.h"
#include "client/sources/source.h"

namespace orrery::sources::parquet {

/// Of the groups below the schema's root. A list or a map mostly takes two.
inline constexpr int kMaxNesting = 64;

/// A place in the schema, by how many of the nodes down to it may be absent, and how many repeat.
/// Each stored value has levels of its own: how much of its path is there, and which list it goes
/// on.
struct Levels {
  std::uint8_t definition = 0;
  std::uint8_t repetition = 0;
};

/// A column of stored values.
struct Leaf {
  const SchemaNode* node = nullptr;
  Levels levels;
  Type type;
  /// Of the names above it, which JSON repeats for each value.
  std::size_t name_bytes = 0;
};

/// What some nodes of the schema stand for, whichever way the writer laid them out.
struct Shape {
  enum class Kind : std::uint8_t { kScalar, kStruct, kList, kMap };

  Kind kind = Kind::kScalar;
  /// A value that is not NULL has these. The entries of a list or map have one more of each.
  Levels levels;
  /// Its leaves lie together.
  std::size_t first_leaf = 0;
  std::size_t end_leaf = 0;
  /// As a member of a struct.
  std::string_view name;
  /// The members; the element; or the key and the value.
  std::vector<Shape> parts;
};

/// A child of the schema's root. It points into the schema.
struct RootField {
  SourceColumn column;
  /// These are incomplete if the column has a refusal.
  Shape shape;
  std::vector<Leaf> leaves;

  [[nodiscard]] bool is_flat() const { return shape.kind == Shape::Kind::kScalar; }
};

/// A list of scalars is an array, and anything else that is nested is jsonb.
/// Requires: `nodes` are one whole tree. Throws: kDataLoss.
[[nodiscard]] RootField DescribeField(std::span<const SchemaNode> nodes);

}  // namespace orrery::sources::parquet
