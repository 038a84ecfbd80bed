// The input is JSON text. Its readers as json and as jsonb must agree, and jsonb must survive a
// round trip.

#include "proto/types/error.h"
#include "proto/types/json_path.h"
#include "proto/types/jsonb_builder.h"
#include "proto/types/utf8.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

void CompareReadings(JsonText text, Jsonb bytes) {
  Require(text.kind() == bytes.kind(), "json and jsonb see one kind");
  Require(ParseJsonb(text.AsValue()) == bytes.AsValue(), "a part is the value of its own text");
  std::int64_t index = 0;
  for (JsonbItems items(bytes); items.Next(); ++index) {
    const std::optional<JsonText> part =
        bytes.kind() == JsonKind::kObject ? text.Member(items.key()) : text.Element(index);
    Require(part.has_value(), "json has each part that jsonb has");
    CompareReadings(*part, items.value());
  }
}

}  // namespace

void Fuzz(std::string_view input) {
  if (!IsUtf8(input)) {
    return;
  }
  const std::optional<std::string> bytes(ParseJsonb(input));
  Require(bytes.has_value() == WhyNotJsonb(input).empty(), "a refusal has a reason");
  if (!bytes) {
    return;
  }
  Require(WhyNotJson(input).empty(), "all jsonb is json");
  std::string shown;
  Jsonb(*bytes).AppendText(shown);
  Require(ParseJsonb(shown) == *bytes, "jsonb survives a round trip");
  CompareReadings(JsonText(input), Jsonb(*bytes));
}

}  // namespace orrery
