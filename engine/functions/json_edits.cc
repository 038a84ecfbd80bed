// The operators and functions that make one jsonb value of another.

#include <algorithm>
#include <array>
#include <vector>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/json_functions.h"
#include "engine/functions/jsonb_path_edit.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

constexpr char kJsonbNullByte = static_cast<char>(JsonbTag::kNull);
constexpr std::string_view kJsonbNull(&kJsonbNullByte, 1);

/// `edit` takes a row's number, its first argument and an empty builder.
template <typename Edit>
Column EditRows(const Call& call, Edit edit,
                ResultWriter::Nulls nulls = ResultWriter::Nulls::kFromArguments) {
  JsonbBuilder builder;
  std::string bytes;
  const auto build = [&](std::size_t row) -> const std::string& {
    builder.Clear();
    edit(row, Jsonb(ArgumentAt(call, 0, row)), builder);
    return bytes.assign(builder.Finish());
  };
  return MapRowNumbers(call, build, nulls);
}

/// Adds those items of an array or object for which `keeps` is true.
template <typename Keeps>
void CopyItems(Jsonb container, JsonbBuilder& builder, Keeps keeps) {
  for (JsonbItems items(container); items.Next();) {
    if (!keeps(items)) {
      continue;
    }
    if (container.kind() == JsonKind::kObject) {
      builder.Key(items.key());
    }
    builder.Copy(items.value());
  }
}

Column ConcatenateJsonb(const Call& call) {
  return EditRows(call, [&](std::size_t row, Jsonb left, JsonbBuilder& builder) {
    const Jsonb right(ArgumentAt(call, 1, row));
    const bool merges = left.kind() == JsonKind::kObject && right.kind() == JsonKind::kObject;
    merges ? builder.BeginObject() : builder.BeginArray();
    for (const Jsonb side : {left, right}) {
      if (merges || side.kind() == JsonKind::kArray) {
        CopyItems(side, builder, [](const JsonbItems&) { return true; });
      } else {
        builder.Copy(side);
      }
    }
    builder.End();
  });
}

void BeginWithout(Jsonb document, JsonbBuilder& builder) {
  if (document.kind() < JsonKind::kArray) {
    Fail(ErrorCode::kBadValue, "A JSON {} has no parts to delete.", KindName(document.kind()));
  }
  document.kind() == JsonKind::kObject ? builder.BeginObject() : builder.BeginArray();
}

/// Drops members by their keys, or elements that are those strings. Requires: `keys` are sorted.
void DeleteSortedKeys(Jsonb document, TextList keys, JsonbBuilder& builder) {
  BeginWithout(document, builder);
  CopyItems(document, builder, [&](const JsonbItems& items) {
    const bool is_member = document.kind() == JsonKind::kObject;
    return (!is_member && items.value().kind() != JsonKind::kString) ||
           !std::binary_search(keys.begin(), keys.end(),
                               is_member ? items.key() : items.value().string());
  });
  builder.End();
}

Column DeleteKey(const Call& call) {
  return EditRows(call, [&](std::size_t row, Jsonb document, JsonbBuilder& builder) {
    DeleteSortedKeys(document, std::array{std::optional(ArgumentAt(call, 1, row))}, builder);
  });
}

Column DeleteKeys(const Call& call) {
  const TextLists lists(call.arguments[1]);
  return EditRows(call, [&](std::size_t row, Jsonb document, JsonbBuilder& builder) {
    std::vector keys(lists[row].begin(), lists[row].end());
    std::ranges::sort(keys);
    DeleteSortedKeys(document, keys, builder);
  });
}

Column DeleteElement(const Call& call) {
  return EditRows(call, [&](std::size_t row, Jsonb document, JsonbBuilder& builder) {
    if (document.kind() == JsonKind::kObject) {
      Fail(ErrorCode::kBadValue, "A member of an object is deleted by its key, not by a number.");
    }
    BeginWithout(document, builder);
    auto index = ArgumentAt<std::int64_t>(call, 1, row);
    index += index < 0 ? static_cast<std::int64_t>(document.size()) : 0;
    std::int64_t place = 0;
    CopyItems(document, builder, [&](const JsonbItems&) { return place++ != index; });
    builder.End();
  });
}

Column DeletePath(const Call& call) {
  const TextLists paths(call.arguments[1]);
  return EditRows(call, [&](std::size_t row, Jsonb document, JsonbBuilder& builder) {
    EditAtPath(document, paths[row], PathEdit::kDelete, document, builder);
  });
}

/// The arguments are a document, a path, a value, and a boolean that chooses the edit.
template <PathEdit kIfTrue, PathEdit kIfFalse>
Column PutAtPath(const Call& call) {
  const TextLists paths(call.arguments[1]);
  return EditRows(call, [&](std::size_t row, Jsonb document, JsonbBuilder& builder) {
    EditAtPath(document, paths[row],
               ArgumentAt<std::int64_t>(call, 3, row) != 0 ? kIfTrue : kIfFalse,
               Jsonb(ArgumentAt(call, 2, row)), builder);
  });
}

