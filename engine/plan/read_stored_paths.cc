#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_extraction.h"
#include "engine/functions/calls.h"
#include "engine/plan/path_columns.h"
#include "engine/plan/plan_tree.h"
#include "engine/plan/rewrites.h"
#include "storage/state/stored_table.h"

namespace orrery::planning {
namespace {

/// A pattern with more values is better matched against the documents.
constexpr std::size_t kMaxPatternValues = 16;

using DocumentsById = std::map<ColumnId, ScannedDocuments>;

bool IsCallOf(const Expression& expression, std::string_view name) {
  return expression.kind == ExpressionKind::kCall && expression.function->name == name;
}

Column AsResultType(const Call& call) {
  return call.arguments[0].Expanded(call.rows).WithType(call.type);
}

/// Rewrites the expressions of one step of a plan.
class PathRewriter {
 public:
  PathRewriter(PathColumns& columns, const DocumentsById& documents)
      : columns_(columns), documents_(documents) {}

  void RewriteValue(ExpressionPtr& expression) {
    const ExpressionPtr rewritten =
        Rewrite(expression, [&](const ExpressionPtr& node) { return Replacement(*node); });
    // This makes a comparison of a cast one of the number under it.
    expression = rewritten == expression ? expression : Simplify(rewritten);
  }

  /// For one in which false and NULL come to the same.
  void RewriteCondition(ExpressionPtr& condition) {
    if (!condition) {
      return;
    }
    Conditions terms = Conjuncts(condition);
    for (ExpressionPtr& term : terms) {
      if (ExpressionPtr test = TestOfMembers(*term)) {
        term = std::move(test);
      }
      RewriteValue(term);
    }
    condition = terms == Conjuncts(condition) ? condition : MakeAnd(std::move(terms));
  }

 private:
  struct Path {
    const ScannedDocuments* documents;
    JsonKeys keys;
  };

  /// None unless it is a scanned column, or follows constant keys from one.
  [[nodiscard]] std::optional<Path> PathOf(const Expression& expression) const {
    JsonKeys keys;
    const Expression* link = &expression;
    for (; link->kind == ExpressionKind::kCall; link = link->arguments[0].get()) {
      const auto* extractor = link->function->kernel.target<JsonExtractor>();
      if (extractor == nullptr || extractor->path.empty()) {
        return std::nullopt;
      }
      // In json a key may repeat, and `#>` then looks into each of its values.
      if (extractor->path.size() > 1 && link->arguments[0]->type != kJsonbType) {
        return std::nullopt;
      }
      for (auto step = extractor->path.rbegin(); step != extractor->path.rend(); ++step) {
        if (step->index) {
          return std::nullopt;
        }
        keys.push_back(*step->key);
      }
    }
    const auto found =
        link->kind == ExpressionKind::kColumn ? documents_.find(link->column) : documents_.end();
    if (found == documents_.end()) {
      return std::nullopt;
    }
    std::ranges::reverse(keys);
    return Path{&found->second, std::move(keys)};
  }

  ExpressionPtr Replacement(const Expression& node) {
    if (node.kind != ExpressionKind::kCall) {
      return nullptr;
    }
    if (const std::optional<Path> path = PathOf(node)) {
      if (node.type == kJsonbType) {
        return JsonbAt(*path);
      }
      return node.type == kTextType ? columns_.Text(*path->documents, path->keys) : nullptr;
    }
    if (IsCallOf(node, "cast")) {
      return CastOfNumber(node);
    }
    const bool takes_whole =
        !node.arguments.empty() && node.arguments[0]->kind == ExpressionKind::kColumn;
    const ExpressionPtr test = takes_whole ? TestOfMembers(node) : nullptr;
    const ExpressionPtr presence =
        test ? columns_.Presence(documents_.at(node.arguments[0]->column)) : nullptr;
    return presence ? MakeOr({MakeIsTruth(test, true), MakeNot(presence)}) : nullptr;
  }

  ExpressionPtr JsonbAt(const Path& path) {
    const ExpressionPtr bytes = columns_.Bytes(*path.documents, path.keys);
    return bytes ? FoldCall({"cast", AsResultType}, {bytes}, kJsonbType) : nullptr;
  }

  ExpressionPtr CastOfNumber(const Expression& cast) {
    const Expression& argument = *cast.arguments[0];
    // A real that comes by way of a double would be rounded twice.
    const bool is_to_number = cast.type.is_number() && cast.type.id != TypeId::kReal;
    const bool is_from_text = argument.type == kTextType;
    const std::optional<Path> path = is_to_number && (is_from_text || argument.type == kJsonbType)
                                         ? PathOf(argument)
                                         : std::nullopt;
    if (!path) {
      return nullptr;
    }
    const ExpressionPtr number = columns_.Number(
        *path->documents, path->keys, cast.type,
        is_from_text ? PathColumns::Strings::kMayBeNumbers : PathColumns::Strings::kAreNot);
    // Text with decimals is not rounded to an integer, but refused.
    if (!number || (is_from_text && cast.type.is_integer() && number->type.scale > 0)) {
      return nullptr;
    }
    return MakeCast(number, cast.type, {});
  }

