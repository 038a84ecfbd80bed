#include <memory>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"

namespace orrery::parser {
namespace {

/// The bits of `WindowDef.frame_options`, from PostgreSQL's parsenodes.h.
enum FrameOption {
  kExplicit = 0x1,
  kRows = 0x4,
  kGroups = 0x8,
  kStartCurrentRow = 0x200,
  kStartPreceding = 0x800,
  kStartFollowing = 0x2000,
  kExcludeCurrentRow = 0x8000,
  kExcludeGroup = 0x10000,
  kExcludeTies = 0x20000,
};

/// The bits of a frame's end are those of its start, one place higher.
ast::FrameEdge::Kind EdgeKind(int start_options) {
  if ((start_options & kStartCurrentRow) != 0) {
    return ast::FrameEdge::Kind::kCurrent;
  }
  if ((start_options & kStartPreceding) != 0) {
    return ast::FrameEdge::Kind::kPreceding;
  }
  return (start_options & kStartFollowing) != 0 ? ast::FrameEdge::Kind::kFollowing
                                                : ast::FrameEdge::Kind::kUnbounded;
}

ast::Frame::Unit FrameUnit(int options) {
  if ((options & kRows) != 0) {
    return ast::Frame::Unit::kRows;
  }
  return (options & kGroups) != 0 ? ast::Frame::Unit::kGroups : ast::Frame::Unit::kRange;
}

ast::Frame::Exclusion FrameExclusion(int options) {
  if ((options & kExcludeCurrentRow) != 0) {
    return ast::Frame::Exclusion::kCurrentRow;
  }
  if ((options & kExcludeGroup) != 0) {
    return ast::Frame::Exclusion::kGroup;
  }
  return (options & kExcludeTies) != 0 ? ast::Frame::Exclusion::kTies
                                       : ast::Frame::Exclusion::kNone;
}

ast::SetOperation::Kind KindOf(PgQuery__SetOperation operation) {
  if (operation == PG_QUERY__SET_OPERATION__SETOP_UNION) {
    return ast::SetOperation::Kind::kUnion;
  }
  return operation == PG_QUERY__SET_OPERATION__SETOP_INTERSECT ? ast::SetOperation::Kind::kIntersect
                                                               : ast::SetOperation::Kind::kExcept;
}

ast::Join::Kind KindOf(PgQuery__JoinType type) {
  switch (type) {
    case PG_QUERY__JOIN_TYPE__JOIN_LEFT:
      return ast::Join::Kind::kLeft;
    case PG_QUERY__JOIN_TYPE__JOIN_RIGHT:
      return ast::Join::Kind::kRight;
    case PG_QUERY__JOIN_TYPE__JOIN_FULL:
      return ast::Join::Kind::kFull;
    default:
      return ast::Join::Kind::kInner;
  }
}

}  // namespace

ast::QueryPtr Converter::Query(const Node& node) {
  if (node.node_case != PG_QUERY__NODE__NODE_SELECT_STMT) {
    Refuse(furthest_, "A statement other than a query in this place");
  }
  return Query(*node.select_stmt);
}

ast::QueryPtr Converter::Query(const PgQuery__SelectStmt& select) {
  auto query = std::make_shared<ast::Query>();
  query->with = With(select.with_clause);
  if (select.op != PG_QUERY__SET_OPERATION__SETOP_NONE) {
    ast::SetOperation operation{KindOf(select.op), select.all != 0, Query(*select.larg),
                                Query(*select.rarg)};
    query->position = operation.left->position;
    query->body = std::move(operation);
  } else if (select.n_values_lists > 0) {
    ast::Values values;
    for (const Node* row : Nodes(select.values_lists, select.n_values_lists)) {
      values.rows.push_back(Exprs(ItemsOf(*row)));
    }
    query->position = values.rows[0][0].position;
    query->body = std::move(values);
  } else {
    const bool is_empty = select.n_target_list == 0;
    if (is_empty && &select != tested_for_rows_) {
      Reject(furthest_, "SELECT needs at least one column.");
    }
    query->position = is_empty ? furthest_ : Position(select.target_list[0]->res_target->location);
    ast::Select& body = query->body.emplace<ast::Select>(Select(select));
    if (is_empty) {
      body.items.push_back({{ast::ExprKind::kNull, query->position}});
    }
  }
  query->order = Order({select.sort_clause, select.n_sort_clause});
  query->limit = OptionalExpr(select.limit_count);
  query->offset = OptionalExpr(select.limit_offset);
  query->with_ties = select.limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES;
  if (select.n_locking_clause > 0) {
    Refuse(furthest_, "FOR UPDATE or FOR SHARE", "Every query reads a snapshot.");
  }
  return query;
}

ast::Select Converter::Select(const PgQuery__SelectStmt& select) {
  if (select.into_clause != nullptr && select.into_clause != into_) {
    Reject(Position(select.into_clause->rel->location),
           "INTO can only stand in the first SELECT of a statement.");
  }
  ast::Select result;
  if (select.n_distinct_clause > 0) {
    result.distinct = select.distinct_clause[0]->node_case == PG_QUERY__NODE__NODE__NOT_SET;
    if (!result.distinct) {
      result.distinct_on = Exprs({select.distinct_clause, select.n_distinct_clause});
    }
  }
  result.items = SelectItems({select.target_list, select.n_target_list});
  result.from = From({select.from_clause, select.n_from_clause});
  result.where = OptionalExpr(select.where_clause);
  result.group_by = Exprs({select.group_clause, select.n_group_clause});
  result.distinct_grouping_sets = select.group_distinct != 0;
  result.having = OptionalExpr(select.having_clause);
  for (const Node* node : Nodes(select.window_clause, select.n_window_clause)) {
    const PgQuery__WindowDef& window = *node->window_def;
    result.windows.push_back({NextName(window.name), Window(window, window.refname)});
  }
  return result;
}

std::vector<ast::SelectItem> Converter::SelectItems(Nodes targets) {
  std::vector<ast::SelectItem> items;
  for (const Node* node : targets) {
    const PgQuery__ResTarget& target = *node->res_target;
    ast::SelectItem& item = items.emplace_back(Expr(*target.val));
    if (*target.name != '\0') {
      item.alias = Label(target.name, Position(target.location));
    }
  }
  return items;
}

ast::With Converter::With(const PgQuery__WithClause* with) {
  ast::With result;
  if (with == nullptr) {
    return result;
  }
  result.recursive = with->recursive != 0;
  for (const Node* node : Nodes(with->ctes, with->n_ctes)) {
    const PgQuery__CommonTableExpr& table = *node->common_table_expr;
    ast::Alias alias{Name(table.ctename, Position(table.location))};
    if (table.search_clause != nullptr || table.cycle_clause != nullptr) {
      Refuse(alias.name.position, "SEARCH or CYCLE",
             "Keep the path in an array, to sort by and to look for repeats in.");
    }
    if (table.ctequery->node_case != PG_QUERY__NODE__NODE_SELECT_STMT) {
      Refuse(alias.name.position, "INSERT, UPDATE or DELETE inside WITH");
    }
    alias.columns = Names({table.aliascolnames, table.n_aliascolnames}, alias.name.position + 1);
    result.tables.push_back({std::move(alias), Query(*table.ctequery)});
  }
  return result;
}

std::vector<ast::FromItem> Converter::From(Nodes items) {
  std::vector<ast::FromItem> from;
  for (const Node* item : items) {
    from.push_back(FromItem(*item));
  }
  return from;
}

ast::FromItem Converter::FromItem(const Node& node) {
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_RANGE_VAR:
      return {Position(node.range_var->location), TableName(*node.range_var),
              Alias(node.range_var->alias)};
    case PG_QUERY__NODE__NODE_RANGE_SUBSELECT: {
      const PgQuery__RangeSubselect& subquery = *node.range_subselect;
      const ast::QueryPtr query = Query(*subquery.subquery);
      return {query->position, ast::DerivedTable{query, subquery.lateral != 0},
              Alias(subquery.alias)};
    }
    case PG_QUERY__NODE__NODE_RANGE_FUNCTION:
      return TableFunction(*node.range_function);
    case PG_QUERY__NODE__NODE_JOIN_EXPR: {
      ast::Join join = Join(*node.join_expr);
      const std::size_t position = join.right->position;
      return {position, std::move(join), Alias(node.join_expr->alias)};
    }
    case PG_QUERY__NODE__NODE_RANGE_TABLE_SAMPLE:
      return SampledTable(*node.range_table_sample);
    default:
      Refuse(furthest_, "XMLTABLE");
  }
}

