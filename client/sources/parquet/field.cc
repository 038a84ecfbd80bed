#include "client/sources/parquet/field.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <utility>

#include "client/sources/parquet/meaning.h"

namespace orrery::sources::parquet {
namespace {

/// Takes nodes from the front, in depth-first order. It stops at the first refusal.
class ShapeFinder {
 public:
  ShapeFinder(std::span<const SchemaNode> nodes, RootField& field) : rest_(nodes), field_(field) {}

  /// The next node, with what its repetition adds.
  Shape TakeField(Levels levels) {
    const SchemaNode& node = rest_.front();
    Expect(node.repetition >= Repetition::kRequired && node.repetition <= Repetition::kRepeated,
           "a column has an invalid type");
    Expect(simdjson::validate_utf8(node.name), "a column's name is not UTF-8");
    Shape shape{.kind = Shape::Kind::kList, .levels = levels, .first_leaf = field_.leaves.size()};
    name_bytes_ += node.name.size();
    if (node.repetition == Repetition::kRepeated) {
      shape.parts.push_back(TakeValue(OfEntries(levels)));
      shape.end_leaf = field_.leaves.size();
    } else {
      levels.definition += node.repetition == Repetition::kOptional ? 1 : 0;
      shape = TakeValue(levels);
    }
    name_bytes_ -= node.name.size();
    shape.name = node.name;
    return shape;
  }

 private:
  static Levels OfEntries(Levels list) {
    ++list.definition;
    ++list.repetition;
    return list;
  }

  [[nodiscard]] bool is_refused() const { return !field_.column.refusal.empty(); }

  const SchemaNode& TakeNode() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  /// The next node, whatever its repetition.
  Shape TakeValue(Levels levels) {
    const SchemaNode& node = TakeNode();
    Shape shape{.levels = levels, .first_leaf = field_.leaves.size()};
    if (node.is_leaf()) {
      AddLeaf(node, levels);
    } else if (node.child_count == 0) {
      field_.column.refusal = "has a struct without fields";
    } else if (node.annotation.meaning == Meaning::kVariant) {
      field_.column.refusal = "has a variant";
    } else if (depth_ >= kMaxNesting) {
      field_.column.refusal = fmt::format("is nested more than {} groups deep", kMaxNesting);
    } else {
      ++depth_;
      TakeParts(node, shape);
      --depth_;
    }
    shape.end_leaf = field_.leaves.size();
    return shape;
  }

  void TakeParts(const SchemaNode& group, Shape& shape) {
    const Meaning meaning = group.annotation.meaning;
    const SchemaNode& entry = rest_.front();
    const bool is_map = meaning == Meaning::kMap && entry.child_count == 2;
    if (group.child_count > 1 || entry.repetition != Repetition::kRepeated ||
        (meaning != Meaning::kList && meaning != Meaning::kMap)) {
      shape.kind = Shape::Kind::kStruct;
      TakeFields(group.child_count, shape.levels, shape);
      return;
    }
    // A map without values is a list of its keys.
    shape.kind = is_map ? Shape::Kind::kMap : Shape::Kind::kList;
    if (is_map || WrapsElement(group)) {
      ++depth_;
      TakeFields(TakeNode().child_count, OfEntries(shape.levels), shape);
      --depth_;
    } else {
      shape.parts.push_back(TakeValue(OfEntries(shape.levels)));
    }
  }

  /// In older layouts, the next node is itself the element of `list`.
  [[nodiscard]] bool WrapsElement(const SchemaNode& list) const {
    const SchemaNode& entry = rest_.front();
    return entry.child_count == 1 && rest_[1].repetition != Repetition::kRepeated &&
           entry.name != "array" && entry.name != list.name + "_tuple";
  }

  void TakeFields(std::uint64_t count, Levels levels, Shape& shape) {
    while (shape.parts.size() < count && !is_refused()) {
      shape.parts.push_back(TakeField(levels));
    }
  }

  void AddLeaf(const SchemaNode& node, Levels levels) {
    const SourceColumn values = DescribeLeaf(node);
    if (!values.refusal.empty()) {
      field_.column.refusal =
          depth_ == 0 ? values.refusal : fmt::format("has a part that {}", values.refusal);
    } else if (field_.leaves.size() == kMaxColumns) {
      field_.column.refusal = fmt::format("has more than {} parts", kMaxColumns);
    } else {
      field_.leaves.push_back({&node, levels, *values.type, name_bytes_});
    }
  }

  std::span<const SchemaNode> rest_;
  RootField& field_;
  int depth_ = 0;
  std::size_t name_bytes_ = 0;
};

}  // namespace

RootField DescribeField(std::span<const SchemaNode> nodes) {
  RootField field{.column = {.name = nodes.front().name}};
  field.shape = ShapeFinder(nodes, field).TakeField({});
  if (!field.column.refusal.empty()) {
    return field;
  }
  const bool is_array = field.shape.kind == Shape::Kind::kList &&
                        field.shape.parts.front().kind == Shape::Kind::kScalar;
  const Type first = field.leaves.front().type;
  field.column.type = field.is_flat() ? first : (is_array ? Type::ArrayOf(first) : kJsonbType);
  return field;
}

}  // namespace orrery::sources::parquet
