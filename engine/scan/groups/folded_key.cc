#include "engine/scan/groups/folded_key.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <optional>

#include "engine/scan/groups/group_keys.h"
#include "engine/scan/groups/key_numbers.h"
#include "runtime/key_table.h"
#include "runtime/mutex.h"

namespace orrery::scan {
namespace {

/// Looking at more positions for each block would cost more than a constant digit saves.
constexpr std::size_t kMaxPositionsToCompare = 64;
/// How many cells of an array may be zeroed for each row, before hashing is quicker.
constexpr std::uint64_t kCellsPerRow = 16;

class FoldedKey final : public GroupKey {
 public:
  /// `examples` has a position for each digit.
  FoldedKey(const Axis& axis, const ExpressionList& expressions, PositionTable digits,
            BudgetedArray<std::uint32_t> examples)
      : axis_(axis),
        labeller_(expressions),
        digits_(std::move(digits)),
        examples_(std::move(examples)) {}

  [[nodiscard]] std::uint64_t radix() const override { return examples_.size(); }

  [[nodiscard]] std::optional<std::uint32_t> OnlyDigit(const Piece& piece) const override {
    if (radix() == 1) {
      return 0;
    }
    const std::optional<Reach> reach = axis_.ReachOf(piece);
    if (!reach || reach->count() >= kMaxPositionsToCompare) {
      return std::nullopt;
    }
    std::array<std::uint32_t, kMaxPositionsToCompare> cells{};
    std::iota(cells.begin(), cells.begin() + reach->count(), reach->first);
    const std::span used = std::span(cells).first(reach->count() + (reach->zero ? 1 : 0));
    digits_.Get(used, used.data());
    return std::ranges::count(used, cells[0]) == std::ssize(used) ? std::optional(cells[0])
                                                                  : std::nullopt;
  }

  [[nodiscard]] Rows Digits(Frame& frame, const Scratch<std::uint32_t>& room) const override {
    axis_.LookUp(frame, digits_, room.data());
    return room.first(frame.size());
  }

  [[nodiscard]] std::vector<Column> Label(Rows digits) const override {
    const Scratch<std::uint32_t> positions;
    if (digits.size() > 2 * radix()) {
      std::vector<Column> columns =
          labeller_.Evaluate(axis_.Read(labeller_.layout(), examples_.span()));
      for (Column& column : columns) {
        column = column.Take(digits);
      }
      return columns;
    }
    std::ranges::transform(digits, positions.data(),
                           [&](std::uint32_t digit) { return examples_[digit]; });
    return labeller_.Evaluate(axis_.Read(labeller_.layout(), positions.first(digits.size())));
  }

 private:
  Axis axis_;
  Labeller labeller_;
  PositionTable digits_;
  BudgetedArray<std::uint32_t> examples_;
};

/// Takes the first position that has each new digit as its example. Digits rise by one.
void NoteExamples(Rows positions, const std::uint32_t* digits,
                  BudgetedArray<std::uint32_t>& examples) {
  for (std::size_t row = 0; row < positions.size(); ++row) {
    if (digits[row] == examples.size()) {
      examples.Append(positions[row]);
    }
  }
}

/// The rows that differ from the one before. Requires: 64-bit columns, and some rows.
RowList FirstOfRuns(const Batch& batch) {
  const Scratch<std::uint8_t> room;
  const std::span changes = room.first(batch.row_count);
  std::ranges::fill(changes, 0);
  changes[0] = 1;
  const auto note_changes = [changes](const auto values) {
    for (std::size_t row = 1; row < values.size(); ++row) {
      changes[row] |= values[row] != values[row - 1] ? 1 : 0;
    }
  };
  for (const Column& column : batch.columns) {
    note_changes(column.values<std::int64_t>());
    note_changes(column.nulls());
  }
  RowMask mask(changes.size());
  KeepFlagged(changes.data(), changes.size(), mask.words());
  const Scratch<std::uint32_t> rows;
  Compact(nullptr, changes.size(), mask.words(), rows.data());
  return {rows.data(), rows.data() + mask.Count()};
}

/// Gives dense digits to the keys that rows really have, which after a filter may be few.
class Renumbering {
 public:
  Renumbering(const GroupKeys& keys, const Extent& extent)
      : keys_(keys),
        uses_array_(static_cast<double>(keys.radix()) <=
                        4096 + kCellsPerRow * extent.estimated_rows() &&
                    keys.radix() <= kMaxArrayRadix),
        digits_plus_one_(extent.star().context().memory, kGroupingPurpose,
                         uses_array_ ? keys.radix() : 0),
        numbers_(extent.star().context().memory),
        examples_(extent.star().context().memory, kGroupingPurpose) {}

  void Number(Frame& frame, std::uint32_t* digits) {
    if (uses_array_) {
      NumberByArray(frame, digits);
      return;
    }
    const Scratch<std::uint64_t> keys;
    keys_.ComputeEach(frame, keys.data());
    const MutexLock lock(mutex_);
    numbers_.Insert(keys.first(frame.size()), digits);
    NoteExamples(frame.RowsOf(frame.root()), digits, examples_);
  }

  BudgetedArray<std::uint32_t> TakeExamples() { return std::move(examples_); }

 private:
  void NumberByArray(Frame& frame, std::uint32_t* digits) {
    const Scratch<std::uint32_t> room;
    std::uint32_t* keys = room.data();
    keys_.ComputeEach(frame, keys);
    const Rows positions = frame.RowsOf(frame.root());
    std::uint32_t* known = digits_plus_one_.data();
    std::optional<MutexLock> lock;
    for (std::size_t row = 0; row < positions.size(); ++row) {
      std::uint32_t number = __atomic_load_n(&known[keys[row]], __ATOMIC_RELAXED);
      if (number == 0) [[unlikely]] {
        if (!lock) {
          lock.emplace(mutex_);
        }
        if (known[keys[row]] == 0) {
          examples_.Append(positions[row]);
          __atomic_store_n(&known[keys[row]], examples_.size(), __ATOMIC_RELAXED);
        }
        number = known[keys[row]];
      }
      digits[row] = number - 1;
    }
  }