ast::FromItem Converter::SampledTable(const PgQuery__RangeTableSample& sample) {
  ast::FromItem table = FromItem(*sample.relation);
  const std::size_t position = Position(sample.location);
  table.sample = {{BuiltInName({sample.method, sample.n_method}, position), position},
                  Exprs({sample.args, sample.n_args}),
                  OptionalExpr(sample.repeatable)};
  return table;
}

ast::Join Converter::Join(const PgQuery__JoinExpr& join) {
  ast::Join result{.kind = KindOf(join.jointype), .natural = join.is_natural != 0};
  result.left = std::make_shared<ast::FromItem>(FromItem(*join.larg));
  result.right = std::make_shared<ast::FromItem>(FromItem(*join.rarg));
  result.using_columns = Names({join.using_clause, join.n_using_clause}, furthest_ + 1);
  result.using_alias = Alias(join.join_using_alias);
  result.condition = OptionalExpr(join.quals);
  return result;
}

std::vector<ast::DeclaredColumn> Converter::DeclaredColumns(Nodes definitions) {
  std::vector<ast::DeclaredColumn> columns;
  for (const Node* definition : definitions) {
    const PgQuery__ColumnDef& column = *definition->column_def;
    columns.push_back({Name(column.colname, Position(column.location))});
    columns.back().type = TypeOf(*column.type_name, columns.back().enum_name);
  }
  return columns;
}

