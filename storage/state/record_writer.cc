#include "storage/state/record_writer.h"

#include <string>
#include <vector>
#include "proto/types/enum_type.h"
#include "proto/types/error.h"
#include "storage/catalog/invariants.h"
#include "storage/encoding/block_encoder.h"
#include "storage/files/type_fields.h"

namespace orrery {
namespace {

class RecordWriter {
 public:
  template <typename Item>
  static FrameWriter Write(const Item& item) {
    RecordWriter writer;
    writer.Add(item);
    return std::move(writer.frame_);
  }

 private:
  template <typename Items, typename AddItem>
  void AddList(const Items& items, AddItem add_item) {
    Add(items.size());
    for (const auto& item : items) {
      add_item(item);
    }
  }
  template <typename T>
  void Add(const std::vector<T>& items) {
    AddList(items, [&](const T& item) { Add(item); });
  }
  void Add(std::uint64_t number) { frame_.AddNumber(number); }
  void Add(TableId id) { Add(NumberOf(id)); }
  void Add(const std::optional<std::size_t>& number) { Add(number ? *number + 1 : 0); }
  void Add(const std::shared_ptr<KeyStore>& keys) { Add(keys ? keys->id() : 0); }

  void Add(const FilePrefix& prefix) {
    Add(prefix.file ? prefix.file->id() : 0);
    Add(prefix.bytes);
  }

  void Add(Type type) {
    Require(IsStorable(type), "the next start can read the type");
    AddTypeFields(type, TypeForm::kCatalog, frame_);
    if (const EnumType* labels = type.labels.definition) {
      Add(labels->id());
      frame_.AddBytes(labels->name());
      AddList(labels->values(), [&](const std::string& value) { frame_.AddBytes(value); });
    }
  }

  void Add(const KeyLog& log) {
    Add(log.keys);
    Add(log.keys->types());
    Add(log.logged.log);
    Add(log.logged.size);
  }

  void Add(const SourceName& source) {
    frame_.AddBytes(source.schema);
    frame_.AddBytes(source.name);
    Add(source.id);
    frame_.AddBytes(source.suffix);
  }

  void Add(const ColumnDefinition& column) {
    Add(column.id);
    frame_.AddBytes(column.name);
    Add(column.type);
    Add(column.not_null);
    Add(column.hidden);
    Add(column.default_value);
    Add(column.absent_value);
    frame_.AddBytes(column.default_expression);
    Add(column.default_enums);
    frame_.AddBytes(column.comment);
    Add(column.grants);
  }

  void Add(const Grants& grants) {
    AddList(grants, [&](const Grant& grant) {
      frame_.AddBytes(grant.grantee);
      Add(static_cast<std::uint64_t>(grant.privilege));
    });
  }

  void Add(const Policy& policy) {
    frame_.AddBytes(policy.name);
    Add(policy.command ? static_cast<std::uint64_t>(*policy.command) + 1 : 0);
    Add(policy.is_restrictive);
    AddList(policy.grantees, [&](const std::string& name) { frame_.AddBytes(name); });
    for (const auto* condition : {&policy.visible_rows, &policy.new_rows}) {
      Add(condition->has_value());
      if (*condition) {
        Add(**condition);
      }
    }
  }

  void Add(const std::optional<Value>& value) {
    std::string block;
    if (value) {
      EncodeValues(Column::Repeat(*value, 1), block, Effort::kQuick);
    }
    frame_.AddBytes(block);
  }

  void Add(const ForeignKey& key) {
    Add(key.columns);
    Add(key.target);
    Add(key.time_column);
    Add(key.ordinal_column);
    Add(key.header_time ? key.header_time->key + 1 : 0);
    Add(key.header_time ? key.header_time->column_id : 0);
    frame_.AddBytes(key.name);
  }

  void Add(const RowFormula& formula) {
    for (const std::vector<std::string>* texts : {&formula.pieces, &formula.columns}) {
      AddList(*texts, [&](const std::string& text) { frame_.AddBytes(text); });
    }
  }

  void Add(const TableConstraint& constraint) {
    frame_.AddBytes(constraint.name);
    Add(static_cast<std::uint64_t>(constraint.kind));
    Add(constraint.key);
    Add(constraint.condition.has_value());
    if (constraint.condition) {
      Add(*constraint.condition);
    }
    Add(constraint.nulls_are_equal);
    frame_.AddBytes(constraint.zone);
    Add(constraint.enums);
  }

  void Add(const SegmentState& segment) {
    const SegmentSummary& summary = segment.file->summary();
    Add(summary.file);
    Add(summary.row_count);
    Add(summary.parent_id);
    Add(segment.deletion_file);
  }

  void Add(const TableState& table) {
    const TableDefinition& definition = table.layout->definition;
    Add(definition.id);
    frame_.AddBytes(definition.name);
    Add(static_cast<std::uint64_t>(definition.kind));
    Add(definition.columns);
    Add(definition.primary_key);
    Add(definition.sort_key);
    Add(definition.time_key);
    Add(definition.foreign_keys);
    Add(definition.parent_key);
    Add(table.layout->next_column_id);
    Add(table.layout->key_stores);
    Add(table.layout->keys);
    Add(table.row_log.log);
    Add(table.row_log.row_count);
    Add(table.segments);
    Add(table.batch_list);
    const Interval retention = definition.retention.value_or(Interval());
    Add(retention.months);
    Add(retention.days);
    Add(retention.micros);
    Add(definition.constraints);
    frame_.AddBytes(definition.schema);
    frame_.AddBytes(definition.comment);
    frame_.AddBytes(definition.primary_key_name);
    Add(definition.grants);
    Add(definition.policies);
    Add(static_cast<std::uint64_t>(definition.row_security));
  }

  void Add(const ViewDefinition& view) {
    frame_.AddBytes(view.name);
    AddList(view.column_names, [&](const std::string& name) { frame_.AddBytes(name); });
    frame_.AddBytes(view.query);
    AddList(view.known_columns, [&](const auto& source) {
      Add(source.first);
      Add(source.second.last_id);
      AddList(source.second.names, [&](const auto& column) {
        Add(column.first);
        frame_.AddBytes(column.second);
      });
    });
    Add(view.sources);
    frame_.AddBytes(view.schema);
    frame_.AddBytes(view.comment);
    AddList(view.column_comments, [&](const std::string& text) { frame_.AddBytes(text); });
    Add(view.grants);
    Add(view.column_grants);
  }

  void Add(const SchemaDefinition& schema) {
    frame_.AddBytes(schema.name);
    frame_.AddBytes(schema.comment);
    Add(schema.enums);
    Add(schema.grants);
  }

  FrameWriter frame_;
};

}  // namespace

FrameWriter RecordOf(const KeyLog& log) { return RecordWriter::Write(log); }

FrameWriter RecordOf(const TableState& table) { return RecordWriter::Write(table); }

FrameWriter RecordOf(const ViewDefinition& view) {
  FrameWriter record = RecordWriter::Write(view);
  if (view.is_materialized) {
    record.AddNumber(1);
  }
  return record;
}

FrameWriter RecordOf(const SchemaDefinition& schema) { return RecordWriter::Write(schema); }

}  // namespace orrery
