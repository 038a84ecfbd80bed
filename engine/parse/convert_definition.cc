#include <algorithm>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/decimal.h"

namespace orrery::parser {
namespace {

std::string_view ConstraintName(PgQuery__ConstrType type) {
  switch (type) {
    case PG_QUERY__CONSTR_TYPE__CONSTR_IDENTITY:
      return "An identity column";
    case PG_QUERY__CONSTR_TYPE__CONSTR_GENERATED:
      return "A generated column";
    case PG_QUERY__CONSTR_TYPE__CONSTR_EXCLUSION:
      return "An EXCLUDE constraint";
    default:
      return "DEFERRABLE or INITIALLY";
  }
}

bool IsCheckOrUnique(const PgQuery__Constraint& constraint) {
  return constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_CHECK ||
         constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_UNIQUE;
}

}  // namespace

ast::TableName Converter::NewTableName(const PgQuery__RangeVar& table) {
  // PostgreSQL's letters: u for UNLOGGED and t for TEMPORARY.
  if (*table.relpersistence == 'u') {
    Refuse(Position(table.location), "UNLOGGED");
  }
  ast::TableName name = TableName(table);
  if (*table.relpersistence == 't') {
    if (!name.schema.empty() && !LowerCase(name.schema).starts_with(kOwnTemporarySchema)) {
      Reject(name.name.position, "A temporary table or view cannot be in the schema \"{}\".",
             name.schema);
    }
    name.schema = kOwnTemporarySchema;
  }
  return name;
}

ast::CreateTable Converter::CreateTable(const PgQuery__CreateStmt& create) {
  ast::CreateTable result{NewTableName(*create.relation), create.if_not_exists != 0};
  if (create.partspec != nullptr || create.partbound != nullptr) {
    Refuse(furthest_, "Partitioning", "Sort the table with WITH (sort_key = '...') instead.");
  }
  if (create.n_inh_relations > 0 || create.of_typename != nullptr) {
    Refuse(furthest_, "INHERITS or OF");
  }
  if (*create.tablespacename != '\0' || *create.access_method != '\0') {
    Refuse(furthest_, "TABLESPACE or USING");
  }
  result.on_commit = OnCommit(create.oncommit);
  for (const Node* element : Nodes(create.table_elts, create.n_table_elts)) {
    if (element->node_case == PG_QUERY__NODE__NODE_COLUMN_DEF) {
      AddColumn(*element->column_def, result.elements);
    } else if (element->node_case == PG_QUERY__NODE__NODE_CONSTRAINT) {
      AddKey(*element->constraint, nullptr, result.elements);
    } else {
      result.elements.likes.push_back(
          Like(*element->table_like_clause, result.elements.columns.size()));
    }
  }
  result.options = Options({create.options, create.n_options});
  return result;
}

ast::CreateTable Converter::CreateTableAs(const PgQuery__CreateTableAsStmt& create) {
  ast::CreateTable result = CreateTableAs(*create.into, *create.query);
  result.if_not_exists = create.if_not_exists != 0;
  return result;
}

ast::CreateTable Converter::CreateTableAs(const PgQuery__IntoClause& into, const Node& query) {
  const std::size_t start = furthest_;
  ast::CreateTable result{NewTableName(*into.rel)};
  if (*into.table_space_name != '\0' || *into.access_method != '\0') {
    Refuse(furthest_, "TABLESPACE or USING");
  }
  result.on_commit = OnCommit(into.on_commit);
  result.column_names = Names({into.col_names, into.n_col_names}, furthest_ + 1);
  result.options = Options({into.options, into.n_options});
  // SELECT INTO has its table in the middle of the query.
  furthest_ = &into == into_ ? start : furthest_;
  result.query = Query(query);
  result.with_no_data = into.skip_data != 0;
  return result;
}

ast::Like Converter::Like(const PgQuery__TableLikeClause& like, std::size_t place) {
  // The bits of `TableLikeOption`, from PostgreSQL's parsenodes.h.
  return {.table = TableName(*like.relation),
          .place = place,
          .with_defaults = (like.options & 0x8) != 0,
          .with_indexes = (like.options & 0x40) != 0,
          .with_constraints = (like.options & 0x4) != 0,
          .with_comments = (like.options & 0x1) != 0};
}

ast::Default Converter::Default(const Node& value, std::size_t from, std::size_t limit) {
  const std::span<const Token> rest = text_.TokensFrom(from);
  const auto first =
      std::ranges::find_if(rest, [](const Token& token) { return token.Is("default"); }) + 1;
  auto end = first;
  for (int depth = 0; end != rest.end() && end->position < limit; ++end) {
    depth += static_cast<int>(end->Is("(") || end->Is("[")) -
             static_cast<int>(end->Is(")") || end->Is("]"));
    if (depth < 0 || (depth == 0 && end->Is(","))) {
      break;
    }
  }
  return {Expr(value), std::string(first->text.data(), (end - 1)->end() - first->position)};
}

Type Converter::ColumnType(const PgQuery__ColumnDef& column, ast::Names& enum_name) {
  const Type type = TypeOf(*column.type_name, enum_name);
  if (column.coll_clause != nullptr) {
    CheckCollation(*column.coll_clause);
  }
  if (*column.compression != '\0' || column.n_fdwoptions > 0) {
    Refuse(Position(column.location), "COMPRESSION or OPTIONS for a column");
  }
  if (!type.element().is_floating_decimal()) {
    return type;
  }
  return type.is_array() ? Type::ArrayOf(kBareNumericColumnType) : kBareNumericColumnType;
}

void Converter::AddColumn(const PgQuery__ColumnDef& column, ast::TableElements& elements) {
  ast::ColumnDeclaration result{Name(column.colname, Position(column.location))};
  result.type = ColumnType(column, result.enum_name);
  for (std::size_t index = 0; index < column.n_constraints; ++index) {
    const PgQuery__Constraint& constraint = *column.constraints[index]->constraint;
    if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL) {
      result.not_null = true;
    } else if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_DEFAULT) {
      if (result.default_value) {
        Reject(Position(constraint.location), "Column \"{}\" has two defaults.", result.name.text);
      }
      const std::size_t limit =
          index + 1 < column.n_constraints
              ? text_.Position(column.constraints[index + 1]->constraint->location)
              : std::string::npos;
      result.default_value = Default(*constraint.raw_expr, Position(constraint.location), limit);
    } else if (constraint.contype != PG_QUERY__CONSTR_TYPE__CONSTR_NULL) {
      AddKey(constraint, &result.name, elements);
    }
  }
  elements.columns.push_back(std::move(result));
}

