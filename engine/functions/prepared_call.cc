#include "engine/functions/prepared_call.h"

#include <algorithm>

#include "engine/expression/folding.h"
#include "proto/types/error.h"
#include "runtime/task_scope.h"

namespace orrery {
namespace {

bool IsSetting(const Function& function, std::size_t index) {
  return function.parameters[index].role == Parameter::Role::kSetting;
}

bool HasNull(const std::vector<Value>& settings) {
  return std::ranges::any_of(settings, &Value::is_null);
}

/// Runs a prepared kernel on some rows of a call.
Column RunRows(const Function& function, const Kernel& kernel, const Call& call, std::size_t first,
               std::size_t count) {
  std::vector<Operand> values;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    if (const Operand& argument = call.arguments[i]; !IsSetting(function, i)) {
      values.push_back(argument.constant ? argument : Operand{argument.column.Slice(first, count)});
    }
  }
  return kernel({values, count, call.type, call.zone});
}

std::vector<Value> SettingsAt(const Function& function, const Call& call, std::size_t row) {
  std::vector<Value> settings;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    if (const Operand& argument = call.arguments[i]; IsSetting(function, i)) {
      settings.push_back(argument.column.ValueAt(argument.PositionOf(row)));
    }
  }
  return settings;
}

bool HasSameSettings(const Function& function, const Call& call, std::size_t row,
                     std::size_t other) {
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    if (const Operand& argument = call.arguments[i];
        IsSetting(function, i) && !argument.constant &&
        argument.column.ValueAt(row) != argument.column.ValueAt(other)) {
      return false;
    }
  }
  return true;
}

/// A bad setting that comes from a row is a bad value, not a bad statement.
Kernel PrepareForRows(const Function& function, const Preparation& preparation) {
  try {
    return function.prepare(preparation).kernel;
  } catch (const Error& error) {
    throw Error({ErrorCode::kBadValue, error.kind().sql_state}, error.what());
  }
}

Column RunWithVaryingSettings(const Function& function, Type subject, const Call& call) {
  const Column nulls = StrictResult(kBooleanType, call.rows, call.arguments);
  Column result(call.type);
  for (std::size_t first = 0, end = 0; first < call.rows; first = end) {
    end = first + 1;
    if (nulls.IsNull(first)) {
      result.AppendNull();
      continue;
    }
    const std::vector<Value> settings = SettingsAt(function, call, first);
    while (end < call.rows && HasSameSettings(function, call, first, end)) {
      TaskScope::Check();
      ++end;
    }
    const Kernel kernel = PrepareForRows(function, {settings, subject, call.zone});
    result.AppendColumn(RunRows(function, kernel, call, first, end - first));
  }
  return result;
}

}  // namespace

ExpressionPtr MakePreparedCall(std::string_view name, const Function& function,
                               ExpressionList arguments, const ExpressionContext& context) {
  std::vector<Value> settings;
  std::optional<Type> subject;
  bool varies = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!IsSetting(function, i)) {
      subject = subject.value_or(arguments[i]->type);
    } else if (IsConstant(arguments[i])) {
      settings.push_back(arguments[i]->constant);
    } else {
      varies = true;
    }
  }
  BoundFunction bound{.name = std::string(name), .zone = context.zone};
  Type type = function.result;
  if (varies || HasNull(settings)) {
    bound.kernel = [&function, subject](const Call& call) {
      return RunWithVaryingSettings(function, *subject, call);
    };
  } else {
    Prepared prepared = function.prepare({settings, *subject, context.zone});
    type = prepared.type.value_or(type);
    bound.dependence = prepared.dependence;
    bound.kernel = [&function, kernel = std::move(prepared.kernel)](const Call& call) {
      return RunRows(function, kernel, call, 0, call.rows);
    };
  }
  return FoldCall(std::move(bound), std::move(arguments), type);
}

}  // namespace orrery
