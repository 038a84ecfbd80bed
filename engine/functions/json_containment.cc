// Whether a jsonb value contains another, or has a key.

#include <algorithm>
#include <vector>

#include "engine/functions/json_functions.h"
#include "engine/functions/text_lists.h"
#include "proto/types/json_scanner.h"
#include "proto/types/jsonb.h"
#include "proto/types/ordered_bytes.h"

namespace orrery {
namespace {

/// Up to this many are each looked for by a pass over the value. For more, it is indexed first.
constexpr std::size_t kFewSought = 8;

bool IsScalar(Jsonb value) { return value.kind() < JsonKind::kArray; }

/// Equal scalars have the same. A number's idle run comes last.
std::string_view ScalarIdentity(Jsonb scalar) {
  const std::string_view bytes = scalar.AsValue();
  return bytes.substr(0, bytes.find(kIdleMark));
}

class Containment {
 public:
  bool Holds(Jsonb whole, Jsonb part) {
    // Only at the top does an array contain a scalar that is in no array.
    return whole.kind() == JsonKind::kArray && IsScalar(part) ? HasElement(whole, part)
                                                              : Contains(whole, part);
  }

 private:
  bool Contains(Jsonb whole, Jsonb part) {
    if (whole.kind() != part.kind()) {
      return false;
    }
    if (IsScalar(part)) {
      return ScalarIdentity(whole) == ScalarIdentity(part);
    }
    if (depth_ == kMaxJsonDepth) {
      FailMalformedBytes();
    }
    ++depth_;
    const bool contains =
        part.kind() == JsonKind::kObject ? HasMembers(whole, part) : HasElements(whole, part);
    --depth_;
    return contains;
  }

  bool HasMembers(Jsonb whole, Jsonb part) {
    JsonbItems own(whole);
    for (JsonbItems sought(part); sought.Next();) {
      do {
        meter_.Add(kStepsPerItem);
        if (!own.Next()) {
          return false;
        }
      } while (KeyPrecedes(own.key(), sought.key()));
      if (own.key() != sought.key() || !Contains(own.value(), sought.value())) {
        return false;
      }
    }
    return true;
  }

  bool HasElements(Jsonb whole, Jsonb part) {
    const bool is_indexed = part.size() > kFewSought;
    std::vector<std::string_view> scalars;
    for (JsonbItems own(whole); is_indexed && own.Next();) {
      meter_.Add(kStepsPerItem);
      if (IsScalar(own.value())) {
        scalars.push_back(ScalarIdentity(own.value()));
      }
    }
    std::ranges::sort(scalars);
    for (JsonbItems sought(part); sought.Next();) {
      if (!(is_indexed && IsScalar(sought.value())
                ? std::ranges::binary_search(scalars, ScalarIdentity(sought.value()))
                : HasElement(whole, sought.value()))) {
        return false;
      }
    }
    return true;
  }

  bool HasElement(Jsonb array, Jsonb part) {
    for (JsonbItems own(array); own.Next();) {
      meter_.Add(kStepsPerItem);
      if (Contains(own.value(), part)) {
        return true;
      }
    }
    return false;
  }

  static constexpr std::size_t kStepsPerItem = 256;

  WorkMeter meter_;
  std::size_t depth_ = 0;
};

/// Calls `visit` with each key, string element or lone string, until it returns true.
template <typename Visit>
bool AnyKey(Jsonb value, Visit visit) {
  const auto visit_string = [&](Jsonb item) {
    return item.kind() == JsonKind::kString && visit(item.string());
  };
  for (JsonbItems items(value); items.Next();) {
    if (value.kind() == JsonKind::kObject ? visit(items.key()) : visit_string(items.value())) {
      return true;
    }
  }
  return visit_string(value);
}

bool HasKey(std::string_view document, std::string_view key) {
  return AnyKey(Jsonb(document), [&](std::string_view own) { return own == key; });
}

/// NULLs among the keys are passed over.
template <bool kAll>
Column HasKeys(const Call& call) {
  const TextLists lists(call.arguments[1]);
  return MapRowNumbers(call, [&](std::size_t row) {
    const std::string_view document = ArgumentAt(call, 0, row);
    const TextList keys = lists[row];
    std::vector<std::string_view> own;
    if (keys.size() > kFewSought) {
      AnyKey(Jsonb(document), [&](std::string_view key) { return own.push_back(key), false; });
      std::ranges::sort(own);
    }
    const auto decides = [&](const std::optional<std::string_view>& key) {
      return key && kAll != (keys.size() > kFewSought ? std::ranges::binary_search(own, *key)
                                                      : HasKey(document, *key));
    };
    return std::ranges::any_of(keys, decides) != kAll;
  });
}

}  // namespace

void AddJsonContainment(FunctionRegistry& registry) {
  using namespace parameters;
  for (const char* name : {"@>", "jsonb_contains"}) {
    registry.Add(name, {kJsonb, kJsonb}, kBooleanType,
                 [](std::string_view whole, std::string_view part) {
                   return Containment().Holds(Jsonb(whole), Jsonb(part));
                 });
  }
  for (const char* name : {"<@", "jsonb_contained"}) {
    registry.Add(name, {kJsonb, kJsonb}, kBooleanType,
                 [](std::string_view part, std::string_view whole) {
                   return Containment().Holds(Jsonb(whole), Jsonb(part));
                 });
  }
  registry.Add("?", {kJsonb, kText}, kBooleanType, HasKey);
  registry.AddKernel("?|", {kJsonb, kTextArray}, kBooleanType, HasKeys<false>);
  registry.AddKernel("?&", {kJsonb, kTextArray}, kBooleanType, HasKeys<true>);
  registry.AddAlias("jsonb_exists", "?");
  registry.AddAlias("jsonb_exists_any", "?|");
  registry.AddAlias("jsonb_exists_all", "?&");
}

}  // namespace orrery
