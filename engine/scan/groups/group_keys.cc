#include "engine/scan/groups/group_keys.h"

#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "engine/scan/groups/folded_key.h"
#include "engine/scan/groups/term_axis.h"
#include "engine/scan/kernels.h"

namespace orrery::scan {
namespace {

/// Synonyms have different codes, and a term that stood for them all would lose their spelling.
bool HasSynonyms(const ExpressionList& expressions) {
  return std::ranges::any_of(expressions,
                             [](const ExpressionPtr& key) { return key->type.has_synonyms(); });
}

/// Divides each number by `stride`, and leaves the remainder in its place.
void TakeDigits(std::span<std::uint64_t> numbers, std::uint64_t stride, std::uint32_t* digits) {
  if (stride == 1) {
    for (std::uint64_t& number : numbers) {
      *digits++ = std::exchange(number, 0);
    }
    return;
  }
  for (std::uint64_t& number : numbers) {
    *digits++ = number / stride;
    number %= stride;
  }
}

std::optional<GroupKeys> IfWhole(GroupKeys keys) {
  return keys.left_out().empty() ? std::optional(std::move(keys)) : std::nullopt;
}

}  // namespace

class GroupKeysBuilder {
 public:
  GroupKeysBuilder(const Extent& extent, const ExpressionList& expressions)
      : extent_(extent),
        star_(extent.star()),
        expressions_(expressions),
        left_(expressions.size()) {
    keys_.expression_count_ = expressions.size();
    std::iota(left_.begin(), left_.end(), 0);
  }

  /// A row's number stands for all that the row decides, with nothing to fold.
  void TakeRowKeys() {
    for (std::size_t table = extent_.root(); table < star_.table_count(); ++table) {
      const auto is_other = [&](std::size_t place) {
        return !star_.Decides(table, *expressions_[place]);
      };
      Places decided = left_;
      std::erase_if(decided, is_other);
      if ((table == extent_.root() || star_.table(table).required) &&
          star_.rows(table).limit() < std::numeric_limits<std::uint32_t>::max() &&
          HoldsPrimaryKey(star_, table, Expressions(decided))) {
        Add(MakeRowKey(star_, table, Expressions(decided)), decided);
      }
    }
  }

  /// False if an expression of one of the root's own columns has no digits.
  bool TakeRootColumns() {
    const auto is_other = [&](std::size_t place) {
      return !star_.OnlyColumn(*expressions_[place], extent_.root());
    };
    Places own = left_;
    std::erase_if(own, is_other);
    TakeBelow(extent_.root(), own);
    return std::ranges::all_of(left_, is_other);
  }

  void TakeCodedKeys() {
    TakeBelow(extent_.root(), Places(left_));
    Places constants = left_;
    std::erase_if(constants, [&](std::size_t place) {
      return expressions_[place]->kind != ExpressionKind::kConstant;
    });
    if (!constants.empty()) {
      Add(MakeValueKey(extent_, Expressions(constants)), constants);
    }
  }

  void TakeTermKeys() {
    for (const std::size_t place : Places(left_)) {
      if (const std::optional<TermAxis> terms = MakeTermAxis(extent_, expressions_[place])) {
        TryFold([&] {
          Add(FoldColumnKey(terms->axis, {terms->expression}, star_.context().memory), {place});
        });
      }
    }
  }

  [[nodiscard]] bool has_empty_key() const {
    return std::ranges::any_of(keys_.parts_,
                               [](const auto& part) { return part.key->radix() == 0; });
  }

  void TakeValueKey() {
    if (!left_.empty()) {
      Add(MakeValueKey(extent_, Expressions(left_)), left_);
    }
  }

  /// No key will stand for these expressions.
  void LeaveOutIf(bool (*test)(const ExpressionPtr&)) {
    const auto fits = [&](std::size_t place) { return test(expressions_[place]); };
    std::ranges::copy_if(left_, std::back_inserter(keys_.left_out_), fits);
    std::erase_if(left_, fits);
  }