void Converter::AddKey(const PgQuery__Constraint& key, const ast::Name* column,
                       ast::TableElements& elements) {
  if (IsCheckOrUnique(key)) {
    elements.constraints.push_back(Constraint(key, column));
    return;
  }
  const std::size_t position = Position(key.location);
  const std::string name = *key.conname != '\0' ? NextName(key.conname).text : "";
  const auto columns = [&](Nodes listed) {
    return column != nullptr ? ast::Names{*column} : Names(listed, position + 1);
  };
  if (key.deferrable != 0 || key.initdeferred != 0) {
    Refuse(position, "DEFERRABLE or INITIALLY");
  }
  if (key.contype == PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY) {
    if (!elements.primary_key.empty()) {
      Reject(position,
             "A table has one primary key. For several columns write PRIMARY KEY (a, b).");
    }
    if (key.n_including > 0 || key.n_options > 0 || *key.indexspace != '\0' ||
        *key.indexname != '\0') {
      Refuse(position, "An index option for a primary key");
    }
    elements.primary_key = columns({key.keys, key.n_keys});
    elements.primary_key_name = name;
    return;
  }
  if (key.contype != PG_QUERY__CONSTR_TYPE__CONSTR_FOREIGN) {
    Refuse(position, ConstraintName(key.contype));
  }
  // PostgreSQL's letters: a for NO ACTION, c for CASCADE and s for MATCH SIMPLE.
  const char on_delete = *key.fk_del_action;
  if (*key.fk_upd_action != 'a' || (on_delete != 'a' && on_delete != 'c') ||
      *key.fk_matchtype != 's') {
    Refuse(position, "ON UPDATE, ON DELETE or MATCH FULL",
           "A row whose key is missing stays, and matches nothing.");
  }
  ast::ForeignKey result{columns({key.fk_attrs, key.n_fk_attrs}), TableName(*key.pktable)};
  result.target_columns = Names({key.pk_attrs, key.n_pk_attrs}, furthest_ + 1);
  result.name = name;
  if (on_delete == 'c') {
    result.cascade = position;
  }
  elements.foreign_keys.push_back(std::move(result));
}