  const GroupKeys& keys_;
  const bool uses_array_;
  Mutex mutex_;
  BudgetedArray<std::uint32_t> digits_plus_one_;
  KeyNumbers numbers_;
  BudgetedArray<std::uint32_t> examples_;
};

/// Whether each row of the extent has a code of its own in the column, and only row 0 is NULL.
bool TellsRowsApart(const Extent& extent, ColumnPlace column, std::size_t code_count) {
  BudgetedArray<std::uint8_t> is_used(extent.star().context().memory, kGroupingPurpose, code_count);
  std::atomic<std::ptrdiff_t> row_count = 0;
  extent.VisitAll([&](Frame& frame, RowMask& mask) {
    frame.Keep(mask, mask.Count());
    if (frame.size() == 0) {
      return;
    }
    const Scratch<Code> room;
    const std::span<Code> codes = room.first(frame.size());
    frame.ReadCodes(column, codes);
    std::uint8_t* flags = is_used.data();
    for (const Code code : codes) {
      __atomic_store_n(&flags[code], 1, __ATOMIC_RELAXED);
    }
    row_count += std::ssize(codes) - (frame.RowsOf(frame.root())[0] == 0 ? 1 : 0);
  });
  return std::ranges::count(is_used.span().subspan(1), 1) == row_count;
}

/// One of the expressions that is as good as a key of the table, and so decides the others.
ExpressionPtr UniqueColumn(const Extent& joined, const ExpressionList& expressions) {
  const Star& star = joined.star();
  const std::uint64_t limit = star.rows(joined.root()).limit();
  for (const ExpressionPtr& expression : expressions) {
    if (expression->kind != ExpressionKind::kColumn || expression->type.has_synonyms() ||
        star.place(expression->column).table != joined.root()) {
      continue;
    }
    const ColumnPlace place = star.place(expression->column);
    const std::optional<Axis> codes = Axis::OfCodes(joined, place);
    if (codes && codes->size() >= limit - limit / 16 && codes->size() <= limit * kCellsPerRow &&
        TellsRowsApart(joined, place, codes->size())) {
      return expression;
    }
  }
  return nullptr;
}

}  // namespace

GroupKeyPtr FoldColumnKey(const Axis& axis, const ExpressionList& expressions,
                          MemoryBudget& memory) {
  const Labeller labeller(expressions);
  KeyTable values(labeller.types(), memory, kGroupingPurpose);
  // Neighbours in a range mostly agree, as in a comparison or a month. Those are looked up once.
  const bool is_in_runs = std::ranges::all_of(
      labeller.types(), [](Type type) { return type.physical() == Physical::kInt64; });
  const bool is_one_test = labeller.types() == std::vector{kBooleanType};
  PositionTable table(axis.size(), is_one_test ? 3 : axis.size(), memory, kGroupingPurpose);
  BudgetedArray<std::uint32_t> examples(memory, kGroupingPurpose);
  Mutex mutex;
  axis.ForEachPart([&](Rows positions) {
    const Batch batch{positions.size(), labeller.Evaluate(axis.Read(labeller.layout(), positions))};
    RowList firsts = is_in_runs ? FirstOfRuns(batch) : RowRange(0, positions.size());
    const PackedKeys packed = values.Pack(is_in_runs ? batch.Take(firsts) : batch);
    RowList ends(firsts.begin() + 1, firsts.end());
    ends.push_back(positions.size());
    std::ranges::transform(firsts, firsts.begin(),
                           [&](std::uint32_t row) { return positions[row]; });
    RowList digits;
    {
      const MutexLock lock(mutex);
      digits = values.Insert(packed);
      NoteExamples(firsts, digits.data(), examples);
    }
    const Scratch<std::uint32_t> each;
    ExpandRuns(digits.data(), ends.data(), ends.size(), 0, each.data());
    table.Set(positions, each.data());
  });
  return std::make_unique<FoldedKey>(axis, expressions, std::move(table), std::move(examples));
}

GroupKeyPtr FoldTableKey(const Axis& axis, const Extent& extent,
                         const ExpressionList& expressions) {
  const Extent joined = axis.JoinedExtent(extent);
  const bool has_most_rows = joined.estimated_rows() * 2 >= static_cast<double>(axis.size());
  const ExpressionPtr unique =
      has_most_rows || expressions.size() > 1 ? UniqueColumn(joined, expressions) : nullptr;
  if (unique && has_most_rows) {
    return MakeRowKey(extent.star(), joined.root(), expressions);
  }
  const GroupKeys keys = GroupKeys::OfJoined(joined, unique ? ExpressionList{unique} : expressions);
  PositionTable table(axis.size(), std::min(keys.radix(), joined.row_count()),
                      extent.star().context().memory, kGroupingPurpose);
  Renumbering renumbering(keys, joined);
  joined.VisitAll([&](Frame& frame, RowMask& mask) {
    frame.Keep(mask, mask.Count());
    if (frame.size() > 0) {
      const Scratch<std::uint32_t> digits;
      renumbering.Number(frame, digits.data());
      table.Set(frame.RowsOf(frame.root()), digits.data());
    }
  });
  return std::make_unique<FoldedKey>(axis, expressions, std::move(table),
                                     renumbering.TakeExamples());
}

}  // namespace orrery::scan
