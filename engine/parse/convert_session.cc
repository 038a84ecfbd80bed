#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::parser {

SessionCommand Converter::Set(const PgQuery__VariableSetStmt& set) {
  SessionCommand command{.tag = UpperCase(text_.tokens()[0].text), .is_local = set.is_local != 0};
  const Nodes arguments(set.args, set.n_args);
  const std::string_view name = set.name;
  switch (set.kind) {
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_VALUE: {
      std::vector<std::string> values;
      for (const Node* argument : arguments) {
        values.push_back(SettingValue(*argument, name));
      }
      command.assignments.push_back({set.name, std::move(values)});
      break;
    }
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_DEFAULT:
    case PG_QUERY__VARIABLE_SET_KIND__VAR_RESET:
      command.assignments.push_back({set.name});
      break;
    case PG_QUERY__VARIABLE_SET_KIND__VAR_RESET_ALL:
      command.resets_all = true;
      break;
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_MULTI:
      if (name == "TRANSACTION SNAPSHOT") {
        Refuse(furthest_, "SET TRANSACTION SNAPSHOT");
      }
      // The grammar names each mode as the setting that holds it for one transaction.
      command.is_local |= name == "TRANSACTION";
      for (const Node* mode : arguments) {
        command.assignments.push_back(
            {(name == "TRANSACTION" ? "" : "default_") + std::string(mode->def_elem->defname),
             std::vector{SettingValue(*mode->def_elem->arg, name)}});
      }
      break;
    default:
      Refuse(furthest_, "SET ... FROM CURRENT");
  }
  return command;
}

std::string Converter::SettingValue(const Node& value, std::string_view setting) {
  // Only SET TIME ZONE INTERVAL '...' has a cast.
  if (value.node_case == PG_QUERY__NODE__NODE_TYPE_CAST) {
    return "INTERVAL " + SettingValue(*value.type_cast->arg, setting);
  }
  if (value.node_case != PG_QUERY__NODE__NODE_A_CONST) {
    Reject(furthest_, "{} takes a constant. To compute it, call set_config().", setting);
  }
  const PgQuery__AConst& constant = *value.a_const;
  if (constant.val_case == PG_QUERY__A__CONST__VAL_IVAL) {
    return std::to_string(constant.ival->ival);
  }
  if (constant.val_case == PG_QUERY__A__CONST__VAL_FVAL) {
    return constant.fval->fval;
  }
  const std::span<const Token> rest = text_.TokensFrom(Position(constant.location));
  const bool is_name = !rest.empty() && rest.front().kind == TokenKind::kIdentifier;
  const Token* long_name = is_name ? text_.StandsFor(constant.sval->sval) : nullptr;
  return long_name != nullptr ? long_name->Spelling() : constant.sval->sval;
}

}  // namespace orrery::parser
