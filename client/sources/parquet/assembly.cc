#include "client/sources/parquet/assembly.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/json_scanner.h"
#include "proto/types/value_text.h"

namespace orrery::sources::parquet {
namespace {

constexpr const char* kOutOfStep = "the parts of a nested value do not match";

Column LeafAs(const Leaf& leaf, const Column& stored, Type wanted, const ValueOptions& options,
              const RefuseValue& refuse) {
  const Column values = Interpret(stored, *leaf.node, TypeToRead(*leaf.node, leaf.type, wanted),
                                  options.round, refuse);
  // Hive and Impala keep their wall clocks in INT96 too.
  return leaf.node->storage == Storage::kInt96 && !options.is_zone_named && wanted.is_time()
             ? values.WithType(kTimestampType)
             : values;
}

/// As `to_jsonb` has it, in UTC.
void AppendJsonScalar(const Column& values, std::size_t row, std::string& json) {
  const Type type = values.type();
  if (type == kTextType) {
    return AppendJsonString(values.values<std::string_view>()[row], json);
  }
  if (type == kJsonType || type == kBooleanType || type.is_exact_number() ||
      (type.is_float() && std::isfinite(values.values<double>()[row]))) {
    return AppendValueText(values, row, absl::UTCTimeZone(), json);
  }
  std::string text;
  AppendValueText(values, row, absl::UTCTimeZone(), text);
  if (type.is_timestamp() && IsFiniteTime(values.values<std::int64_t>()[row])) {
    text[text.find(' ')] = 'T';
    if (const std::size_t offset = text.find("+00"); offset != text.npos) {
      text.insert(offset + 1, "00:");
    }
  }
  AppendJsonString(text, json);
}

/// Goes through all leaves in step, a row at a time.
class Assembler {
 public:
  Assembler(const Shape& root, std::span<const LeafValues> leaves, const RefuseValue& refuse)
      : root_(root), leaves_(leaves), refuse_(refuse), next_(leaves.size()) {}

  Column AsArrays() {
    const Column& elements = leaves_.front().values;
    return Rows(Type::ArrayOf(elements.type()),
                [&] { ForEachEntry(root_, [&] { AppendIfItFits(elements, Advance(0)); }); });
  }

  Column AsJson() {
    return Rows(kJsonType, [&] { AppendJson(root_); });
  }

 private:
  template <typename Append>
  Column Rows(Type type, Append append) {
    Column rows(type);
    while (next_.front() < leaves_.front().levels.size()) {
      value_.clear();
      fault_.clear();
      const bool is_null = SkipIfBelow(root_, root_.levels.definition);
      if (!is_null) {
        append();
      }
      for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
        Expect(NextRepetition(leaf) == 0, kOutOfStep);
      }
      DropIfTooLong();
      if (!fault_.empty()) {
        refuse_(rows.size(), fault_);
      }
      is_null || !fault_.empty() ? rows.AppendNull() : rows.Append<std::string_view>(value_);
    }
    return rows;
  }

  void AppendIfItFits(const Column& elements, std::size_t element) {
    try {
      if (fault_.empty()) {
        AppendElement(elements, element, value_);
      }
    } catch (const Error& error) {
      fault_ = error.what();
      value_.clear();
    }
  }

  void DropIfTooLong() {
    if (value_.size() > kMaxRowBytes) {
      fault_ = fmt::format("The value is longer than the limit of {} MiB.", kMaxRowBytes >> 20);
      value_.clear();
    }
  }

  /// 0 after the last value.
  [[nodiscard]] int NextRepetition(std::size_t leaf) const {
    const std::vector<Levels>& levels = leaves_[leaf].levels;
    return next_[leaf] < levels.size() ? levels[next_[leaf]].repetition : 0;
  }

  [[nodiscard]] int NextDefinition(std::size_t leaf) const {
    Expect(next_[leaf] < leaves_[leaf].levels.size(), kOutOfStep);
    return leaves_[leaf].levels[next_[leaf]].definition;
  }

  /// Returns the position that it leaves.
  std::size_t Advance(std::size_t leaf) {
    Expect(next_[leaf] < leaves_[leaf].levels.size(), kOutOfStep);
    return next_[leaf]++;
  }

