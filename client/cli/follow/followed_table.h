#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/follow/change_buffer.h"
#include "client/cli/import/imported_table.h"
#include "client/sources/database/replication/catalog_shape.h"

namespace orrery::cli {

using sources::RelationId;

/// The stream cannot keep this table equal to its source, so it must be copied again.
struct StaleTable {
  RelationId id = 0;
  std::string reason;
};

/// A column that the stream sends, and that is needed.
struct StreamedField {
  sources::ResultColumn source;
  /// Empty unless Orrery stores the value as it is.
  std::string target;
  /// Its type in the source, if a computed column may read it. Otherwise empty.
  std::string input_type_sql;
  bool in_identity = false;
};

/// A stored column that the stream does not bring, so that the source must compute it.
struct ComputedField {
  /// Named as in Orrery.
  sources::ResultColumn result;
  std::string sql;
};

enum class Matching {
  kKey,
  /// A key of each partition, which others may repeat.
  kKeyOfPart,
  /// All fields, which any number of rows may share.
  kWholeRow,
};

/// Collects the changes of one table, in the terms of its copy.
class FollowedTable {
 public:
  /// For each field, its position in the tuples of one relation, if they have it.
  using Route = std::vector<std::optional<std::size_t>>;

  /// `shape` is the source's table as the copy knows it.
  /// Throws: Error, if the copy lacks a column of the replica identity.
  FollowedTable(ImportedTable imported, sources::TableShape shape);

  [[nodiscard]] const ImportedTable& imported() const { return imported_; }
  [[nodiscard]] const TableDescription& target() const { return imported_.target; }
  [[nodiscard]] const sources::TableShape& shape() const { return shape_; }
  [[nodiscard]] const std::vector<StreamedField>& fields() const { return fields_; }
  [[nodiscard]] const std::vector<ComputedField>& computed() const { return computed_; }
  [[nodiscard]] Matching matching() const { return matching_; }
  /// Whether each change adds a version.
  [[nodiscard]] bool keeps_history() const { return keeps_history_; }
  /// The stored rows that the source's rows correspond to, for a FROM clause.
  [[nodiscard]] std::string LatestRows() const;
  [[nodiscard]] ChangeBuffer& buffer() { return buffer_; }
  [[nodiscard]] const ChangeBuffer& buffer() const { return buffer_; }

  // These throw StaleTable.

  [[nodiscard]] Route RouteOf(const sources::pgoutput::Relation& relation) const;
  void Add(const Route& route, const sources::pgoutput::Change& change, absl::Time commit_time);
  /// `relations` were truncated together, and need not be parts of this table.
  void Truncate(const std::vector<RelationId>& relations, absl::Time commit_time);
  [[noreturn]] void GiveUp(std::string reason) const;

  /// `row` has the fields, as in copy_text.h.
  void AddCopied(RelationId part, std::string_view row, absl::Time time);

 private:
  void RestoreNames();
  void ChooseFields();
  void ChooseIdentity();
  /// The columns that the stream sends of `part`, in their order, and then the newer ones.
  [[nodiscard]] Names StreamedNames(const sources::PartShape& part) const;
  [[nodiscard]] RowIdentity EmptyIdentity(RelationId part) const;

  ImportedTable imported_;
  sources::TableShape shape_;
  bool keeps_history_;
  /// If so, the places of the others have moved.
  bool has_lost_columns_ = false;
  std::vector<StreamedField> fields_;
  std::vector<ComputedField> computed_;
  Matching matching_ = Matching::kKey;
  bool can_find_rows_ = true;
  ChangeBuffer buffer_;
};

}  // namespace orrery::cli
