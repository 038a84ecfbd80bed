// The first byte chooses a type. The rest is read as an array's text, and then as its stored bytes,
// perhaps damaged: every function must refuse those or read within them.

#include <array>

#include "engine/expression/evaluator.h"
#include "engine/functions/arrays.h"
#include "engine/functions/calls.h"
#include "proto/types/array_text.h"
#include "proto/types/error.h"
#include "proto/types/utf8.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

constexpr std::array kElementTypes = {
    kTextType,     kIntegerType, kDoubleType,    Type::Numeric(38, 2),
    kBooleanType,  kDateType,    kTimestampType, kTimeType,
    kIntervalType, kUuidType,    kByteaType,     kJsonbType};

void CheckTextRoundTrip(std::string_view text, Type type) {
  const absl::TimeZone zone = absl::UTCTimeZone();
  const std::optional<std::string> array = ParseArray(text, type, zone);
  if (!array) {
    std::ignore = WhyNotArray(text, type);
    return;
  }
  std::string shown;
  AppendArrayText(*array, type, zone, shown);
  Require(ParseArray(shown, type, zone) == array, "an array's text reads as that array");
}

ExpressionList UsesOfArray(Type type) {
  const ExpressionPtr array = MakeColumn(ColumnId{0}, type);
  const ExpressionPtr two = MakeNumberLiteral("2");
  const ExpressionPtr element = MakeCall("[]", {array, two}, {});
  return {array,
          element,
          MakeCall("[:]", {array, two, two}, {}),
          MakeCall("cardinality", {array}, {}),
          MakeCall("array_remove", {array, element}, {}),
          MakeCall("array_to_string", {array, MakeUntypedLiteral(",")}, {}),
          MakeOperator("@>", array, array, {}),
          MakeCast(array, kTextArrayType, {}),
          MakeQuantified("<", Quantifier::kAny, element, array, {})};
}

}  // namespace

void Fuzz(std::string_view input) {
  if (input.empty()) {
    return;
  }
  const Type type =
      Type::ArrayOf(kElementTypes[static_cast<unsigned char>(input[0]) % kElementTypes.size()]);
  input.remove_prefix(1);
  if (IsUtf8(input) && input.find('\0') == input.npos) {
    CheckTextRoundTrip(input, type);
  }
  // A view, so that a sanitizer sees a read past the input's end.
  Column arrays = Column::Uninitialized(type, 1);
  arrays.mutable_values<std::string_view>()[0] = input;
  for (const ExpressionPtr& use : UsesOfArray(type)) {
    try {
      TextOf({1, {Evaluator(use, FirstColumns(1)).Evaluate({1, {arrays}})}});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kInternal) {
        throw;
      }
    }
  }
}

}  // namespace orrery
