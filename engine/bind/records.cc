#include "engine/bind/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/value_text.h"

namespace orrery::binder {
namespace {

/// Its arguments are the name and the value of each field in turn.
constexpr std::string_view kRecordFunction = "record";

void AppendFieldText(const Operand& field, std::size_t row, absl::TimeZone zone,
                     std::string& text) {
  std::string value;
  AppendValueText(field.column, field.PositionOf(row), zone, value);
  value.resize(field.type() == kBooleanType ? 1 : value.size());
  const bool is_quoted = value.empty() || value.find_first_of("\"\\(), \t\n\r\v\f") != value.npos;
  text.append(is_quoted ? 1 : 0, '"');
  for (const char c : value) {
    text.append(c == '"' || c == '\\' ? 2 : 1, c);
  }
  text.append(is_quoted ? 1 : 0, '"');
}

Column RecordTexts(const Call& call) {
  ResultWriter writer(call, ResultWriter::Nulls::kNone);
  for (std::size_t row = 0; row < call.rows; ++row) {
    std::string text;
    for (std::size_t field = 1; field < call.arguments.size(); field += 2) {
      text += field == 1 ? '(' : ',';
      if (!call.arguments[field].IsNull(row)) {
        AppendFieldText(call.arguments[field], row, call.zone, text);
      }
    }
    writer.Write(row, text + ')');
  }
  return writer.Finish();
}

}  // namespace

ExpressionPtr MakeRecord(const Binding& binding, std::span<const NamedValue> fields) {
  ExpressionList arguments;
  for (const auto& [name, value] : fields) {
    arguments.push_back(MakeConstant(Value::Text(name)));
    arguments.push_back(value);
  }
  return FoldCall({.name = std::string(kRecordFunction),
                   .kernel = RecordTexts,
                   .zone = binding.expressions.zone,
                   .strict = false},
                  std::move(arguments), kTextType);
}

std::vector<NamedValue> FieldsOf(const Binding& binding, const ExpressionPtr& value) {
  if (value->kind == ExpressionKind::kColumn && binding.records.contains(value->column)) {
    return FieldsOf(binding, binding.records.at(value->column));
  }
  std::vector<NamedValue> fields;
  if (value->kind == ExpressionKind::kCall && value->function->name == kRecordFunction) {
    for (auto part = value->arguments.begin(); part != value->arguments.end(); part += 2) {
      fields.push_back({std::string(part[0]->constant.As<std::string_view>()), part[1]});
    }
  }
  return fields;
}

NamedValue FieldOf(const Binding& binding, const ExpressionPtr& value, const ast::Name& name) {
  std::vector<std::string> names;
  for (NamedValue& field : FieldsOf(binding, value)) {
    if (SameName(field.name, name.text)) {
      return std::move(field);
    }
    names.push_back(std::move(field.name));
  }
  if (names.empty()) {
    Reject(name.position, "A dot can only follow a table, a foreign key or a record.");
  }
  FailAt(name.position, ErrorCode::kNotFound, "The record has no field \"{}\". It has {}.",
         name.text, fmt::format("{}", fmt::join(names, ", ")));
}

void AppendFields(const Binding& binding, std::vector<NamedValue>& values) {
  for (std::size_t place = 0, count = values.size(); place < count; ++place) {
    std::ranges::move(FieldsOf(binding, values[place].value), std::back_inserter(values));
  }
}

void NoteRecords(Binding& binding, std::span<const NamedValue> values, std::size_t count,
                 const Layout& ids) {
  std::size_t next = count;
  for (std::size_t place = 0; place < count; ++place) {
    std::vector<NamedValue> fields = FieldsOf(binding, values[place].value);
    for (NamedValue& field : fields) {
      field.value = binding.Read(ids[next++]);
    }
    if (!fields.empty()) {
      binding.records[ids[place]] = MakeRecord(binding, fields);
    }
  }
}

}  // namespace orrery::binder
