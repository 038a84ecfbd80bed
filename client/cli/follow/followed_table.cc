#include "client/cli/follow/followed_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "client/cli/table_sql.h"
#include "proto/types/copy_text.h"
#include "proto/types/error.h"
#include "proto/types/postgres_oids.h"
#include "proto/types/qualified_name.h"

namespace orrery::cli {
namespace {

namespace pgoutput = sources::pgoutput;
using pgoutput::Datum;

void AppendDatum(const Datum& datum, std::string& fields) {
  if (datum.kind == Datum::Kind::kText) {
    AppendEscaped(datum.text, fields);
  } else {
    fields += datum.kind == Datum::Kind::kNull ? kNullField : kUnchangedField;
  }
  fields += '\t';
}

/// May be true where the name is only part of another, which costs a little and does no harm.
bool MayRead(const std::string& sql, const std::string& column) {
  return sql.find(column) != std::string::npos ||
         sql.find(QuoteIdentifier(column)) != std::string::npos;
}

/// Whether values that were sent as one type read the same in a column of the other.
bool ReadsAlike(std::uint32_t sent, std::uint32_t known) {
  const auto both_among = [&](const std::set<std::uint32_t>& types) {
    return types.contains(sent) && types.contains(known);
  };
  return sent == known || both_among({type_oid::kInt2, type_oid::kInt4, type_oid::kInt8}) ||
         both_among({type_oid::kText, type_oid::kVarchar});
}

}  // namespace

FollowedTable::FollowedTable(ImportedTable imported, sources::TableShape shape)
    : imported_(std::move(imported)),
      shape_(std::move(shape)),
      keeps_history_(imported_.adds_versions()),
      buffer_(keeps_history_ ? ChangeBuffer::History::kKeep : ChangeBuffer::History::kForget) {
  RestoreNames();
  ChooseFields();
  ChooseIdentity();
}

/// The history of a table that is to be copied again goes into the copy as that was defined.
void FollowedTable::RestoreNames() {
  const sources::PartShape& root = shape_.root();
  std::vector<sources::ResultColumn> restored;
  std::size_t known_count = 0;
  for (sources::ResultColumn column : imported_.columns) {
    const auto known =
        std::ranges::find(root.columns, std::to_string(column.id), &sources::ColumnShape::number);
    if (known != root.columns.end()) {
      column.name = known->name;
      ++known_count;
    } else if (root.FindColumn(column.name) != nullptr) {
      continue;
    }
    restored.push_back(std::move(column));
  }
  has_lost_columns_ = known_count < root.columns.size();
  imported_.columns = std::move(restored);
}

void FollowedTable::ChooseFields() {
  const auto generation = [&](const sources::ResultColumn& column) {
    const sources::ColumnShape* known = shape_.root().FindColumn(column.name);
    return known != nullptr ? known->generation_sql : "";
  };
  for (const CopiedColumn& column : imported_.CopiedColumns()) {
    ComputedField field{*column.source, QuoteIdentifier(column.source->name)};
    if (const std::string sql = generation(*column.source); !sql.empty()) {
      field.sql = fmt::format("CAST({} AS {})", sql, column.source->declared_type);
    } else if (imported_.spellings.contains(column.source->name)) {
      field.sql = imported_.spellings.at(column.source->name);
    } else if (!column.is_read_as_json()) {
      continue;
    }
    if (column.is_read_as_json()) {
      field = {{.type = kJsonbType}, fmt::format("to_jsonb({})", field.sql)};
    }
    field.result.name = column.target->name;
    computed_.push_back(std::move(field));
  }
  for (const sources::ResultColumn& column : imported_.columns) {
    StreamedField field{.source = column};
    const ColumnDescription* target = imported_.TargetOf(column.name);
    if (target != nullptr && !CopiedColumn{&column, target}.is_read_as_json()) {
      field.target = target->name;
    }
    if (std::ranges::any_of(computed_,
                            [&](const auto& other) { return MayRead(other.sql, column.name); })) {
      const sources::ColumnShape* known = shape_.root().FindColumn(column.name);
      field.input_type_sql = known != nullptr ? known->type_sql : column.declared_type;
    }
    if (generation(column).empty() && !(field.target.empty() && field.input_type_sql.empty())) {
      fields_.push_back(std::move(field));
    }
  }
}

void FollowedTable::ChooseIdentity() {
  const sources::PartShape& root = shape_.root();
  const auto is_stored = [&](const std::string& name) {
    return std::ranges::any_of(fields_, [&](const StreamedField& field) {
      return field.source.name == name && !field.target.empty();
    });
  };
  // The primary key of a table that others inherit from does not hold for their rows.
  std::set<std::string> primary_key;
  for (const sources::ColumnShape& column : root.columns) {
    if (column.in_primary_key && (shape_.parts.size() == 1 || !root.holds_rows())) {
      primary_key.insert(column.name);
    }
  }
  std::set<std::string> key;
  for (const auto& [id, part] : shape_.parts) {
    if (!part.holds_rows() || part.has_full_identity()) {
      continue;
    }
    key = part.IdentityIndex();
    if (!std::ranges::all_of(key, is_stored)) {
      Fail(ErrorCode::kInvalidArgument,
           "The source tells the rows of {} apart by {}, and the copy lacks some of that. Add it "
           "to the copy, or run in the source: ALTER TABLE {} REPLICA IDENTITY FULL",
           imported_.label, fmt::join(key, ", "), part.sql_name);
    }
  }
  if (key.empty() && std::ranges::all_of(primary_key, is_stored)) {
    key = primary_key;
  }
  if (key.empty()) {
    matching_ = Matching::kWholeRow;
  } else if (shape_.parts.size() > 1 &&
             (primary_key.empty() || !std::ranges::includes(key, primary_key))) {
    matching_ = Matching::kKeyOfPart;
  }
  for (StreamedField& field : fields_) {
    field.in_identity = key.empty() || key.contains(field.source.name);
    can_find_rows_ = can_find_rows_ && !(field.in_identity && field.target.empty());
  }
}

std::string FollowedTable::LatestRows() const {
  const std::string stored = StoredRows(target());
  return keeps_history_ ? fmt::format("(SELECT * FROM {} WHERE valid_to = 'infinity')", stored)
                        : stored;
}

Names FollowedTable::StreamedNames(const sources::PartShape& part) const {
  Names names;
  for (const sources::ColumnShape& column : part.columns) {
    if (column.generation_sql.empty()) {
      names.push_back(column.name);
    }
  }
  for (const sources::ResultColumn& column : imported_.columns) {
    if (part.FindColumn(column.name) == nullptr) {
      names.push_back(column.name);
    }
  }
  return names;
}

FollowedTable::Route FollowedTable::RouteOf(const pgoutput::Relation& relation) const {
  using Attribute = pgoutput::Relation::Attribute;
  const std::vector<Attribute>& attributes = relation.attributes;
  const sources::PartShape& part = shape_.parts.at(relation.id);
  const std::set<std::string> key = part.IdentityIndex();
  for (const Attribute& attribute : attributes) {
    if (attribute.in_identity != (part.has_full_identity() || key.contains(attribute.name))) {
      GiveUp("Its replica identity has changed.");
    }
  }
  const std::string& time_key = target().time_key;
  if (!time_key.empty() && imported_.FindColumn(time_key) != nullptr && !imported_.HasUniqueKey() &&
      !HasName(imported_.keys.primary_key, time_key)) {
    GiveUp("No key of the source says whether it has a row for each key or for each version.");
  }
  if (std::ranges::any_of(imported_.loose_keys, &LooseReference::may_merge_rows)) {
    GiveUp("Its primary key tells apart spellings that a foreign key does not.");
  }
  // The stream calls a column by the name that it had at the time, so its place is what counts.
  const Names places = StreamedNames(part);
  Route route;
  for (const StreamedField& field : fields_) {
    const std::string& name = field.source.name;
    const std::size_t place =
        has_lost_columns_
            ? std::ranges::find(attributes, name, &Attribute::name) - attributes.begin()
            : std::ranges::find(places, name) - places.begin();
    const Attribute* sent = place < attributes.size() ? &attributes[place] : nullptr;
    const sources::ColumnShape* known = part.FindColumn(name);
    if (known != nullptr ? sent == nullptr || !ReadsAlike(sent->type, known->type)
                         : sent != nullptr && sent->name != name) {
      GiveUp(fmt::format("Its column {} has changed.", name));
    }
    route.push_back(sent != nullptr ? std::optional(place) : std::nullopt);
  }
  return route;
}

RowIdentity FollowedTable::EmptyIdentity(RelationId part) const {
  return {.part = matching_ == Matching::kKeyOfPart ? part : 0};
}

void FollowedTable::Add(const Route& route, const pgoutput::Change& change,
                        absl::Time commit_time) {
  using Kind = pgoutput::Change::Kind;
  if (change.kind != Kind::kInsert && !can_find_rows_) {
    GiveUp("It has no key, and the copy does not store all that tells its rows apart.");
  }
  RowIdentity before = EmptyIdentity(change.relation);
  RowIdentity after = before;
  std::string row;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const auto datum_of = [&](const pgoutput::Tuple& tuple) {
      return route[i] && !tuple.empty() ? tuple.at(*route[i]) : Datum();
    };
    const Datum old = datum_of(change.before.empty() ? change.after : change.before);
    Datum now = datum_of(change.after);
    if (now.kind == Datum::Kind::kUnchanged && old.kind == Datum::Kind::kText) {
      now = old;
    }
    if (now.kind == Datum::Kind::kUnchanged &&
        (fields_[i].in_identity || fields_[i].target.empty())) {
      GiveUp(fmt::format("An update did not send its column {}.", fields_[i].source.name));
    }
    AppendDatum(now, row);
    if (fields_[i].in_identity) {
      AppendDatum(old, before.fields);
      AppendDatum(now, after.fields);
    }
  }
  for (std::string* fields : {&row, &before.fields, &after.fields}) {
    fields->resize(std::max<std::size_t>(fields->size(), 1) - 1);
  }
  if (change.kind == Kind::kInsert) {
    buffer_.Insert(after, std::move(row), commit_time);
  } else if (change.kind == Kind::kUpdate) {
    buffer_.Update(before, after, std::move(row), commit_time);
  } else {
    buffer_.Delete(before, commit_time);
  }
}

void FollowedTable::AddCopied(RelationId part, std::string_view row, absl::Time time) {
  const std::vector<std::string_view> values = FieldsOf(row);
  std::vector<std::string_view> key;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].in_identity) {
      key.push_back(values.at(i));
    }
  }
  RowIdentity identity = EmptyIdentity(part);
  identity.fields = fmt::format("{}", fmt::join(key, "\t"));
  buffer_.Insert(identity, std::string(row), time);
}

void FollowedTable::Truncate(const std::vector<RelationId>& relations, absl::Time commit_time) {
  std::size_t emptied = 0;
  std::size_t spared = 0;
  for (const auto& [id, part] : shape_.parts) {
    (std::ranges::count(relations, id) > 0 ? emptied : spared) += part.holds_rows() ? 1 : 0;
  }
  if (emptied > 0 && spared > 0) {
    GiveUp("A part of it was truncated.");
  }
  if (emptied > 0) {
    buffer_.Truncate(commit_time);
  }
}

void FollowedTable::GiveUp(std::string reason) const {
  throw StaleTable{shape_.id, std::move(reason)};
}

}  // namespace orrery::cli