/// As `jsonb_set`, with a fifth argument that says what a NULL value means.
Column SetLax(const Call& call) {
  const auto arguments = call.arguments;
  const TextLists paths(arguments[1]);
  const Column nulls =
      StrictResult(kBooleanType, call.rows, std::array{arguments[0], arguments[1], arguments[3]});
  const auto edit = [&](std::size_t row, Jsonb document, JsonbBuilder& builder) {
    if (nulls.IsNull(row)) {
      return builder.Null();
    }
    const bool has_value = !arguments[2].IsNull(row);
    const std::string_view treatment = arguments[4].IsNull(row) ? "" : ArgumentAt(call, 4, row);
    if (!arguments[4].IsNull(row) && (has_value || treatment == "use_json_null")) {
      EditAtPath(document, paths[row],
                 ArgumentAt<std::int64_t>(call, 3, row) != 0 ? PathEdit::kSet : PathEdit::kReplace,
                 Jsonb(has_value ? ArgumentAt(call, 2, row) : kJsonbNull), builder);
    } else if (treatment == "delete_key") {
      EditAtPath(document, paths[row], PathEdit::kDelete, document, builder);
    } else if (treatment == "return_target") {
      builder.Copy(document);
    } else if (treatment == "raise_exception") {
      Fail(ErrorCode::kBadValue, "The value given to jsonb_set_lax is NULL.");
    } else {
      Fail(ErrorCode::kBadValue,
           "jsonb_set_lax treats a NULL by 'use_json_null', 'delete_key', 'return_target' or "
           "'raise_exception'.");
    }
  };
  Column result = EditRows(call, edit, ResultWriter::Nulls::kNone);
  result.AddNullsOf(nulls);
  return result;
}

/// The arguments are a document and a value, neither NULL, and then the steps.
Column AssignBySubscripts(const Call& call) {
  std::vector<std::optional<std::string_view>> path;
  const auto edit = [&](std::size_t row, Jsonb document, JsonbBuilder& builder) {
    path.clear();
    for (std::size_t step = 2; step < call.arguments.size(); ++step) {
      if (call.arguments[step].IsNull(row)) {
        Fail(ErrorCode::kBadValue, "A subscript of jsonb that is assigned to cannot be NULL.");
      }
      path.emplace_back(ArgumentAt(call, step, row));
    }
    EditAtPath(document, path, PathEdit::kAssign, Jsonb(ArgumentAt(call, 1, row)), builder);
  };
  return EditRows(call, edit, ResultWriter::Nulls::kNone);
}

/// `SET document[a][b] = value` stores this, of the document, the value and the subscripts.
ExpressionPtr ExpandAssignment(ExpressionList arguments, const ExpressionContext& context) {
  const auto or_else = [&](ExpressionPtr given, std::string_view text) {
    return MakeCoalesce({std::move(given), MakeConstant(ParseValue(text, kJsonbType))}, context);
  };
  arguments[0] = or_else(arguments[0], arguments[2]->type.is_integer() ? "[]" : "{}");
  arguments[1] = or_else(MakeAssignmentCast(arguments[1], kJsonbType, context), "null");
  for (ExpressionPtr& subscript : std::span(arguments).subspan(2)) {
    if (!subscript->type.is_integer() && !subscript->type.is_string()) {
      Fail(ErrorCode::kInvalidArgument, "A subscript of jsonb must be text or an integer, not {}.",
           subscript->type.ToString());
    }
    subscript = Promote(std::move(subscript), kTextType, context);
  }
  return FoldCall({.name = "jsonb_assign", .kernel = AssignBySubscripts, .strict = false},
                  std::move(arguments), kJsonbType);
}

}  // namespace

void AddJsonEdits(FunctionRegistry& registry) {
  using namespace parameters;
  using enum PathEdit;
  registry.AddKernel("jsonb_concat", {kJsonb, kJsonb}, kJsonbType, ConcatenateJsonb);
  for (const char* name : {"-", "jsonb_delete"}) {
    registry.AddKernel(name, {kJsonb, kText}, kJsonbType, DeleteKey);
    registry.AddKernel(name, {kJsonb, kInteger}, kJsonbType, DeleteElement);
    registry.AddKernel(name, {kJsonb, kTextArray}, kJsonbType, DeleteKeys);
  }
  registry.AddKernel("#-", {kJsonb, kTextArray}, kJsonbType, DeletePath);
  registry.AddExpanded("[]=", {kJsonb, kAny, kAny}, ExpandAssignment).variadic = true;
  registry.AddAlias("jsonb_delete_path", "#-");
  Function& set = registry.AddKernel("jsonb_set", {kJsonb, kTextArray, kJsonb, kBoolean},
                                     kJsonbType, PutAtPath<kSet, kReplace>);
  set.names = {"jsonb_in", "path", "replacement", "create_if_missing"};
  set.defaults = {Value::Boolean(true)};
  Function& insert = registry.AddKernel("jsonb_insert", {kJsonb, kTextArray, kJsonb, kBoolean},
                                        kJsonbType, PutAtPath<kInsertAfter, kInsertBefore>);
  insert.names = {"jsonb_in", "path", "replacement", "insert_after"};
  insert.defaults = {Value::Boolean(false)};
  Function& lax = registry.AddKernel("jsonb_set_lax", {kJsonb, kTextArray, kJsonb, kBoolean, kText},
                                     kJsonbType, SetLax);
  lax.names = {"jsonb_in", "path", "replacement", "create_if_missing", "null_value_treatment"};
  lax.defaults = {Value::Boolean(true), Value::Text("use_json_null")};
  lax.strict = false;
}

}  // namespace orrery
