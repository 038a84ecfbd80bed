#include "proto/wire/descriptions.h"

#include <string>
#include <vector>

#include "proto/types/error.h"
#include "proto/wire/utf8.h"
#include "proto/wire/values.h"

namespace orrery::wire {
namespace {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

constexpr int kKindOffset = v1::TABLE_KIND_DIMENSION - static_cast<int>(RelationKind::kDimension);
static_assert(static_cast<int>(RelationKind::kView) + kKindOffset == v1::TABLE_KIND_VIEW);

void Copy(const std::vector<std::string>& strings, Strings* message) {
  for (const std::string& text : strings) {
    message->Add(Utf8(text, "A name or statement"));
  }
}

std::vector<std::string> Copy(const Strings& message) { return {message.begin(), message.end()}; }

}  // namespace

void Encode(const TableDescription& table, v1::Table& message) {
  message.set_name(table.name);
  message.set_kind(static_cast<v1::TableKind>(static_cast<int>(table.kind) + kKindOffset));
  for (const ColumnDescription& column : table.columns) {
    v1::Table::Column& encoded = *message.add_columns();
    encoded.set_name(column.name);
    Encode(column.type, *encoded.mutable_type());
    encoded.set_nullable(column.nullable);
    encoded.set_comment(column.comment);
    encoded.set_enum_sql(column.enum_sql);
    encoded.set_default_sql(column.default_sql);
  }
  Copy(table.primary_key, message.mutable_primary_key());
  Copy(table.sort_key, message.mutable_sort_key());
  message.set_time_key(table.time_key);
  message.set_parent(table.parent);
  for (const ForeignKeyDescription& key : table.foreign_keys) {
    v1::Table::ForeignKey& encoded = *message.add_foreign_keys();
    Copy(key.columns, encoded.mutable_columns());
    encoded.set_referenced_table(key.referenced_table);
    Copy(key.referenced_columns, encoded.mutable_referenced_columns());
    encoded.set_time_column(key.time_column);
    encoded.set_referenced_schema(key.referenced_schema);
  }
  message.set_view_sql(table.view_sql);
  message.set_row_count(table.row_count);
  message.set_retention(table.retention);
  for (const ConstraintDescription& constraint : table.constraints) {
    v1::Table::Constraint& encoded = *message.add_constraints();
    encoded.set_name(constraint.name);
    encoded.set_is_index(constraint.is_index);
    encoded.set_is_unique(constraint.is_unique);
    encoded.set_sql(constraint.sql);
  }
  message.set_schema(table.schema);
  message.set_parent_schema(table.parent_schema);
  message.set_comment(table.comment);
  message.set_needs_schema(!table.is_visible);
  message.set_is_materialized(table.is_materialized);
}

TableDescription Decode(const v1::Table& message) {
  if (message.kind() == v1::TABLE_KIND_UNSPECIFIED || !v1::TableKind_IsValid(message.kind())) {
    Fail(ErrorCode::kUnsupported, "Table \"{}\" is of a kind that needs a newer client.",
         message.name());
  }
  TableDescription table{.name = message.name(),
                         .kind = static_cast<RelationKind>(message.kind() - kKindOffset),
                         .primary_key = Copy(message.primary_key()),
                         .sort_key = Copy(message.sort_key()),
                         .time_key = message.time_key(),
                         .parent = message.parent(),
                         .view_sql = message.view_sql(),
                         .row_count = message.row_count(),
                         .retention = message.retention(),
                         .schema = message.schema(),
                         .parent_schema = message.parent_schema(),
                         .comment = message.comment(),
                         .is_visible = !message.needs_schema(),
                         .is_materialized = message.is_materialized()};
  for (const v1::Table::Column& column : message.columns()) {
    table.columns.push_back({column.name(), Decode(column.type()), column.nullable(),
                             column.comment(), column.enum_sql(), column.default_sql()});
  }
  for (const v1::Table::ForeignKey& key : message.foreign_keys()) {
    table.foreign_keys.push_back({Copy(key.columns()), key.referenced_table(),
                                  Copy(key.referenced_columns()), key.time_column(),
                                  key.referenced_schema()});
  }
  for (const v1::Table::Constraint& constraint : message.constraints()) {
    table.constraints.push_back(
        {constraint.name(), constraint.is_index(), constraint.is_unique(), constraint.sql()});
  }
  return table;
}

void Encode(const LoadRequest& request, v1::LoadRequest::Begin& message) {
  for (const LoadTarget& target : request.targets) {
    v1::LoadRequest::Target& encoded = *message.add_targets();
    encoded.set_table(Utf8(target.table, "The table name"));
    Copy(target.columns, encoded.mutable_columns());
    encoded.set_replace_where(Utf8(target.replace_where, "The predicate"));
  }
  Copy(request.statements, message.mutable_statements());
  message.set_strict(request.strict);
  message.set_round(request.round);
  message.set_batch_id(Utf8(request.batch_id, "The batch id"));
  message.set_as_of(Utf8(request.as_of, "The as-of time"));
  message.set_time_zone(Utf8(request.time_zone, "The time zone"));
}

LoadRequest Decode(const v1::LoadRequest::Begin& message) {
  LoadRequest request{.statements = Copy(message.statements()),
                      .strict = message.strict(),
                      .batch_id = message.batch_id(),
                      .as_of = message.as_of(),
                      .time_zone = message.time_zone(),
                      .round = message.round()};
  for (const v1::LoadRequest::Target& target : message.targets()) {
    request.targets.push_back({target.table(), Copy(target.columns()), target.replace_where()});
  }
  return request;
}

void Encode(const LoadReport& report, v1::LoadReport& message) {
  message.set_already_loaded(report.already_loaded);
  for (const TableLoadReport& table : report.tables) {
    v1::LoadReport::Table& encoded = *message.add_tables();
    encoded.set_table(table.table);
    encoded.set_received(table.received);
    encoded.set_inserted(table.inserted);
    encoded.set_updated(table.updated);
    encoded.set_unchanged(table.unchanged);
    encoded.set_kept(table.kept);
    encoded.set_versions(table.versions);
    encoded.set_deleted(table.deleted);
    for (const UnknownKeyReport& keys : table.unknown_keys) {
      v1::LoadReport::UnknownKeys& encoded_keys = *encoded.add_unknown_keys();
      encoded_keys.set_columns(keys.columns);
      encoded_keys.set_referenced_table(keys.referenced_table);
      encoded_keys.set_row_count(keys.row_count);
      encoded_keys.set_example(keys.example);
    }
  }
}

LoadReport Decode(const v1::LoadReport& message) {
  LoadReport report{.already_loaded = message.already_loaded()};
  for (const v1::LoadReport::Table& table : message.tables()) {
    TableLoadReport decoded{.table = table.table(),
                            .received = table.received(),
                            .inserted = table.inserted(),
                            .updated = table.updated(),
                            .unchanged = table.unchanged(),
                            .kept = table.kept(),
                            .versions = table.versions(),
                            .deleted = table.deleted()};
    for (const v1::LoadReport::UnknownKeys& keys : table.unknown_keys()) {
      decoded.unknown_keys.push_back(
          {keys.columns(), keys.referenced_table(), keys.row_count(), keys.example()});
    }
    report.tables.push_back(std::move(decoded));
  }
  return report;
}

}  // namespace orrery::wire