  /// For `@>` and `?` with a constant. The result is true for the same rows, but may be either
  /// false or NULL for the others.
  ExpressionPtr TestOfMembers(const Expression& call) {
    const bool contains = IsCallOf(call, "@>") || IsCallOf(call, "jsonb_contains");
    if (!(contains || IsCallOf(call, "?") || IsCallOf(call, "jsonb_exists")) ||
        call.arguments[0]->type != kJsonbType || !IsConstant(call.arguments[1]) ||
        IsNullConstant(call.arguments[1])) {
      return nullptr;
    }
    const std::optional<Path> path = PathOf(*call.arguments[0]);
    if (!path) {
      return nullptr;
    }
    const auto sought = call.arguments[1]->constant.As<std::string_view>();
    if (contains) {
      Conditions tests;
      return AddTestsOfPattern(*path, Jsonb(sought), tests) ? MakeAnd(std::move(tests)) : nullptr;
    }
    // An array has its strings for keys.
    const ExpressionPtr member = path->keys.empty() && PathColumns::AreObjects(*path->documents)
                                     ? columns_.Bytes(*path->documents, {std::string(sought)})
                                     : nullptr;
    return member ? MakeNot(MakeIsNull(member)) : nullptr;
  }

  /// False unless the pattern is an object, and the paths of all its values are stored.
  bool AddTestsOfPattern(const Path& parent, Jsonb pattern, Conditions& tests) {
    if (pattern.kind() != JsonKind::kObject || pattern.size() == 0) {
      return false;
    }
    for (JsonbItems members(pattern); members.Next();) {
      Path path = parent;
      path.keys.emplace_back(members.key());
      if (members.value().kind() == JsonKind::kObject) {
        if (!AddTestsOfPattern(path, members.value(), tests)) {
          return false;
        }
      } else if (tests.size() == kMaxPatternValues ||
                 !tests.emplace_back(TestOfValue(path, members.value()))) {
        return false;
      }
    }
    return true;
  }

  ExpressionPtr TestOfValue(const Path& path, Jsonb value) {
    if (value.kind() == JsonKind::kNumber) {
      std::string text;
      value.AppendText(text);
      const ExpressionPtr number =
          text.size() <= kMaxInt64Digits
              ? columns_.Number(*path.documents, path.keys, kFloatingDecimalType,
                                PathColumns::Strings::kAreNot)
              : nullptr;
      if (number) {
        return MakeCompare(CompareOp::kEqual, number,
                           MakeCast(MakeUntypedLiteral(text), kFloatingDecimalType, {}), {});
      }
    }
    const ExpressionPtr stored = JsonbAt(path);
    return stored ? MakeOperator(value.kind() == JsonKind::kArray ? "@>" : "=", stored,
                                 MakeConstant(Value::Of(kJsonbType, value.AsValue())), {})
                  : nullptr;
  }

  PathColumns& columns_;
  const DocumentsById& documents_;
};

DocumentsById DocumentsOf(ScanNode& scan) {
  DocumentsById documents;
  // A rollup scans views of some blocks, which have no paths.
  const auto* stored = dynamic_cast<const StoredTable*>(scan.table);
  if (stored == nullptr) {
    return documents;
  }
  const TableDefinition& table = scan.table->definition();
  for (const ScanColumn& column : scan.columns) {
    if (!table.is_resident() && column.column < table.columns.size() &&
        table.columns[column.column].type.is_json()) {
      documents[column.id] = {&scan, stored, column};
    }
  }
  return documents;
}

DocumentsById PassedBy(ProjectNode& projection, DocumentsById documents) {
  DocumentsById passed;
  for (const auto& [id, expression] : projection.columns) {
    if (documents.contains(id) && expression->kind == ExpressionKind::kColumn &&
        expression->column == id) {
      passed.insert(documents.extract(id)).position->second.projections.push_back(&projection);
    }
  }
  return passed;
}

/// Returns the documents whose paths the steps above can still ask for.
DocumentsById RewritePaths(Plan& plan, PathColumns& columns) {
  if (auto* scan = NodeOf<ScanNode>(plan)) {
    return DocumentsOf(*scan);
  }
  DocumentsById documents;
  for (const PlanPtr& input : plan.inputs) {
    documents.merge(RewritePaths(*input, columns));
  }
  if (documents.empty()) {
    return {};
  }
  PathRewriter rewriter(columns, documents);
  if (auto* filter = NodeOf<FilterNode>(plan)) {
    rewriter.RewriteCondition(filter->condition);
  } else if (auto* join = NodeOf<JoinNode>(plan)) {
    rewriter.RewriteCondition(join->condition);
    rewriter.RewriteValue(join->membership);
  } else if (auto* window = NodeOf<WindowNode>(plan)) {
    for (ExpressionPtr* expression : ExpressionsOf(*window)) {
      rewriter.RewriteValue(*expression);
    }
  } else if (auto* aggregate = NodeOf<AggregateNode>(plan)) {
    for (NamedAggregate& named : aggregate->aggregates) {
      rewriter.RewriteCondition(named.aggregate.filter);
    }
    for (ExpressionPtr* expression : ExpressionsOf(*aggregate)) {
      rewriter.RewriteValue(*expression);
    }
    return {};
  } else if (auto* projection = NodeOf<ProjectNode>(plan)) {
    for (NamedExpression& column : projection->columns) {
      rewriter.RewriteValue(column.expression);
    }
    return PassedBy(*projection, std::move(documents));
  } else if (auto* expand = NodeOf<ExpandNode>(plan)) {
    for (NamedSet& set : expand->sets) {
      for (ExpressionPtr& argument : set.call.arguments) {
        rewriter.RewriteValue(argument);
      }
    }
  } else if (NodeOf<SortNode>(plan) == nullptr && NodeOf<LimitNode>(plan) == nullptr) {
    return {};
  }
  return documents;
}

}  // namespace

std::vector<std::shared_ptr<const Table>> ReadStoredPaths(Query& query,
                                                          const TaskContext& context) {
  PathColumns columns(query.columns, context);
  RewritePaths(*query.plan, columns);
  return columns.tables();
}

}  // namespace orrery::planning