std::vector<ast::TableOption> Converter::Options(Nodes options) {
  std::vector<ast::TableOption> result;
  for (const Node* node : options) {
    const PgQuery__DefElem& option = *node->def_elem;
    ast::Name name = Name(option.defname, Position(option.location));
    if (option.arg == nullptr || option.arg->node_case != PG_QUERY__NODE__NODE_STRING) {
      Reject(name.position, "Give the option in single quotes: {} = '...'.", name.text);
    }
    result.push_back({std::move(name), option.arg->string->sval});
  }
  return result;
}

ast::CreateView Converter::CreateView(const PgQuery__ViewStmt& view) {
  ast::CreateView result{NewTableName(*view.view), view.replace != 0};
  if (view.n_options > 0 ||
      view.with_check_option != PG_QUERY__VIEW_CHECK_OPTION__NO_CHECK_OPTION) {
    Refuse(furthest_, "An option for a view");
  }
  // Its name follows the words RECURSIVE VIEW.
  if ((text_.TokensFrom(Position(view.view->location)).data() - 2)->Is("recursive")) {
    Refuse(furthest_, "CREATE RECURSIVE VIEW", "Write CREATE VIEW ... AS WITH RECURSIVE.");
  }
  DefineView({view.aliases, view.n_aliases}, *view.query, text_.tokens(), result);
  return result;
}

ast::CreateView Converter::CreateMaterializedView(const PgQuery__CreateTableAsStmt& create) {
  const PgQuery__IntoClause& into = *create.into;
  ast::CreateView result{.view = NewTableName(*into.rel),
                         .is_materialized = true,
                         .if_not_exists = create.if_not_exists != 0,
                         .with_no_data = into.skip_data != 0};
  if (into.n_options > 0 || *into.table_space_name != '\0' || *into.access_method != '\0') {
    Refuse(furthest_, "WITH, TABLESPACE or USING for a materialized view");
  }
  std::span<const Token> tokens = text_.tokens();
  if (result.with_no_data) {
    tokens = tokens.first(tokens.size() - 3);
  } else if (tokens.back().Is("data") && tokens[tokens.size() - 2].Is("with")) {
    tokens = tokens.first(tokens.size() - 2);
  }
  DefineView({into.col_names, into.n_col_names}, *create.query, tokens, result);
  return result;
}

void Converter::DefineView(Nodes column_names, const Node& query, std::span<const Token> tokens,
                           ast::CreateView& view) {
  view.column_names = Names(column_names, furthest_ + 1);
  const std::span<const Token> rest = text_.TokensFrom(furthest_ + 1);
  const auto as = std::ranges::find_if(rest, [](const Token& token) { return token.Is("as"); });
  const Token& first = *(as + 1);
  if (text_.parameter_count() > 0) {
    Reject(first.position, "A view cannot have parameters.");
  }
  view.query_text.assign(first.text.data(), tokens.back().end() - first.position);
  view.query = Query(query);
}

ast::Drop Converter::Drop(const PgQuery__DropStmt& drop) {
  ast::Drop::Kind kind = ast::Drop::Kind::kTable;
  if (drop.remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW) {
    kind = ast::Drop::Kind::kView;
  } else if (drop.remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW) {
    kind = ast::Drop::Kind::kMaterializedView;
  } else if (drop.remove_type != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    RefuseStatement();
  }
  ast::Drop result{.kind = kind,
                   .if_exists = drop.missing_ok != 0,
                   .cascade = drop.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE};
  for (const Node* name : Nodes(drop.objects, drop.n_objects)) {
    result.names.push_back(TableName(Names(ItemsOf(*name), furthest_ + 1)));
  }
  return result;
}

}  // namespace orrery::parser
