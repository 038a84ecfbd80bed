#include "engine/bind/session_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <variant>

#include "engine/bind/search_path.h"
#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/array.h"
#include "proto/types/value_text.h"

namespace orrery::binder {
namespace {

using OptionalText = std::optional<std::string>;

ExpressionPtr TextOrNull(const OptionalText& text) {
  return MakeConstant(text ? Value::Text(*text) : Value::Null(kTextType));
}

/// The arguments as text. While a statement is described, its parameters are NULL.
std::vector<OptionalText> ConstantArguments(const Clause& clause, const ast::Expr& call,
                                            std::span<const Type> types, std::size_t least) {
  if (call.arguments.size() < least || call.arguments.size() > types.size()) {
    std::vector<std::string> names(types.size());
    std::ranges::transform(types, names.begin(), &Type::ToString);
    Reject(call.position, "{}() takes ({}).", call.text, fmt::join(names, ", "));
  }
  std::vector<OptionalText> texts(types.size());
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    const ast::Expr& syntax = call.arguments[index];
    const ExpressionPtr argument = BindExpression(clause, syntax);
    if (!ColumnsOf(*argument).empty()) {
      Refuse(syntax.position, fmt::format("{}() of a column or a subquery", call.text),
             "Give a constant or a parameter.");
    }
    const Value value =
        ValueOf(MakeCast(argument, types[index], clause.binding.expressions), syntax.position);
    texts[index] = value.is_null() ? std::nullopt : OptionalText(ValueText(value));
  }
  return texts;
}

bool IsTrueText(const OptionalText& text) { return text == ValueText(Value::Boolean(true)); }

/// Whether the call is computed exactly once.
bool IsItemOfPlainSelect(const ast::Query* query, const ast::Expr& call) {
  const auto* select = query != nullptr ? std::get_if<ast::Select>(&query->body) : nullptr;
  return select != nullptr && select->from.empty() && !select->where && !select->having &&
         !query->limit && !query->offset &&
         std::ranges::any_of(select->items,
                             [&](const ast::SelectItem& item) { return &item.value == &call; });
}

const ShownSetting* FindSetting(const std::vector<ShownSetting>& settings, std::string_view name) {
  const auto found = std::ranges::find_if(
      settings, [&](const ShownSetting& setting) { return SameName(setting.name, name); });
  return found == settings.end() ? nullptr : &*found;
}

[[noreturn]] void FailOnUnknownSetting(const std::vector<ShownSetting>& settings,
                                       const ast::Name& name) {
  std::vector<std::string> candidates(settings.size());
  std::ranges::transform(settings, candidates.begin(), &ShownSetting::name);
  FailAt(name.position, ErrorCode::kNotFound, "There is no setting \"{}\".{} SHOW ALL lists them.",
         name.text, Suggestion(name.text, candidates));
}

ExpressionPtr CurrentSetting(const Clause& clause, const ast::Expr& call) {
  ExpressionList arguments = BindExpressions(clause, call.arguments);
  if (arguments.size() == 1) {
    arguments.push_back(MakeConstant(Value::Boolean(false)));
  }
  if (arguments.size() != 2) {
    Reject(call.position, "current_setting() takes (text, boolean).");
  }
  const auto kernel = [settings = AllSettings(clause.binding.context, call.position),
                       position = call.position](const Call& rows) {
    return MapRows<std::string_view, std::int64_t>(
        rows, [&](std::string_view name, std::int64_t may_be_missing) {
          const ShownSetting* found = FindSetting(settings, name);
          if (found == nullptr && may_be_missing == 0) {
            FailOnUnknownSetting(settings, {std::string(name), position});
          }
          return found != nullptr ? OptionalText(found->value) : std::nullopt;
        });
  };
  const ExpressionContext& context = clause.binding.expressions;
  return FoldCall(
      {.name = call.text, .kernel = kernel},
      {MakeCast(arguments[0], kTextType, context), MakeCast(arguments[1], kBooleanType, context)},
      kTextType);
}

OptionalText SetConfig(const Clause& clause, const ast::Expr& call) {
  const Binding& binding = clause.binding;
  if (!IsItemOfPlainSelect(binding.whole_statement, call) || !binding.context.session) {
    Refuse(call.position, "set_config() in this place",
           "Make it an item of a SELECT that has no other clause.");
  }
  const auto arguments =
      ConstantArguments(clause, call, std::array{kTextType, kTextType, kBooleanType}, 3);
  if (!binding.parameter_types.empty()) {
    return std::nullopt;
  }
  if (!arguments[0]) {
    Reject(call.position, "set_config() needs the name of a setting, not NULL.");
  }
  return binding.context.session->SetConfig(*arguments[0], arguments[1], IsTrueText(arguments[2]));
}

Value SchemaArray(const Clause& clause, const ast::Expr& call) {
  const BindContext& context = clause.binding.context;
  const OptionalText with_implicit =
      ConstantArguments(clause, call, std::array{kBooleanType}, 1)[0];
  if (!with_implicit) {
    return Value::Null(kTextArrayType);
  }
  std::vector<std::string> schemas = CurrentSchemas(context);
  if (IsTrueText(with_implicit)) {
    // The functions are in pg_catalog.
    for (const std::string& implicit :
         {std::string("pg_catalog"), context.search_path.temporary_schema}) {
      if (!implicit.empty() && std::ranges::count(schemas, implicit) == 0) {
        schemas.insert(schemas.begin(), implicit);
      }
    }
  }
  FlatArrays flat{Column(kTextType)};
  for (const std::string& schema : schemas) {
    flat.elements.AppendValue(Value::Text(schema));
  }
  flat.starts.push_back(static_cast<std::uint32_t>(schemas.size()));
  return Nest(flat).ValueAt(0);
}

const SessionAccess& SessionOfCall(const Clause& clause, const ast::Expr& call) {
  if (!clause.binding.context.session) {
    Refuse(call.position, fmt::format("{}() outside a session", call.text));
  }
  return *clause.binding.context.session;
}

ExpressionPtr BindSignal(const Clause& clause, const ast::Expr& call, BackendSignal signal) {
  const ExpressionList arguments = BindExpressions(clause, call.arguments);
  if (arguments.size() != 1 || !(arguments[0]->untyped || arguments[0]->type.is_integer())) {
    Reject(call.position, "{}() takes (integer).", call.text);
  }
  const auto kernel = [send = SessionOfCall(clause, call).SenderOf(signal)](const Call& rows) {
    return MapRows<std::int64_t>(rows, send);
  };
  return FoldCall({.name = call.text, .kernel = kernel, .is_volatile = true},
                  {MakeCast(arguments[0], kIntegerType, clause.binding.expressions)}, kBooleanType);
}

}  // namespace

