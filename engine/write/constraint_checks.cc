#include "engine/write/constraint_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "engine/bind/duplicate_search.h"
#include "engine/bind/privileges.h"
#include "engine/execution/batch_store.h"
#include "engine/expression/batch_parts.h"
#include "engine/expression/evaluator.h"
#include "engine/plan/planner.h"
#include "engine/write/hidden_keys.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/value_text.h"
#include "runtime/task_scope.h"

namespace orrery {
namespace {

/// Once this share of a table is new, grouping all its rows is cheaper than joining the new ones.
constexpr std::uint64_t kMostSuspectsDivisor = 3;
/// The share of the budget for the keys that one scan looks for.
constexpr std::size_t kSuspectMemoryDivisor = 32;
constexpr std::size_t kLongestShownValue = 200;

class ConstraintChecker {
 public:
  ConstraintChecker(const UncheckedRows& rows, const TableConstraint& constraint,
                    const BindContext& context, const TaskContext& task)
      : rows_(rows),
        table_(rows.table().definition()),
        constraint_(constraint),
        context_(context),
        task_(task),
        bound_(binder::BindConstraint(table_, constraint, context)),
        columns_(PositionsOf(constraint.Columns())) {
    for (const std::size_t column : columns_) {
      layout_.push_back(ColumnId{static_cast<std::uint32_t>(column)});
    }
  }

  void CheckCondition() const {
    const Evaluator is_broken(MakeIsTruth(bound_.condition, false), layout_);
    task_.ParallelFor(rows_.piece_count(), [&](std::size_t piece, std::size_t /*worker*/) {
      ComputeInParts(
          rows_.Read(piece, columns_),
          [&](const Batch& part) { return Batch{part.row_count, {is_broken.Evaluate(part)}}; },
          [&](RowStretch where, const Batch& /*part*/, const Batch& verdicts) {
            const auto flags = verdicts.columns.front().values<std::int64_t>();
            if (const auto broken = std::ranges::find(flags, 1); broken != flags.end()) {
              FailOnRow(piece, where.first + (broken - flags.begin()));
            }
          });
    });
  }

  void CheckUniqueness() const {
    if (rows_.row_count() * kMostSuspectsDivisor > rows_.table().row_count()) {
      Search(std::nullopt);
      return;
    }
    const Evaluator is_covered(bound_.condition ? bound_.condition : MakeAnd({}), layout_);
    std::vector<Evaluator> key;
    key.reserve(bound_.key.size());
    for (const ExpressionPtr& part : bound_.key) {
      key.emplace_back(part, layout_);
    }
    const TaskScope scope(task_.cancellation, &task_.memory);
    RowBuffer suspects(task_.memory, "Checking a unique key");
    for (std::size_t piece = 0; piece < rows_.piece_count(); ++piece) {
      task_.cancellation.Check();
      ComputeInParts(
          rows_.Read(piece, columns_),
          [&](const Batch& part) { return KeysOf(part.Take(is_covered.Select(part)), key); },
          [&](RowStretch /*where*/, const Batch& /*part*/, const Batch& keys) {
            suspects.Append(keys);
          });
      if (piece + 1 == rows_.piece_count() ||
          suspects.bytes() > task_.memory.limit_bytes() / kSuspectMemoryDivisor) {
        if (suspects.rows().row_count > 0) {
          Search(suspects.rows());
        }
        suspects.Clear();
      }
    }
  }

  [[nodiscard]] bool MayQuoteRows() const {
    return binder::MayQuote(context_.rights, table_, columns_) &&
           (constraint_.is_unique() ||
            binder::MayQuote(context_.rights, table_, table_.primary_key));
  }

 private:
  [[nodiscard]] std::vector<std::size_t> PositionsOf(const std::vector<std::string>& names) const {
    std::vector<std::size_t> positions(names.size());
    std::ranges::transform(names, positions.begin(),
                           [&](const std::string& name) { return *table_.FindColumn(name); });
    return positions;
  }

