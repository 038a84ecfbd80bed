#include "engine/bind/type_change.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "engine/bind/bind_create_table.h"
#include "engine/bind/bind_enum.h"
#include "engine/bind/bind_expression.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/column_defaults.h"
#include "engine/expression/analysis.h"
#include "engine/expression/batch_parts.h"
#include "engine/expression/evaluator.h"
#include "engine/parse/fail_at.h"
#include "proto/types/value_text.h"
#include "runtime/memory_budget.h"
#include "runtime/task_scope.h"
#include "storage/catalog/invariants.h"

namespace orrery::binder {
namespace {

/// Whether every value of `from` is one of `to`, in the same bits.
bool HoldsEveryValue(Type to, Type from) {
  if (to.is_integer() && from.is_integer()) {
    return to.id >= from.id;
  }
  Type widest = from;
  if (from.id == TypeId::kNumeric) {
    widest.precision = std::max(from.precision, to.precision);
  } else if (from.id == TypeId::kText && from.max_length != 0) {
    widest.max_length = to.max_length == 0 ? 0 : std::max(from.max_length, to.max_length);
  }
  return to == widest && to.physical() == from.physical();
}

/// Computes a column's new values, and says which old ones stood in the way.
class NewValues {
 public:
  NewValues(ExpressionPtr value, const Layout& inputs, std::vector<std::string> input_names,
            const ColumnDefinition& column, absl::TimeZone zone)
      : evaluator_(std::move(value), inputs),
        input_names_(std::move(input_names)),
        field_{column.name, column.type},
        zone_(zone) {}

  Column operator()(const Batch& inputs) const {
    Column values(field_.type);
    std::optional<MemoryReservation> reservation;
    if (MemoryBudget* memory = TaskScope::memory()) {
      reservation.emplace(*memory, "Changing a column");
    }
    ComputeInParts(
        inputs, [&](const Batch& part) { return Batch{part.row_count, {Evaluate(part)}}; },
        [&](RowStretch /*where*/, const Batch& /*part*/, const Batch& result) {
          CheckRowSizes(result);
          if (reservation) {
            reservation->Grow(TextBytes(result));
          }
          values.AppendColumn(result.columns.front());
        });
    return values;
  }

 private:
  [[nodiscard]] Column Evaluate(const Batch& inputs) const {
    try {
      return evaluator_.Evaluate(inputs);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kBadValue) {
        throw;
      }
      if (const std::size_t half = inputs.row_count / 2; half > 0) {
        static_cast<void>(Evaluate(inputs.Slice(0, half)));
        static_cast<void>(Evaluate(inputs.Slice(half, inputs.row_count - half)));
        throw;
      }
      Fail(error.kind(), "Column \"{}\" cannot become {}{}: {}", field_.name,
           field_.type.ToString(), Whereabouts(inputs), error.what());
    }
  }

  [[nodiscard]] std::string Whereabouts(const Batch& row) const {
    constexpr std::size_t kLongestShown = 200;
    std::string text;
    for (std::size_t input = 0; input < row.columns.size(); ++input) {
      std::string value = row.columns[input].IsNull(0) ? "NULL" : "";
      if (value.empty()) {
        AppendValueText(row.columns[input], 0, zone_, value);
      }
      if (value.size() > kLongestShown) {
        std::size_t end = kLongestShown;
        while ((value[end] & 0xC0) == 0x80) {
          --end;
        }
        value.replace(end, std::string::npos, "...");
      }
      text += fmt::format(" {} {} is {}", input == 0 ? "where" : "and", input_names_[input], value);
    }
    return text;
  }

  Evaluator evaluator_;
  std::vector<std::string> input_names_;
  Field field_;
  absl::TimeZone zone_;
};

void RetypeDefaults(Binding& binding, Type old_type, std::size_t position,
                    ColumnDefinition& column) {
  try {
    if (column.default_value) {
      column.default_value = ValueOf(
          MakeAssignmentCast(MakeConstant(*column.default_value), column.type, binding.expressions),
          position);
    }
    static_cast<void>(DefaultOf(binding, column));
  } catch (const Error& error) {
    FailAt(
        position, error.code(),
        "The default of column \"{0}\" cannot become {1}. Add ALTER COLUMN {2} DROP DEFAULT. {3}",
        column.name, column.type.ToString(), QuoteIdentifier(column.name), error.what());
  }
  if (column.absent_value && AreStoredAlike(old_type, column.type)) {
    column.absent_value = Column::Repeat(*column.absent_value, 1).WithType(column.type).ValueAt(0);
  } else {
    // All rows are rewritten, so none lacks the column afterwards.
    column.absent_value.reset();
  }
}

ExpressionPtr BindUsing(Binding& binding, const FromRows& row, const ast::Expr& syntax) {
  // With no input to join to, a dotted path is refused.
  const Scope scope{&row.names};
  ExpressionPtr value = BindExpression({binding, scope, "USING"}, syntax);
  if (!binding.deferred.empty()) {
    Refuse(syntax.position, "A subquery in USING, or a random value that it reads twice,",
           "Add a column, and fill it with UPDATE.");
  }
  return value;
}

}  // namespace

std::optional<ColumnConversion> BindTypeChange(Binding& binding, const Table& table,
                                               const ast::ChangeType& syntax,
                                               ColumnDefinition& column) {
  const TableDefinition& old = table.definition();
  const std::size_t position = syntax.column.position;
  const Type type = StoredType(BindType(binding, syntax.type, syntax.enum_name), position);
  const FromRows row = RelationOfTable(binding, table, old.name);
  const ExpressionPtr old_value = row.names.columns[*old.FindColumnById(column.id)].value;
  ExpressionPtr value = syntax.value ? BindUsing(binding, row, *syntax.value) : old_value;
  const bool keeps_value = SameExpression(*value, *old_value);
  try {
    value = MakeAssignmentCast(std::move(value), type, binding.expressions);
  } catch (const Error& error) {
    FailAt(position, error.kind(), "Column \"{}\": {}{}", column.name, error.what(),
           syntax.value
               ? ""
               : fmt::format(" Add USING {}::{}.", QuoteIdentifier(column.name), type.ToString()));
  }
  const Type old_type = std::exchange(column.type, type);
  RetypeDefaults(binding, old_type, position, column);
  if (HoldsEveryValue(type, old_type) &&
      (keeps_value ||
       SameExpression(*value, *MakeAssignmentCast(old_value, type, binding.expressions)))) {
    return std::nullopt;
  }
  ColumnConversion conversion;
  const Layout inputs = ColumnsOf(*value);
  std::vector<std::string> names;
  for (const ColumnId id : inputs) {
    conversion.inputs.push_back(binding.origins.at(id).column);
    names.push_back(old.columns[conversion.inputs.back()].name);
  }
  conversion.compute = NewValues(value, inputs, std::move(names), column, binding.context.zone);
  return conversion;
}

std::optional<ColumnConversion> FillNewColumn(Binding& binding, const ast::Name& name,
                                              ColumnDefinition& column) {
  const ExpressionPtr value = DefaultOf(binding, column);
  if (IsVolatile(*value)) {
    return ColumnConversion{.compute = NewValues(value, {}, {}, column, binding.context.zone)};
  }
  if (Value filler = ValueOf(value, name.position); !filler.is_null()) {
    column.absent_value = std::move(filler);
  }
  return std::nullopt;
}

}  // namespace orrery::binder
