#pragma once

#include <string_view>

#include "engine/parse/ast.h"
#include "engine/parse/parser.h"
#include "engine/parse/statement_text.h"

namespace orrery::parser {

/// Reads `protobuf`, which libpg_query gave for the translation of `text`.
[[nodiscard]] ast::Statement ConvertStatement(std::string_view protobuf, const StatementText& text);

/// `statement` is all of `text`, or a part that can run by itself.
[[nodiscard]] ParsedStatement ParsedFrom(ast::Statement statement, const StatementText& text);

}  // namespace orrery::parser
