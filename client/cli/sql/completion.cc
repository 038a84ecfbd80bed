#include "client/cli/sql/completion.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>

#include "client/cli/output/format.h"
#include "client/cli/sql/session.h"
#include "client/cli/sql/statement_splitter.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

using Words = std::vector<std::string>;
using Tables = std::vector<const TableDescription*>;

constexpr const char* kKeywords =
    "ALTER ANALYZE BETWEEN CREATE DELETE DISTINCT DROP EXPLAIN FILTER FROM GROUP HAVING INSERT "
    "INTO JOIN LEFT LIMIT OFFSET ORDER PRIMARY REFERENCES SELECT TABLE TRUNCATE UNION UPDATE "
    "VALUES WHERE WITH";

/// Names without their quotes, and each other mark alone. `last_start` is where the last begins.
Words Tokenize(std::string_view text, std::size_t& last_start) {
  Words tokens;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (absl::ascii_isspace(text[at])) {
      continue;
    }
    last_start = at;
    if (text[at] == '"') {
      end = std::min(text.find('"', at + 1), text.size());
      tokens.emplace_back(text.substr(at + 1, end++ - at - 1));
      continue;
    }
    if (IsNameByte(text[at]) || text[at] == '\\') {
      end = std::find_if_not(text.begin() + end, text.end(), IsNameByte) - text.begin();
    }
    tokens.emplace_back(text.substr(at, end - at));
  }
  return tokens;
}

bool IsOneOf(const std::string& word, const Words& choices) {
  return std::ranges::any_of(choices,
                             [&](auto& choice) { return absl::EqualsIgnoreCase(word, choice); });
}

class Scope {
 public:
  Scope(const std::vector<TableDescription>& tables, Words statement)
      : tables_(tables), statement_(std::move(statement)) {}

  /// The tables that the statement names, or all of them while it names none.
  [[nodiscard]] Tables Mentioned() const {
    Tables named;
    Tables all;
    for (const TableDescription& table : tables_) {
      all.push_back(&table);
    }
    for (std::size_t i = 0; i < statement_.size(); ++i) {
      std::ranges::copy(NamedAt(i), std::back_inserter(named));
    }
    return named.empty() ? all : named;
  }

  /// Where the first name of a dotted path leads.
  [[nodiscard]] Tables Start(const std::string& name) const {
    for (std::size_t i = 1; i < statement_.size(); ++i) {
      const std::size_t table = i - (i > 1 && IsOneOf(statement_[i - 1], {"as"}) ? 2 : 1);
      if (IsOneOf(statement_[i], {name}) && !NamedAt(table).empty()) {
        return NamedAt(table);
      }
    }
    Tables followed = Follow(Mentioned(), name);
    for (std::size_t i = statement_.size(); followed.empty() && i-- > 0;) {
      if (IsOneOf(statement_[i], {name}) && !NamedAt(i).empty()) {
        return NamedAt(i);
      }
    }
    return followed;
  }

  [[nodiscard]] Tables Follow(const Tables& from, const std::string& column) const {
    for (const TableDescription* table : from) {
      for (const ForeignKeyDescription& key : table->foreign_keys) {
        if (IsOneOf(column, key.columns)) {
          return Named(key.target());
        }
      }
    }
    return {};
  }

  /// Without a schema, the one that the search path finds.
  [[nodiscard]] Tables Named(const QualifiedName& name) const {
    const auto found = std::ranges::find_if(tables_, [&](auto& table) {
      return IsOneOf(table.name, {name.name}) &&
             (name.schema.empty() ? table.is_visible : IsOneOf(table.schema, {name.schema}));
    });
    return found == tables_.end() ? Tables{} : Tables{&*found};
  }

 private:
  [[nodiscard]] Tables NamedAt(std::size_t word) const {
    return Named(
        {word >= 2 && statement_[word - 1] == "." ? statement_[word - 2] : "", statement_[word]});
  }

  const std::vector<TableDescription>& tables_;
  Words statement_;
};

}  // namespace

Completions Complete(std::string_view before, std::string_view after,
                     const std::vector<TableDescription>& tables) {
  std::size_t start = 0;
  const Scope scope(tables, Tokenize(std::string(before).append(after), start));
  Words tokens = Tokenize(before, start);
  Completions found;
  std::string prefix;
  const bool in_quotes = std::ranges::count(before, '"') % 2 == 1;
  if (!tokens.empty() && (in_quotes || IsNameByte(before.back()) || before.back() == '\\')) {
    prefix = tokens.back();
    tokens.pop_back();
    found.replaced_bytes = before.size() - start;
  }
  const std::string previous = tokens.empty() ? "" : tokens.back();

  std::set<std::string> words;
  const auto offer = [&](const std::string& name, const std::string& spelling) {
    if (absl::StartsWithIgnoreCase(name, prefix)) {
      words.insert(spelling);
    }
  };
  const auto offer_columns = [&](const Tables& owners) {
    for (const TableDescription* table : owners) {
      for (const ColumnDescription& column : table->columns) {
        offer(column.name, QuoteName(column.name));
      }
    }
  };
  if (prefix.starts_with('\\')) {
    for (const std::string& command : Session::BackslashCommands()) {
      offer(command, command);
    }
  } else if (previous == "\\format") {
    for (const auto& [name, format] : FormatNames()) {
      if (format != Format::kParquet) {
        offer(name, name);
      }
    }
  } else if (previous == "." && tokens.size() >= 2) {
    std::size_t first = tokens.size() - 2;
    while (first >= 2 && tokens[first - 1] == ".") {
      first -= 2;
    }
    Tables owners =
        first + 2 < tokens.size() ? scope.Named({tokens[first], tokens[first + 2]}) : Tables{};
    std::size_t step = first + (owners.empty() ? 2 : 4);
    for (owners = owners.empty() ? scope.Start(tokens[first]) : owners; step < tokens.size();
         step += 2) {
      owners = scope.Follow(owners, tokens[step]);
    }
    offer_columns(owners);
    for (const TableDescription& table : tables) {
      if (first + 2 == tokens.size() && IsOneOf(table.schema, {tokens[first]})) {
        offer(table.name, QuoteName(table.name));
      }
    }
  } else if (IsOneOf(previous, {"from", "join", "into", "update", "table", "truncate", "references",
                                "\\d"})) {
    for (const TableDescription& table : tables) {
      offer(table.is_visible ? table.name : table.schema,
            table.is_visible ? QuoteName(table.name)
                             : QuoteName(table.schema) + "." + QuoteName(table.name));
    }
  } else {
    offer_columns(tokens.empty() ? Tables{} : scope.Mentioned());
    const Words keywords = absl::StrSplit(kKeywords, ' ');
    for (const std::string& keyword : prefix.empty() ? Words{} : keywords) {
      offer(keyword,
            absl::ascii_islower(prefix.front()) ? absl::AsciiStrToLower(keyword) : keyword);
    }
  }
  found.words.assign(words.begin(), words.end());
  return found;
}

}  // namespace orrery::cli