const std::vector<std::string>& SessionFunctionNames() {
  static const std::vector<std::string> names = {
      "current_schema", "current_schemas",   "current_setting",      "set_config",
      "pg_backend_pid", "pg_cancel_backend", "pg_terminate_backend", "pg_is_in_recovery"};
  return names;
}

ExpressionPtr BindSessionCall(const Clause& clause, const ast::Expr& call) {
  if (call.text == "current_setting") {
    return CurrentSetting(clause, call);
  }
  if (call.text == "set_config") {
    return TextOrNull(SetConfig(clause, call));
  }
  if (call.text == "current_schemas") {
    return MakeConstant(SchemaArray(clause, call));
  }
  if (call.text == "pg_cancel_backend") {
    return BindSignal(clause, call, BackendSignal::kCancel);
  }
  if (call.text == "pg_terminate_backend") {
    return BindSignal(clause, call, BackendSignal::kTerminate);
  }
  static_cast<void>(ConstantArguments(clause, call, {}, 0));
  if (call.text == "pg_is_in_recovery") {
    const BindContext& context = clause.binding.context;
    return MakeConstant(
        Value::Boolean(context.session &&
                       FindSetting(context.session->settings(), "in_hot_standby")->value == "on"));
  }
  if (call.text == "pg_backend_pid") {
    return MakeConstant(
        Value::Of<std::int64_t>(kIntegerType, SessionOfCall(clause, call).process_id()));
  }
  const std::vector<std::string> schemas = CurrentSchemas(clause.binding.context);
  return TextOrNull(schemas.empty() ? std::nullopt : OptionalText(schemas.front()));
}

std::vector<ShownSetting> AllSettings(const BindContext& context, std::size_t position) {
  if (!context.session) {
    Refuse(position, "Reading a setting outside a session");
  }
  return context.session->settings();
}

ShownSetting SettingNamed(const BindContext& context, const ast::Name& name) {
  const std::vector<ShownSetting> settings = AllSettings(context, name.position);
  const ShownSetting* found = FindSetting(settings, name.text);
  if (found == nullptr) {
    FailOnUnknownSetting(settings, name);
  }
  return *found;
}

}  // namespace orrery::binder