  /// Leaves out those that cannot be duplicates, because of a NULL.
  [[nodiscard]] Batch KeysOf(const Batch& values, const std::vector<Evaluator>& key) const {
    Batch keys{values.row_count};
    for (std::size_t part = 0; part < key.size(); ++part) {
      keys.columns.push_back(values.row_count > 0 ? key[part].Evaluate(values)
                                                  : Column(bound_.key[part]->type));
    }
    std::vector<std::uint32_t> kept;
    for (std::uint32_t row = 0; row < keys.row_count; ++row) {
      if (constraint_.nulls_are_equal ||
          std::ranges::none_of(keys.columns,
                               [&](const Column& part) { return part.IsNull(row); })) {
        kept.push_back(row);
      }
    }
    return keys.Take(kept);
  }

  void Search(std::optional<Batch> suspects) const {
    RunningQuery search(
        binder::SearchForDuplicate(rows_.table(), bound_, constraint_.nulls_are_equal,
                                   std::move(suspects), context_),
        task_);
    if (const std::optional<Batch> duplicate = search.Next()) {
      // These may be a hidden row's values, which can be spelled otherwise than the equal new ones.
      const std::string values = context_.rights.IsBoundByPolicies(table_)
                                     ? ""
                                     : fmt::format("=({})", ValuesText(*duplicate, 0));
      Fail(sqlstate::kUniqueViolation,
           R"(Duplicate key: ({}){} breaks the unique {} "{}" of table "{}".)",
           binder::KeyFormulasText(constraint_), values,
           constraint_.is_index() ? "index" : "constraint", constraint_.name, table_.name);
    }
  }

  /// Shows the row's key, and what the condition reads.
  [[noreturn]] void FailOnRow(std::size_t piece, std::size_t row) const {
    std::vector<std::size_t> shown = table_.primary_key;
    std::ranges::copy_if(columns_, std::back_inserter(shown), [&](std::size_t column) {
      return std::ranges::count(table_.primary_key, column) == 0;
    });
    std::vector<std::string> names(shown.size());
    std::ranges::transform(shown, names.begin(),
                           [&](std::size_t column) { return table_.columns[column].name; });
    Fail(sqlstate::kCheckViolation,
         R"(The row with ({})=({}) breaks the constraint "{}" of table "{}": {}.)",
         fmt::to_string(fmt::join(names, ", ")), ValuesText(rows_.Read(piece, shown), row),
         constraint_.name, table_.name, binder::ConstraintText(constraint_));
  }

  [[nodiscard]] std::string ValuesText(const Batch& values, std::size_t row) const {
    std::vector<std::string> texts;
    for (const Column& column : values.columns) {
      const std::string& text = texts.emplace_back(ValueText(column.ValueAt(row), context_.zone));
      if (text.size() > kLongestShownValue) {
        texts.back() = fmt::format("{:.{}}...", text, kLongestShownValue / 4);
      }
    }
    return fmt::to_string(fmt::join(texts, ", "));
  }

  const UncheckedRows& rows_;
  const TableDefinition& table_;
  const TableConstraint& constraint_;
  const BindContext& context_;
  const TaskContext& task_;
  const binder::BoundConstraint bound_;
  /// Those that the constraint reads, and their ids in `bound_`.
  const std::vector<std::size_t> columns_;
  Layout layout_;
};

}  // namespace

void CheckConstraint(const UncheckedRows& rows, const TableConstraint& constraint,
                     const BindContext& context, const TaskContext& task) {
  const ConstraintChecker checker(rows, constraint, context, task);
  rows.table().RefreshFiles();
  try {
    if (constraint.is_unique()) {
      checker.CheckUniqueness();
    } else {
      checker.CheckCondition();
    }
  } catch (const Error& error) {
    if ((error.code() == ErrorCode::kConstraint || error.code() == ErrorCode::kBadValue) &&
        !checker.MayQuoteRows()) {
      HiddenKeys::FailWithoutDetails(error, rows.table().definition().qualified_name().Label());
    }
    if (error.code() != ErrorCode::kBadValue) {
      throw;
    }
    Fail(error.kind(), R"(In constraint "{}" of table "{}": {})", constraint.name,
         rows.table().definition().name, error.what());
  }
  rows.table().CheckFiles();
}

}  // namespace orrery
