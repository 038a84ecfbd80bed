// What PostgreSQL's tools call to find objects by name, show sizes and check on the server.

#include <array>
#include <cstdlib>

#include "engine/expression/object_names.h"
#include "engine/functions/registry.h"
#include "engine/parse/names.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

using Integer = std::int64_t;

constexpr Integer kUtf8Encoding = 6;

/// A unit is used for up to 10,239 of it.
std::string PrettySize(Integer bytes) {
  constexpr Integer kLimit = 10 * 1024;
  if (bytes > -kLimit && bytes < kLimit) {
    return fmt::format("{} bytes", bytes);
  }
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB", "PB"};
  Integer halves = bytes / 512;
  std::size_t unit = 0;
  for (; unit + 1 < kUnits.size() && std::abs(halves) >= 2 * kLimit - 1; ++unit) {
    halves /= 1024;
  }
  return fmt::format("{} {}", (halves + (halves < 0 ? -1 : 1)) / 2, kUnits[unit]);
}

template <const Type& kType>
ExpressionPtr ExpandObjectSearch(ExpressionList arguments, const ExpressionContext& context) {
  return MakeObjectSearch(std::move(arguments[0]), kType, context);
}

}  // namespace

void AddToolFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddExpanded("to_regclass", {kText}, ExpandObjectSearch<kRegClassType>);
  registry.AddExpanded("to_regtype", {kText}, ExpandObjectSearch<kRegTypeType>);
  registry.AddExpanded("to_regproc", {kText}, ExpandObjectSearch<kRegProcType>);
  registry.AddExpanded("to_regnamespace", {kText}, ExpandObjectSearch<kRegNamespaceType>);
  registry.AddExpanded("to_regrole", {kText}, ExpandObjectSearch<kRegRoleType>);

  registry.Add("pg_size_pretty", {kInteger}, kTextType, PrettySize);
  registry.Add("pg_encoding_to_char", {kInteger}, kNameType, [](Integer encoding) {
    return std::string_view(encoding == kUtf8Encoding ? "UTF8" : "");
  });
  registry.Add("pg_char_to_encoding", {kText}, kIntegerType, [](std::string_view name) {
    return SameName(name, "UTF8") || SameName(name, "UTF-8") ? kUtf8Encoding : -1;
  });
  registry.Add("pg_client_encoding", {}, kNameType, [] { return std::string_view("UTF8"); });
  registry.AddAlias("getdatabaseencoding", "pg_client_encoding");
  // Pools call it to reset a connection. No function takes such a lock, so none is held.
  registry.Add("pg_advisory_unlock_all", {}, kTextType, [] { return std::string_view(""); });
}

}  // namespace orrery
