#include "engine/system/pg_catalog/types.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/parse/names.h"
#include "engine/system/pg_catalog/sql_text.h"
#include "proto/types/enum_type.h"

namespace orrery::pg_catalog {
namespace {

constexpr Oid kCStringOid = 2275;
constexpr Oid kAnyArrayOid = 2277;
constexpr Oid kInternalOid = 2281;
constexpr Oid kAnyEnumOid = 3500;
constexpr Oid kFirstOperatorClassOid = 5000;
/// Indexed by `Transfer`.
constexpr std::array kTransferEndings = {"in", "out", "recv", "send"};
/// A built-in type's functions are numbered after its OID, and these stand in for that.
constexpr Oid kArrayFamily = 1;
constexpr Oid kEnumFamily = 2;

Oid FirstProcedureOf(Oid family) { return family * static_cast<Oid>(kTransferEndings.size()); }

/// Those that neither pg_type nor `format_type` uses.
constexpr auto kOtherSpellings = std::to_array<std::pair<std::string_view, Oid>>({
    {"int", type_oid::kInt4},
    {"decimal", type_oid::kNumeric},
    {"dec", type_oid::kNumeric},
    {"float", type_oid::kFloat8},
    {"char", type_oid::kBpchar},
    {"char varying", type_oid::kVarchar},
});

Oid GenericTypeOf(const TypeFacts& type) {
  if (type.is_array) {
    return kAnyArrayOid;
  }
  return type.built_in != nullptr ? type.oid : kAnyEnumOid;
}

std::string WithModifierText(const BuiltInType& type, std::optional<std::int32_t> modifier) {
  std::string name(type.sql_name);
  if (!modifier || *modifier < 0) {
    // A bare `character` would mean a length of 1.
    return modifier && type.oid == type_oid::kBpchar ? std::string(type.name) : name;
  }
  switch (type.oid) {
    case type_oid::kNumeric: {
      const std::optional<NumericDigits> digits = DigitsOfModifier(*modifier);
      return digits ? fmt::format("{}({},{})", name, digits->precision, digits->scale) : name;
    }
    case type_oid::kBpchar:
    case type_oid::kVarchar: {
      const int length = CharactersOfModifier(*modifier);
      return length > 0 ? fmt::format("{}({})", name, length) : name;
    }
    case type_oid::kTime:
    case type_oid::kTimeTz:
    case type_oid::kTimestamp:
    case type_oid::kTimestampTz:
      return name.insert(name.find(' '), fmt::format("({})", *modifier));
    default:
      return name;
  }
}

/// By its name in pg_type.
std::optional<Oid> FindTypeNamed(const Picture& picture, const QualifiedName& name) {
  const auto built_in = std::ranges::find(BuiltInTypes(), LowerCase(name.name), &BuiltInType::name);
  if (built_in != BuiltInTypes().end() && MayBeBuiltIn(name)) {
    return built_in->oid;
  }
  const Enum* enumeration = picture.FindEnum(name);
  return enumeration != nullptr ? std::optional(enumeration->oid) : std::nullopt;
}

std::optional<Oid> ArrayOfFound(std::optional<Oid> element) {
  if (!element) {
    return std::nullopt;
  }
  const BuiltInType* built_in = FindBuiltInOid(*element);
  const Oid array = built_in != nullptr ? built_in->array_oid : *element | 1U;
  return array != 0 ? std::optional(array) : std::nullopt;
}

/// `text` has no modifiers and no brackets.
std::optional<Oid> FindBareType(const Picture& picture, const std::string& text) {
  const std::string words = absl::StrJoin(
      absl::StrSplit(LowerCase(text), absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " ");
  if (const auto* other =
          std::ranges::find(kOtherSpellings, words, &std::pair<std::string_view, Oid>::first);
      other != kOtherSpellings.end()) {
    return other->second;
  }
  if (const auto built_in = std::ranges::find(BuiltInTypes(), words, &BuiltInType::sql_name);
      built_in != BuiltInTypes().end()) {
    return built_in->oid;
  }
  const std::optional<QualifiedName> name = ReadName(text);
  if (!name) {
    return std::nullopt;
  }
  const std::optional<Oid> named = FindTypeNamed(picture, *name);
  return named || !name->name.starts_with('_')
             ? named
             : ArrayOfFound(FindTypeNamed(picture, {name->schema, name->name.substr(1)}));
}

}  // namespace

std::string TypeFacts::name() const {
  return (is_array ? "_" : "") +
         (built_in != nullptr ? std::string(built_in->name) : enumeration->definition->name());
}

std::string_view TypeFacts::schema_name() const {
  return enumeration != nullptr ? enumeration->schema->name : "pg_catalog";
}

int TypeFacts::length() const {
  if (is_array) {
    return -1;
  }
  return built_in != nullptr ? built_in->length : static_cast<int>(sizeof(Oid));
}

bool TypeFacts::is_by_value() const {
  return length() == 1 || length() == 2 || length() == 4 || length() == 8;
}

char TypeFacts::alignment() const {
  const int own_length = built_in != nullptr ? built_in->length : 4;
  if (own_length == 8 || (built_in != nullptr && (built_in->oid == type_oid::kInterval ||
                                                  built_in->oid == type_oid::kTimeTz))) {
    return 'd';
  }
  if (length() == 2) {
    return 's';
  }
  return length() == 1 || length() == -2 || oid == type_oid::kName || oid == type_oid::kUuid ? 'c'
                                                                                             : 'i';
}

char TypeFacts::storage() const {
  if (oid == type_oid::kNumeric) {
    return 'm';
  }
  return length() == -1 && oid != type_oid::kInt2Vector && oid != type_oid::kOidVector ? 'x' : 'p';
}

Oid TypeFacts::collation() const {
  if (built_in == nullptr || built_in->category != 'S') {
    return 0;
  }
  return built_in->oid == type_oid::kName ? kCCollationOid : kDefaultCollationOid;
}

Oid TypeFacts::element() const {
  switch (oid) {
    case type_oid::kName:
      return type_oid::kInternalChar;
    case type_oid::kInt2Vector:
      return type_oid::kInt2;
    case type_oid::kOidVector:
      return type_oid::kOid;
    default:
      break;
  }
  if (!is_array) {
    return 0;
  }
  return built_in != nullptr ? built_in->oid : oid - 1;
}

Oid TypeFacts::operator_class() const { return OperatorClassOf(GenericTypeOf(*this)); }

Oid OperatorClassOf(Oid type) { return kFirstOperatorClassOid + type; }

TypeFacts FactsOf(const Picture& picture, Oid oid) {
  if (oid >= type_oid::kFirstEnum) {
    return {.oid = oid, .enumeration = picture.FindEnum(oid & ~1U), .is_array = (oid & 1U) != 0};
  }
  const BuiltInType* built_in = FindBuiltInOid(oid);
  return {
      .oid = oid, .built_in = built_in, .is_array = built_in != nullptr && built_in->oid != oid};
}

TypeFacts FactsOf(const Attribute& column) {
  return FactsOf(*column.relation->picture, OidOf(column.type));
}

std::optional<std::string> TypeText(const Picture& picture, Oid oid,
                                    std::optional<std::int32_t> modifier) {
  const TypeFacts type = FactsOf(picture, oid);
  if (!type.is_known()) {
    return std::nullopt;
  }
  const char* brackets = type.is_array ? "[]" : "";
  if (type.built_in != nullptr) {
    return WithModifierText(*type.built_in, modifier) + brackets;
  }
  const Enum& enumeration = *type.enumeration;
  return (picture.IsOnPath(enumeration) ? "" : Identifier(enumeration.schema->name) + ".") +
         Identifier(enumeration.definition->name()) + brackets;
}

std::optional<Oid> FindType(const Picture& picture, std::string_view text) {
  // A name, its modifiers, the words that may follow those, and the brackets of an array.
  static const RE2 kParts(
      R"((?is)((?:"[^"]*"|[^"(\[])*?)(?:\([-\d\s,]*\)([a-z\s]*?))?((?:\s*\[\d*\])*|\s+array)\s*)");
  std::string name;
  std::string rest;
  std::string brackets;
  if (!RE2::FullMatch({text.data(), text.size()}, kParts, &name, &rest, &brackets)) {
    return std::nullopt;
  }
  const std::optional<Oid> element = FindBareType(picture, rest.empty() ? name : name + " " + rest);
  return brackets.empty() ? element : ArrayOfFound(element);
}

Oid Procedure::argument() const {
  return std::array{kCStringOid, type, kInternalOid, type}.at(static_cast<int>(transfer));
}

Oid Procedure::result() const {
  return std::array{type, kCStringOid, type, type_oid::kBytea}.at(static_cast<int>(transfer));
}

const std::vector<Procedure>& Procedures() {
  static const std::vector<Procedure> procedures = [] {
    std::vector<Procedure> all;
    const auto add = [&](std::string_view stem, Oid type, Oid family) {
      for (Oid transfer = 0; transfer < kTransferEndings.size(); ++transfer) {
        all.push_back({FirstProcedureOf(family) + transfer,
                       std::string(stem) + kTransferEndings[transfer],
                       static_cast<Transfer>(transfer), type});
      }
    };
    add("array_", kAnyArrayOid, kArrayFamily);
    add("enum_", kAnyEnumOid, kEnumFamily);
    for (const BuiltInType& type : BuiltInTypes()) {
      add(type.function_stem, type.oid, type.oid);
    }
    return all;
  }();
  return procedures;
}

const Procedure& ProcedureOf(const TypeFacts& type, Transfer transfer) {
  const Oid own = type.built_in != nullptr ? type.oid : kEnumFamily;
  const Oid first = FirstProcedureOf(type.is_array ? kArrayFamily : own);
  return *std::ranges::find(Procedures(), first + static_cast<Oid>(transfer), &Procedure::oid);
}

}  // namespace orrery::pg_catalog