  /// Leaves out what has not been taken, and what does not fit in 63 bits.
  [[nodiscard]] GroupKeys FinishSome() {
    std::ranges::copy(left_, std::back_inserter(keys_.left_out_));
    // The first key weighs most, so that groups tend to come out in its order.
    for (auto part = keys_.parts_.rbegin(); part != keys_.parts_.rend(); ++part) {
      const UInt128 radix = UInt128{keys_.radix_} * std::max<std::uint64_t>(part->key->radix(), 1);
      if (radix >> 63 != 0) {
        std::ranges::copy(part->places, std::back_inserter(keys_.left_out_));
      } else {
        part->stride = std::exchange(keys_.radix_, static_cast<std::uint64_t>(radix));
      }
    }
    std::erase_if(keys_.parts_, [](const GroupKeys::Part& part) { return part.stride == 0; });
    std::ranges::sort(keys_.left_out_);
    return std::move(keys_);
  }

  [[nodiscard]] std::optional<GroupKeys> Finish() { return IfWhole(FinishSome()); }

 private:
  using Places = std::vector<std::size_t>;

  [[nodiscard]] ExpressionList Expressions(const Places& places) const {
    ExpressionList expressions;
    for (const std::size_t place : places) {
      expressions.push_back(expressions_[place]);
    }
    return expressions;
  }

  void Add(GroupKeyPtr key, const Places& places) {
    const Places& taken = keys_.parts_.emplace_back(GroupKeys::Part{std::move(key), places}).places;
    std::erase_if(left_, [&](std::size_t place) { return std::ranges::count(taken, place) > 0; });
  }

  /// Takes what it can of `places`, by the columns of `table` and by the tables joined to it.
  void TakeBelow(std::size_t table, const Places& places) {
    std::map<std::size_t, Places> by_column;
    std::map<std::size_t, Places> by_branch;
    for (const std::size_t place : places) {
      if (const auto column = star_.OnlyColumn(*expressions_[place], table)) {
        by_column[column->column].push_back(place);
      } else if (const auto branch = star_.Branch(table, *expressions_[place])) {
        by_branch[*branch].push_back(place);
      }
    }
    for (const auto& [column, members] : by_column) {
      TakeColumn({table, column}, members);
    }
    for (const auto& [branch, members] : by_branch) {
      TakeBranch(branch, members);
    }
  }

  /// Where few rows lead to a large table, following each of them beats folding it.
  void TakeBranch(std::size_t table, Places places) {
    const Axis axis = Axis::OfTable(extent_, table);
    if (!axis.IsWorthFolding(extent_, RowCost::kOneRead)) {
      TakeBelow(table, places);
      std::erase_if(places,
                    [&](std::size_t place) { return std::ranges::count(left_, place) == 0; });
    }
    if (!places.empty() && axis.IsWorthFolding(extent_)) {
      TryFold([&] { Add(FoldTableKey(axis, extent_, Expressions(places)), places); });
    }
  }

  void TakeColumn(ColumnPlace column, const Places& places) {
    const ExpressionList expressions = Expressions(places);
    const std::optional<Axis> axis = column.table == extent_.root()
                                         ? Axis::OfColumn(extent_, column.column, expressions)
                                         : Axis::OfCodes(extent_, column);
    if (!axis || !std::ranges::all_of(extent_.pieces(),
                                      [&](const Piece& piece) { return axis->Covers(piece); })) {
      return;
    }
    if (std::ranges::any_of(expressions, [](const ExpressionPtr& expression) {
          return expression->kind == ExpressionKind::kColumn;
        })) {
      Add(MakePositionKey(*axis, expressions), places);
    } else if (axis->IsWorthFolding(extent_)) {
      TryFold([&] { Add(FoldColumnKey(*axis, expressions, star_.context().memory), places); });
    }
  }

