#include "engine/parse/keywords.h"

#include <absl/cleanup/cleanup.h>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include <span>
#include <string_view>

#include "engine/parse/names.h"
#include "engine/parse/tokens.h"

namespace orrery::parser {

const std::map<std::string, KeywordUse, std::less<>>& Keywords() {
  // The grammar names each keyword's token after it, some with "_P" added.
  static const auto keywords = [] {
    std::string words;
    for (const ProtobufCEnumValue& token :
         std::span(pg_query__token__descriptor.values, pg_query__token__descriptor.n_values)) {
      const std::string_view name = token.name;
      words += LowerCase(name.substr(0, name.size() - (name.ends_with("_P") ? 2 : 0))) + " ";
    }
    std::map<std::string, KeywordUse, std::less<>> found;
    for (const Token& token : Tokenize(words)) {
      if (token.kind != TokenKind::kIdentifier) {
        found.emplace(token.text, token.use);
      }
    }
    return found;
  }();
  return keywords;
}

bool IsBareLabel(const std::string& keyword) {
  const PgQueryParseResult result = pg_query_parse(("SELECT 1 " + keyword).c_str());
  const absl::Cleanup free_result = [&] { pg_query_free_parse_result(result); };
  return result.error == nullptr &&
         std::string_view(result.parse_tree).find(R"("name":)") != std::string_view::npos;
}

}  // namespace orrery::parser
