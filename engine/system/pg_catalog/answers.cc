#include "engine/system/pg_catalog/answers.h"

#include <algorithm>
#include <utility>

#include "engine/system/pg_catalog/privileges.h"
#include "engine/system/pg_catalog/sql_text.h"
#include "engine/system/pg_catalog/types.h"
#include "storage/table/table_usage.h"

namespace orrery::pg_catalog {
namespace {

Style StyleOf(bool is_pretty) { return is_pretty ? Style::kPretty : Style::kFull; }

class Answers final : public CatalogReader {
 public:
  explicit Answers(std::shared_ptr<const SystemState> state) : state_(std::move(state)) {}

  [[nodiscard]] Text TypeName(Oid type, std::optional<std::int32_t> modifier) const override {
    return TypeText(picture(), type, modifier);
  }

  [[nodiscard]] Text UserName(Oid user) const override {
    const User* found = picture().FindUser(user);
    return found != nullptr ? Text(found->name) : std::nullopt;
  }

  [[nodiscard]] Text ConstraintDefinition(Oid constraint, bool is_pretty) const override {
    const Constraint* found = picture().FindConstraint(constraint);
    return found != nullptr ? Text(ConstraintSql(*found, StyleOf(is_pretty))) : std::nullopt;
  }

  [[nodiscard]] Text IndexDefinition(Oid index, std::int64_t part, bool is_pretty) const override {
    const Relation* found = picture().FindRelation(index);
    if (found == nullptr || found->index == nullptr) {
      return std::nullopt;
    }
    if (part == 0) {
      return IndexSql(*found->index, StyleOf(is_pretty));
    }
    const bool exists = part > 0 && part <= std::ssize(found->index->columns);
    return exists ? IndexPartSql(*found->index, part - 1) : "";
  }

  [[nodiscard]] Text ViewQuery(Oid view) const override {
    const Relation* found = picture().FindRelation(view);
    return found != nullptr ? ViewStatement(*found) : std::nullopt;
  }

  [[nodiscard]] Text FunctionArguments(Oid function) const override {
    const auto found = std::ranges::find(Procedures(), function, &Procedure::oid);
    return found != Procedures().end() ? TypeName(found->argument(), std::nullopt) : std::nullopt;
  }

  [[nodiscard]] Text FunctionResult(Oid function) const override {
    const auto found = std::ranges::find(Procedures(), function, &Procedure::oid);
    return found != Procedures().end() ? TypeName(found->result(), std::nullopt) : std::nullopt;
  }

  [[nodiscard]] Text Comment(Oid object, std::string_view table,
                             std::int64_t column) const override {
    std::string_view comment;
    if (const Namespace* schema = picture().FindSchema(object);
        schema != nullptr && column == 0 && (table.empty() || table == "pg_namespace")) {
      comment = schema->comment();
    } else if (const Relation* relation = picture().FindRelation(object);
               relation != nullptr && (table.empty() || table == "pg_class")) {
      const Attribute* found = column != 0 ? picture().FindColumn(*relation, column) : nullptr;
      comment = column == 0 ? relation->comment : (found != nullptr ? found->comment : "");
    }
    return comment.empty() ? std::nullopt : Text(comment);
  }

  [[nodiscard]] std::optional<bool> IsRelationOnPath(Oid relation) const override {
    const Relation* found = picture().FindRelation(relation);
    return found != nullptr ? std::optional(picture().IsOnPath(*found)) : std::nullopt;
  }

  [[nodiscard]] std::optional<bool> IsTypeOnPath(Oid type) const override {
    const TypeFacts facts = FactsOf(picture(), type);
    if (!facts.is_known()) {
      return std::nullopt;
    }
    return facts.built_in != nullptr || picture().IsOnPath(*facts.enumeration);
  }

  [[nodiscard]] Oid TemporarySchema() const override {
    const Namespace* schema = picture().FindSchema(kOwnTemporarySchema);
    return schema != nullptr ? schema->oid : 0;
  }

  [[nodiscard]] std::optional<std::int64_t> DiskBytes(Oid relation) const override {
    const Relation* found = picture().FindRelation(relation);
    if (found == nullptr || (found->table != nullptr && !picture().MayMeasure(*found))) {
      return std::nullopt;
    }
    return found->table != nullptr ? MeasureTable(*found->table).disk_bytes : 0;
  }

  [[nodiscard]] std::optional<std::int64_t> DatabaseBytes(const Value& database) const override {
    if (!IsTheDatabase(database)) {
      return std::nullopt;
    }
    std::int64_t bytes = 0;
    for (const Relation& relation : picture().relations()) {
      bytes += DiskBytes(relation.oid).value_or(0);
    }
    return bytes;
  }

  [[nodiscard]] std::optional<bool> HasPrivilege(const PrivilegeQuestion& question) const override {
    return AnswerOf(question, *state_);
  }

 private:
  [[nodiscard]] const Picture& picture() const { return state_->picture(); }

  std::shared_ptr<const SystemState> state_;
};

}  // namespace

std::shared_ptr<const CatalogReader> AnswersFrom(std::shared_ptr<const SystemState> state) {
  return std::make_shared<Answers>(std::move(state));
}

}  // namespace orrery::pg_catalog