ast::FromItem Converter::TableFunction(const PgQuery__RangeFunction& function) {
  ast::TableFunction result{.with_ordinality = function.ordinality != 0};
  for (const Node* entry : Nodes(function.functions, function.n_functions)) {
    const Nodes parts = ItemsOf(*entry);
    ast::TableCall call{Expr(*parts[0])};
    if (parts[1]->node_case == PG_QUERY__NODE__NODE_LIST) {
      call.columns = DeclaredColumns(ItemsOf(*parts[1]));
    }
    if (call.call.text != "unnest" || call.call.arguments.size() < 2) {
      result.calls.push_back(std::move(call));
      continue;
    }
    // `unnest(a, b)` stands for `ROWS FROM (unnest(a), unnest(b))`.
    for (ast::Expr& array : std::exchange(call.call.arguments, {})) {
      result.calls.emplace_back(call).call.arguments.push_back(std::move(array));
    }
  }
  const std::size_t position = result.calls[0].call.position;
  std::optional<ast::Alias> alias = Alias(function.alias);
  if (function.n_coldeflist > 0) {
    if (result.calls.size() > 1 || result.with_ordinality || !result.calls[0].columns.empty()) {
      Reject(position, "Put each list of column types after its function, inside ROWS FROM (...).");
    }
    result.calls[0].columns = DeclaredColumns({function.coldeflist, function.n_coldeflist});
  }
  return {position, std::move(result), std::move(alias)};
}

std::vector<ast::OrderItem> Converter::Order(Nodes items) {
  std::vector<ast::OrderItem> order;
  for (const Node* node : items) {
    const PgQuery__SortBy& key = *node->sort_by;
    const std::string by =
        key.n_use_op > 0 ? BuiltInName({key.use_op, key.n_use_op}, furthest_) : "<";
    if (by != "<" && by != ">") {
      Refuse(Position(key.location), "ORDER BY ... USING " + by, "Use ASC or DESC.");
    }
    const bool descending = key.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC || by == ">";
    const bool nulls_first = key.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                                 ? descending
                                 : key.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    order.push_back({Expr(*key.node), descending, nulls_first});
  }
  return order;
}

ast::Window Converter::Window(const PgQuery__WindowDef& window, const char* base) {
  ast::Window result{Position(window.location)};
  if (*base != '\0') {
    result.base = Name(base, result.position);
  }
  result.partition = Exprs({window.partition_clause, window.n_partition_clause});
  result.order = Order({window.order_clause, window.n_order_clause});
  const int options = window.frame_options;
  if ((options & kExplicit) != 0) {
    result.frame = {FrameUnit(options),
                    {EdgeKind(options), OptionalExpr(window.start_offset)},
                    {EdgeKind(options >> 1), OptionalExpr(window.end_offset)},
                    FrameExclusion(options)};
  }
  return result;
}

}  // namespace orrery::parser
