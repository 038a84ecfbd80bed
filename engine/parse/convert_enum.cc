#include <algorithm>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"

namespace orrery::parser {

std::optional<ast::EnumChange> Converter::EnumChange(const Node& node) {
  // The name follows the word TYPE.
  const auto type_name = [&](Nodes parts) {
    return TableName(Names(parts, text_.tokens()[1].end()));
  };
  if (node.node_case == PG_QUERY__NODE__NODE_CREATE_ENUM_STMT) {
    const PgQuery__CreateEnumStmt& create = *node.create_enum_stmt;
    ast::CreateEnum result{type_name({create.type_name, create.n_type_name})};
    for (const Node* label : Nodes(create.vals, create.n_vals)) {
      result.labels.emplace_back(label->string->sval);
    }
    return result;
  }
  if (node.node_case == PG_QUERY__NODE__NODE_ALTER_ENUM_STMT) {
    const PgQuery__AlterEnumStmt& alter = *node.alter_enum_stmt;
    const auto says = [&](std::string_view word) {
      return std::ranges::any_of(text_.tokens().subspan(3),
                                 [&](const Token& token) { return token.Is(word); });
    };
    if (says("rename")) {
      Refuse(text_.tokens()[0].position, "RENAME VALUE",
             "Add the new label beside the old one, and UPDATE the rows.");
    }
    // The grammar gives an empty label as it gives none.
    const bool has_neighbour = *alter.new_val_neighbor != '\0' || says("before") || says("after");
    return ast::AddLabel{
        type_name({alter.type_name, alter.n_type_name}), alter.new_val,
        has_neighbour ? std::optional<std::string>(alter.new_val_neighbor) : std::nullopt,
        alter.new_val_is_after != 0, alter.skip_if_new_val_exists != 0};
  }
  if (node.node_case == PG_QUERY__NODE__NODE_RENAME_STMT &&
      node.rename_stmt->rename_type == PG_QUERY__OBJECT_TYPE__OBJECT_TYPE) {
    ast::TableName name = type_name(ItemsOf(*node.rename_stmt->object));
    return ast::RenameEnum{std::move(name), NameAfter("to", node.rename_stmt->newname)};
  }
  if (node.node_case == PG_QUERY__NODE__NODE_DROP_STMT &&
      node.drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_TYPE) {
    ast::DropEnums result{.if_exists = node.drop_stmt->missing_ok != 0};
    for (const Node* object : Nodes(node.drop_stmt->objects, node.drop_stmt->n_objects)) {
      const PgQuery__TypeName& name = *object->type_name;
      result.names.push_back(TableName(Names({name.names, name.n_names}, Position(name.location))));
    }
    return result;
  }
  return std::nullopt;
}

}  // namespace orrery::parser
