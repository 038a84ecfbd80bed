#pragma once

#include <span>
#include <vector>

#include "engine/bind/plan_steps.h"
#include "engine/parse/ast.h"

// A function of several columns gives records where it stands for a value. There is no type for
// them: a record is its text, `(a,1)`, and the binder remembers which fields that was made from.

namespace orrery::binder {

[[nodiscard]] ExpressionPtr MakeRecord(const Binding& binding, std::span<const NamedValue> fields);

/// Empty unless `value` is a record, or a subquery's column that is one.
[[nodiscard]] std::vector<NamedValue> FieldsOf(const Binding& binding, const ExpressionPtr& value);
/// Throws unless `value` is a record that has this field.
[[nodiscard]] NamedValue FieldOf(const Binding& binding, const ExpressionPtr& value,
                                 const ast::Name& name);

/// Appends the fields of the records among `values`, so that a SELECT gives them too.
void AppendFields(const Binding& binding, std::vector<NamedValue>& values);
/// Notes where those have gone. `count` is how many values there were before.
void NoteRecords(Binding& binding, std::span<const NamedValue> values, std::size_t count,
                 const Layout& ids);

}  // namespace orrery::binder
