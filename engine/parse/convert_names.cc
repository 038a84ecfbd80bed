#include <algorithm>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/type_names.h"

namespace orrery::parser {
namespace {

bool Spells(const Token& token, std::string_view folded) {
  return token.is_word() &&
         (token.text.starts_with('"') ? token.Spelling() == folded : token.Is(folded));
}

/// Whether `schema.name` may be a function, operator, collation or type that is built in.
bool HoldsBuiltIn(std::string_view schema, std::string_view name) {
  return SameName(schema, "pg_catalog") ||
         (SameName(schema, "information_schema") &&
          (name.starts_with("_pg_") || IsInformationSchemaType(name)));
}

bool MayPrecedeLabel(const Token& token) {
  return token.Is("as") || token.Is(")") || token.Is("end") || token.Is("null") ||
         token.Is("true") || token.Is("false") ||
         (token.kind != TokenKind::kSymbol && token.kind != TokenKind::kReservedWord);
}

}  // namespace

std::size_t Converter::Position(int location) {
  if (location < 0) {
    return furthest_;
  }
  const std::size_t position = text_.Position(static_cast<std::size_t>(location));
  furthest_ = std::max(furthest_, position);
  return position;
}

ast::Name Converter::Name(std::string_view folded, std::size_t from) {
  const Token* token = text_.StandsFor(folded);
  if (token == nullptr) {
    const std::span<const Token> rest = text_.TokensFrom(from);
    const auto found =
        std::ranges::find_if(rest, [&](const Token& t) { return Spells(t, folded); });
    if (found == rest.end()) {
      return {std::string(folded), from};
    }
    token = &*found;
  }
  furthest_ = std::max(furthest_, token->position);
  return {token->Spelling(), token->position};
}

ast::Names Converter::Names(Nodes strings, std::size_t from) {
  ast::Names names;
  for (const Node* string : strings) {
    names.push_back(Name(string->string->sval, names.empty() ? from : names.back().position + 1));
  }
  return names;
}

/// The same word may occur inside the item too, as in `sum(total) AS Total`.
ast::Name Converter::Label(std::string_view folded, std::size_t item_position) {
  const std::span<const Token> item = text_.TokensFrom(item_position);
  int depth = 0;
  for (std::size_t index = 1; index < item.size() && text_.StandsFor(folded) == nullptr; ++index) {
    const Token& before = item[index - 1];
    depth += static_cast<int>(before.Is("(")) - static_cast<int>(before.Is(")"));
    if (depth < 0 || (depth == 0 && before.Is(","))) {
      break;
    }
    if (depth == 0 && MayPrecedeLabel(before) && Spells(item[index], folded)) {
      return Name(folded, item[index].position);
    }
  }
  return Name(folded, item_position);
}

ast::TableName Converter::TableName(ast::Names parts) {
  if (parts.size() > 3 || (parts.size() == 3 && !SameName(parts[0].text, kCatalogName))) {
    FailAt(parts[0].position, ErrorCode::kNotFound,
           "There is no catalog \"{}\". The only one is \"{}\".", parts[0].text, kCatalogName);
  }
  return {parts.size() > 1 ? parts[parts.size() - 2].text : "", std::move(parts.back())};
}

ast::TableName Converter::TableName(const PgQuery__RangeVar& table) {
  ast::Names parts;
  std::size_t from = Position(table.location);
  for (const std::string_view part : {table.catalogname, table.schemaname, table.relname}) {
    if (!part.empty()) {
      parts.push_back(Name(part, from));
      from = parts.back().position + 1;
    }
  }
  return TableName(std::move(parts));
}

std::optional<ast::Alias> Converter::Alias(const PgQuery__Alias* alias) {
  if (alias == nullptr || alias->aliasname == StatementText::kUnnamedSubquery) {
    return std::nullopt;
  }
  ast::Name name = NextName(alias->aliasname);
  ast::Names columns = Names({alias->colnames, alias->n_colnames}, name.position + 1);
  return ast::Alias{std::move(name), std::move(columns)};
}

std::string Converter::BuiltInName(Nodes parts, std::size_t position) {
  for (const Node* schema : parts.first(parts.size() - 1)) {
    if (!HoldsBuiltIn(schema->string->sval, parts.back()->string->sval)) {
      FailAt(position, ErrorCode::kNotFound, "The schema \"{}\" has no functions or types.",
             Name(schema->string->sval, position).text);
    }
  }
  const std::string_view name = parts.back()->string->sval;
  const Token* long_name = text_.StandsFor(name);
  return LowerCase(long_name != nullptr ? long_name->text : name);
}

void Converter::CheckCollation(const PgQuery__CollateClause& collate) {
  const std::string name = BuiltInName({collate.collname, collate.n_collname}, furthest_);
  if (name != "c" && name != "posix" && name != "default" && name != "ucs_basic") {
    Refuse(Position(collate.location), "A collation other than \"C\"", "Text sorts by bytes.");
  }
}

Type Converter::TypeOf(const PgQuery__TypeName& name, ast::Names& enum_name,
                       std::string* interval_unit) {
  const std::size_t position = Position(name.location);
  if (name.n_array_bounds > 1 || name.setof != 0) {
    Refuse(position, "An array of several dimensions", "Use jsonb.");
  }
  const Nodes parts(name.names, name.n_names);
  if (parts.size() > 1
          ? !HoldsBuiltIn(parts[parts.size() - 2]->string->sval, parts.back()->string->sval)
          : !IsBuiltInType(parts[0]->string->sval) && name.n_typmods == 0) {
    const ast::TableName qualified = TableName(Names(parts, position));
    enum_name = {qualified.name};
    if (!qualified.schema.empty()) {
      enum_name.insert(enum_name.begin(), {qualified.schema, position});
    }
    return name.n_array_bounds > 0 ? Type::ArrayOf({TypeId::kEnum}) : Type{TypeId::kEnum};
  }
  std::vector<int> modifiers;
  for (const Node* modifier : Nodes(name.typmods, name.n_typmods)) {
    if (modifier->node_case != PG_QUERY__NODE__NODE_A_CONST ||
        modifier->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL) {
      Reject(position, "A type's length or precision must be a whole number.");
    }
    modifiers.push_back(modifier->a_const->ival->ival);
  }
  const ast::Name written{BuiltInName(parts, position), position};
  const Type type = ResolveType(written, modifiers);
  if (name.n_array_bounds > 0) {
    if (type.is_array()) {
      Refuse(position, "An array of several dimensions", "Use jsonb.");
    }
    return Type::ArrayOf(type);
  }
  if (type == kIntervalType && interval_unit != nullptr) {
    *interval_unit = IntervalUnit(written, modifiers);
  }
  return type;
}

}  // namespace orrery::parser
