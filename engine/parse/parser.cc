#include "engine/parse/parser.h"

#include <algorithm>
#include <span>
#include <string>
#include <variant>

#include "engine/parse/ast.h"
#include "engine/parse/connection_command.h"
#include "engine/parse/convert_statement.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/grammar.h"
#include "engine/parse/names.h"
#include "engine/parse/nesting.h"
#include "engine/parse/sql_limits.h"
#include "engine/parse/statement_text.h"
#include "engine/parse/tokens.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

using parser::StatementText;
using parser::Token;
using parser::TokenKind;

/// The grammar would take these words for the left table's alias, and run an ordinary join.
void RefuseOtherDialectsJoins(std::span<const Token> tokens) {
  for (std::size_t index = 1; index + 1 < tokens.size(); ++index) {
    const Token& word = tokens[index];
    const Token& before = tokens[index - 1];
    const Token& next = tokens[index + 1];
    if (word.kind != TokenKind::kIdentifier ||
        !(next.Is("join") || next.Is("left") || next.Is("right") || next.Is("inner") ||
          next.Is("full")) ||
        before.Is("as") || before.Is("from") || before.Is("join") ||
        (before.kind == TokenKind::kSymbol && !before.Is(")"))) {
      continue;
    }
    if (word.Is("asof")) {
      Refuse(word.position, "ASOF JOIN",
             "Give the dimension a time key, WITH (time_key = '...'), and name a time column in "
             "the foreign key: a plain JOIN is then as-of.");
    }
    if (word.Is("semi") || word.Is("anti")) {
      Refuse(word.position, UpperCase(word.text) + " JOIN", "Use EXISTS or NOT EXISTS.");
    }
    if (word.Is("positional")) {
      Refuse(word.position, "POSITIONAL JOIN");
    }
  }
}

[[noreturn]] void FailToParse(std::string_view message, std::size_t position,
                              const StatementText& text) {
  if (!message.starts_with("syntax error")) {
    FailAt(position, sqlstate::kSyntaxError, "Syntax error: {}.",
           message.substr(0, message.find(" at or near ")));
  }
  const std::span<const Token> rest = text.TokensFrom(position);
  if (rest.empty()) {
    FailAt(position, sqlstate::kSyntaxError, "Syntax error: the statement ends too early.");
  }
  const Token& token = rest.front();
  if (token.kind == TokenKind::kLiteral) {
    FailAt(position, sqlstate::kSyntaxError, "Syntax error at this value.");
  }
  std::string hint;
  if (token.text.find('`') != std::string_view::npos) {
    hint = " Names are quoted with double quotes.";
  } else if (&token == text.tokens().data()) {
    const std::vector<std::string> verbs = {
        "SELECT",   "WITH",      "EXPLAIN", "DESCRIBE", "SHOW",     "CREATE", "ALTER",
        "DROP",     "INSERT",    "UPDATE",  "DELETE",   "TRUNCATE", "BEGIN",  "COMMIT",
        "ROLLBACK", "SAVEPOINT", "MERGE",   "GRANT",    "REVOKE"};
    hint = Suggestion(token.text, verbs);
  } else if (token.kind == TokenKind::kReservedWord) {
    hint = " If this reserved word is meant as a name, put it in double quotes.";
  }
  FailAt(position, sqlstate::kSyntaxError, "Syntax error at \"{}\".{}", token.text, hint);
}

ast::Statement Parse(StatementText& text) {
  while (true) {
    const auto outcome = parser::ApplyGrammar(text.translation());
    if (const auto* tree = std::get_if<parser::GrammarTree>(&outcome)) {
      return parser::ConvertStatement(*tree, text);
    }
    const auto& [message, offset] = std::get<parser::GrammarError>(outcome);
    const std::size_t position = text.Position(offset);
    if (!message.ends_with("in FROM must have an alias")) {
      FailToParse(message, position, text);
    }
    text.NameSubquery(position);
  }
}

ParsedStatement ParseStatement(std::span<const Token> tokens) {
  const std::size_t offset = tokens.front().position;
  if (tokens.size() > kMaxStatementTokens) {
    Reject(offset, "The statement has more than {} tokens. Use `orrery load` for bulk data.",
           kMaxStatementTokens);
  }
  parser::CheckNesting(tokens);
  RefuseOtherDialectsJoins(tokens);
  StatementText text(tokens);
  ParsedStatement parsed = parser::ParsedFrom(Parse(text), text);
  if (const ConnectionCommand* command = parsed.connection_command();
      command != nullptr && std::holds_alternative<PrepareNamed>(command->body)) {
    parsed.parameter_count = 0;  // They are those of the statement that it prepares.
  }
  return parsed;
}

std::vector<Token> TokensWithinLimit(std::string_view text) {
  if (text.size() > kMaxSqlBytes) {
    Reject(0, "The SQL text is longer than {} MiB. Use `orrery load` for bulk data.",
           kMaxSqlBytes >> 20);
  }
  return parser::Tokenize(text);
}

}  // namespace

const TransactionControl* ParsedStatement::control() const {
  return std::get_if<TransactionControl>(&tree->body);
}

const SessionCommand* ParsedStatement::session_command() const {
  return std::get_if<SessionCommand>(&tree->body);
}

const ConnectionCommand* ParsedStatement::connection_command() const {
  const auto* command = std::get_if<std::shared_ptr<const ConnectionCommand>>(&tree->body);
  return command == nullptr ? nullptr : command->get();
}

std::vector<ParsedStatement> ParseSql(std::string_view text) {
  const std::vector<Token> tokens = TokensWithinLimit(text);
  std::vector<ParsedStatement> statements;
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto last = std::find_if(first, tokens.end(), [](const Token& t) { return t.Is(";"); });
    if (first != last) {
      statements.push_back(ParseStatement({first, last}));
    }
    first = last == tokens.end() ? last : last + 1;
  }
  return statements;
}

std::shared_ptr<const ast::Expr> ParseExpression(std::string_view text) {
  std::vector<Token> tokens = TokensWithinLimit(text);
  if (const auto end = std::ranges::find(tokens, ";", &Token::text); end != tokens.end()) {
    Reject(end->position, "Expected one expression, without a semicolon.");
  }
  // Nothing but RETURNING can follow the condition of a DELETE.
  tokens.insert(tokens.begin(), {{TokenKind::kKeyword, 0, "DELETE"},
                                 {TokenKind::kReservedWord, 0, "FROM"},
                                 {TokenKind::kIdentifier, 0, "t"},
                                 {TokenKind::kReservedWord, 0, "WHERE"}});
  const std::shared_ptr<const ast::Statement> tree = ParseStatement(tokens).tree;
  if (!std::get<ast::Delete>(tree->body).returning.empty()) {
    Reject(std::get<ast::Delete>(tree->body).returning[0].value.position,
           "Expected one expression, without RETURNING.");
  }
  return {tree, &*std::get<ast::Delete>(tree->body).where};
}

}  // namespace orrery