  const Extent& extent_;
  const Star& star_;
  const ExpressionList& expressions_;
  Places left_;
  GroupKeys keys_;
};

std::optional<GroupKeys> GroupKeys::Of(const Extent& extent, const ExpressionList& expressions) {
  return IfWhole(OfSome(extent, expressions));
}

GroupKeys GroupKeys::OfSome(const Extent& extent, const ExpressionList& expressions) {
  GroupKeysBuilder builder(extent, expressions);
  builder.LeaveOutIf(
      [](const ExpressionPtr& key) { return HasSynonyms({key}) || IsVolatile(*key); });
  builder.TakeRowKeys();
  builder.TakeCodedKeys();
  builder.TakeTermKeys();
  return builder.FinishSome();
}

std::optional<GroupKeys> GroupKeys::OfTerms(const Extent& extent, const ExpressionList& terms) {
  if (HasSynonyms(terms)) {
    return std::nullopt;
  }
  GroupKeysBuilder builder(extent, terms);
  // Folding a joined table is dear, and would be in vain.
  if (!builder.TakeRootColumns()) {
    return std::nullopt;
  }
  builder.TakeCodedKeys();
  return builder.has_empty_key() ? std::nullopt : builder.Finish();
}

GroupKeys GroupKeys::OfJoined(const Extent& extent, const ExpressionList& expressions) {
  GroupKeysBuilder coded(extent, expressions);
  if (!HasSynonyms(expressions)) {
    coded.TakeCodedKeys();
  }
  coded.TakeValueKey();
  if (std::optional<GroupKeys> keys = coded.Finish()) {
    return std::move(*keys);
  }
  GroupKeysBuilder plain(extent, expressions);
  plain.TakeValueKey();
  return *plain.Finish();
}

template <typename Key>
std::optional<Key> GroupKeys::Compute(Frame& frame, Key* keys) const {
  Key shared = 0;
  absl::InlinedVector<const Part*, 8> varying;
  for (const Part& part : parts_) {
    if (const std::optional<std::uint32_t> digit = part.key->OnlyDigit(frame.piece())) {
      shared += *digit * part.stride;
    } else {
      varying.push_back(&part);
    }
  }
  if (varying.empty()) {
    return shared;
  }
  const Scratch<std::uint32_t> room;
  for (const Part* part : varying) {
    const Rows digits = part->key->Digits(frame, room);
    const auto stride = static_cast<Key>(part->stride);
    if (part == varying[0]) {
      SetDigits(digits.data(), digits.size(), stride, shared, keys);
    } else {
      AddDigits(digits.data(), digits.size(), stride, keys);
    }
  }
  return std::nullopt;
}

template std::optional<std::uint32_t> GroupKeys::Compute(Frame&, std::uint32_t*) const;
template std::optional<std::uint64_t> GroupKeys::Compute(Frame&, std::uint64_t*) const;

std::vector<Column> GroupKeys::Label(std::span<const std::uint64_t> keys,
                                     std::span<const std::optional<Type>> unread) const {
  std::vector<Column> columns(expression_count_);
  const Scratch<std::uint32_t> digits;
  const Scratch<std::uint64_t> rests;
  std::ranges::copy(keys, rests.data());
  for (const Part& part : parts_) {
    TakeDigits(rests.first(keys.size()), part.stride, digits.data());
    if (!unread.empty() && std::ranges::all_of(part.places, [&](std::size_t place) {
          return unread[place].has_value();
        })) {
      for (const std::size_t place : part.places) {
        columns[place] = Column::Repeat(Value::Null(*unread[place]), keys.size());
      }
      continue;
    }
    std::vector<Column> labels = part.key->Label(digits.first(keys.size()));
    for (std::size_t index = 0; index < labels.size(); ++index) {
      columns[part.places[index]] = std::move(labels[index]);
    }
  }
  return columns;
}

bool HoldsPrimaryKey(const Star& star, std::size_t table, const ExpressionList& expressions) {
  const TableDefinition& definition = star.rows(table).table().definition();
  const auto is_held = [&](std::size_t column) {
    return std::ranges::any_of(expressions, [&](const ExpressionPtr& expression) {
      return expression->kind == ExpressionKind::kColumn &&
             star.place(expression->column) == ColumnPlace{table, column};
    });
  };
  return !definition.primary_key.empty() && definition.kind != TableKind::kVersioned &&
         std::ranges::all_of(definition.primary_key, is_held);
}

}  // namespace orrery::scan