  /// What is NULL or empty has one placeholder in each of its leaves.
  bool SkipIfBelow(const Shape& shape, int definition) {
    if (NextDefinition(shape.first_leaf) >= definition) {
      return false;
    }
    for (std::size_t leaf = shape.first_leaf; leaf < shape.end_leaf; ++leaf) {
      Expect(NextDefinition(leaf) < definition, kOutOfStep);
      ++next_[leaf];
    }
    return true;
  }

  template <typename Visit>
  void ForEachEntry(const Shape& shape, Visit visit) {
    for (bool more = !SkipIfBelow(shape, shape.levels.definition + 1); more;
         more = NextRepetition(shape.first_leaf) > shape.levels.repetition) {
      visit();
    }
  }

  void Close(char bracket) {
    if (value_.ends_with(',')) {
      value_.pop_back();
    }
    value_ += bracket;
  }

  void AppendItem(const Shape& shape) {
    AppendJson(shape);
    value_ += ',';
    DropIfTooLong();
  }

  /// A key that is no string stands as its JSON text.
  void AppendKey(const Shape& shape) {
    std::string outer = std::exchange(value_, {});
    AppendJson(shape);
    const std::string key = std::exchange(value_, std::move(outer));
    if (key == "null") {
      fault_ = "A map has a key that is NULL.";
    }
    if (key.starts_with('"')) {
      value_ += key;
    } else {
      AppendJsonString(key, value_);
    }
    value_ += ':';
  }

  void AppendJson(const Shape& shape) {
    if (SkipIfBelow(shape, shape.levels.definition)) {
      value_ += "null";
      return;
    }
    switch (shape.kind) {
      case Shape::Kind::kScalar: {
        const Column& values = leaves_[shape.first_leaf].values;
        if (const std::size_t position = Advance(shape.first_leaf); values.IsNull(position)) {
          value_ += "null";
        } else {
          AppendJsonScalar(values, position, value_);
        }
        return;
      }
      case Shape::Kind::kList:
        value_ += '[';
        ForEachEntry(shape, [&] { AppendItem(shape.parts.front()); });
        return Close(']');
      case Shape::Kind::kMap:
        value_ += '{';
        ForEachEntry(shape, [&] {
          AppendKey(shape.parts.front());
          AppendItem(shape.parts.back());
        });
        return Close('}');
      case Shape::Kind::kStruct:
        value_ += '{';
        for (const Shape& member : shape.parts) {
          AppendJsonString(member.name, value_);
          value_ += ':';
          AppendItem(member);
        }
        return Close('}');
    }
  }

  const Shape& root_;
  std::span<const LeafValues> leaves_;
  const RefuseValue& refuse_;
  std::vector<std::size_t> next_;
  std::string value_;
  std::string fault_;
};

}  // namespace

Column Assemble(const RootField& field, std::span<LeafValues> leaves, Type wanted,
                const ValueOptions& options, const RefuseValue& refuse) {
  if (field.is_flat()) {
    return LeafAs(field.leaves.front(), leaves.front().values, wanted, options, refuse);
  }
  const bool as_arrays = wanted.is_array() && field.column.type->is_array();
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Leaf& leaf = field.leaves[i];
    // Refusals come in order.
    std::size_t counted = 1;
    std::size_t row = 0;
    const auto refuse_row = [&](std::size_t position, std::string reason) {
      for (; counted <= position; ++counted) {
        row += leaves[i].levels[counted].repetition == 0 ? 1 : 0;
      }
      refuse(row, std::move(reason));
    };
    ValueOptions own = options;
    // JSON shows an instant with its zone.
    own.is_zone_named = options.is_zone_named || !as_arrays;
    leaves[i].values =
        LeafAs(leaf, leaves[i].values, as_arrays ? wanted.element() : leaf.type, own, refuse_row);
  }
  Assembler assembler(field.shape, leaves, refuse);
  return as_arrays ? assembler.AsArrays() : assembler.AsJson();
}

}  // namespace orrery::sources::parquet
