// The input is a stored jsonb value, perhaps damaged. Every function must refuse it or read within
// it.

#include <array>

#include "engine/expression/evaluator.h"
#include "engine/functions/calls.h"
#include "proto/types/error.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

ExpressionList UsesOfJsonb() {
  const ExpressionPtr value = MakeColumn(ColumnId{0}, kJsonbType);
  const ExpressionPtr key = MakeUntypedLiteral("a");
  const ExpressionPtr path = MakeUntypedLiteral("{a,-1,b}");
  ExpressionList uses = {value, MakeCast(value, kIntegerType, {}),
                         MakeCall("jsonb_set", {value, path, value}, {}),
                         MakeCall("jsonb_insert", {value, path, value}, {})};
  for (const char* name : {"jsonb_pretty", "jsonb_strip_nulls", "jsonb_typeof", "to_json",
                           "jsonb_array_length", "jsonb_build_array"}) {
    uses.push_back(MakeCall(name, {value}, {}));
  }
  for (const auto& [name, right] :
       std::to_array<std::pair<const char*, ExpressionPtr>>({{"->", key},
                                                             {"?", key},
                                                             {"-", key},
                                                             {"#>>", path},
                                                             {"#-", path},
                                                             {"?&", path},
                                                             {"->>", MakeNumberLiteral("-1")},
                                                             {"@>", value},
                                                             {"||", value},
                                                             {"<", value}})) {
    uses.push_back(MakeOperator(name, value, right, {}));
  }
  return uses;
}

}  // namespace

void Fuzz(std::string_view input) {
  static const ExpressionList uses = UsesOfJsonb();
  // A view, so that a sanitizer sees a read past the input's end.
  Column values = Column::Uninitialized(kJsonbType, 1);
  values.mutable_values<std::string_view>()[0] = input;
  for (const ExpressionPtr& use : uses) {
    try {
      TextOf({1, {Evaluator(use, FirstColumns(1)).Evaluate({1, {values}})}});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kInternal) {
        throw;
      }
    }
  }
}

}  // namespace orrery
