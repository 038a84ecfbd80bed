#pragma once

#include "engine/parse/ast.h"
#include "engine/parse/grammar.h"
#include "engine/parse/parser.h"
#include "engine/parse/statement_text.h"

namespace orrery::parser {

/// Reads the tree of the translation of `text`.
[[nodiscard]] ast::Statement ConvertStatement(const GrammarTree& tree, const StatementText& text);

/// `statement` is all of `text`, or a part that can run by itself.
[[nodiscard]] ParsedStatement ParsedFrom(ast::Statement statement, const StatementText& text);

}  // namespace orrery::parser
