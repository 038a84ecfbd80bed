#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/parse/tokens.h"

namespace orrery::parser {

/// One statement, and its translation into what PostgreSQL's grammar accepts: `?` becomes `$n`,
/// DESCRIBE becomes a query, TRY_CAST becomes CAST, and a name that the grammar would cut short
/// becomes a stand-in. A query's plain constants become `''`, so that queries which differ only in
/// those have one translation, and share its tree.
class StatementText {
 public:
  /// Requires: there are tokens. They, and the text that they point into, must outlive this.
  explicit StatementText(std::span<const Token> tokens);

  [[nodiscard]] std::span<const Token> tokens() const { return tokens_; }
  [[nodiscard]] const std::string& translation() const { return translation_; }
  [[nodiscard]] std::size_t parameter_count() const { return parameter_count_; }
  [[nodiscard]] bool is_describe() const { return is_describe_; }

  /// The place in the whole text of a byte of the translation.
  [[nodiscard]] std::size_t Position(std::size_t translated) const;
  /// The tokens from the one at `position` on.
  [[nodiscard]] std::span<const Token> TokensFrom(std::size_t position) const;
  /// The token that a parsed name stands in for, if it does.
  [[nodiscard]] const Token* StandsFor(std::string_view name) const;

  /// The constant at `position`, if the translation has left it out.
  [[nodiscard]] const Token* BlankedAt(std::size_t position) const;

  [[nodiscard]] bool IsTryCast(std::size_t position) const { return try_casts_.contains(position); }

  /// A number for the text within the first parentheses from `position` on. It is the same for
  /// texts that differ only in spacing and in the case of their words.
  [[nodiscard]] std::size_t NumberOfGroup(std::size_t position) const;

  /// Gives the alias `kUnnamedSubquery` to the subquery that opens at `position`.
  void NameSubquery(std::size_t position);
  static constexpr std::string_view kUnnamedSubquery = "\x02";

 private:
  [[nodiscard]] bool HasParameterMark(std::size_t begin, std::size_t end) const;
  void NumberGroups() const;
  void FindTryCasts();
  void FindBlanks();
  void Translate();
  std::size_t TranslateDescribe();
  void TranslateToken(std::size_t index);
  void CountParameter(const Token& token, std::size_t number, char style);

  std::span<const Token> tokens_;
  std::vector<std::size_t> parameter_marks_;
  /// The closing parentheses after which an alias goes.
  std::vector<const Token*> unnamed_subqueries_;
  /// The positions of the word TRY_CAST, where it is no name.
  std::set<std::size_t> try_casts_;
  /// For each token.
  std::vector<bool> is_blanked_;
  std::string translation_;
  /// Where each token starts in the translation.
  std::vector<std::size_t> starts_;
  /// By the position of each opening parenthesis. Filled on first use.
  mutable std::map<std::size_t, std::size_t> group_numbers_;
  std::size_t parameter_count_ = 0;
  std::optional<char> parameter_style_;
  bool is_describe_ = false;
};

}  // namespace orrery::parser
