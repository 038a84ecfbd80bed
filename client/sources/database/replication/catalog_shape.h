#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/sources/database/replication/pgoutput.h"

// The stream does not carry changes of definition. They are found by comparing two readings of the
// catalog, which hold the stamps of its rows so that a change shows even if it has been undone.

namespace orrery::sources {

using pgoutput::RelationId;

struct ColumnShape {
  std::string name;
  std::string number;
  std::uint32_t type = 0;
  std::int32_t modifier = -1;
  bool in_identity_index = false;
  bool in_primary_key = false;  ///< One that is not deferrable.
  /// Rows that are older than the column read as its default.
  bool fills_old_rows = false;
  /// The transaction that last changed the column in any way.
  std::string stamp;
  std::string type_sql;
  /// Empty unless it is generated.
  std::string generation_sql;
};

/// A table, one of its partitions, or a table that inherits from it.
struct PartShape {
  std::string sql_name;
  std::string schema;
  /// As `relkind`, `relpersistence` and `relreplident` in `pg_class`.
  char kind = 'r';
  char persistence = 'p';
  char identity = 'd';
  /// How many. It shows a column that came and went, or whose name another took.
  std::string dropped_columns;
  /// The transactions that made it a part.
  std::string links;
  /// Empty if it is not published. Another each time that it is added, or the publication altered.
  std::string membership;
  /// Another after each rewrite or truncation.
  std::string file;
  std::string constraints;
  std::vector<ColumnShape> columns;

  [[nodiscard]] bool holds_rows() const { return kind != 'p'; }
  [[nodiscard]] bool has_full_identity() const { return identity == 'f'; }
  [[nodiscard]] std::set<std::string> IdentityIndex() const;
  /// Once a table without a replica identity is published, the source refuses to update it.
  [[nodiscard]] bool CanBePublished() const;
  /// Null if there is none.
  [[nodiscard]] const ColumnShape* FindColumn(const std::string& name) const;
};

struct TableShape {
  RelationId id = 0;
  /// The table itself is one of them.
  std::map<RelationId, PartShape> parts;

  [[nodiscard]] const PartShape& root() const { return parts.at(id); }
  /// A line for each reason why its changes cannot be streamed, with the remedy.
  [[nodiscard]] std::vector<std::string> Obstacles() const;
};

/// What a catalog's reading covers.
struct CatalogScope {
  std::vector<RelationId> tables;
  /// Also every other table of their schemas.
  bool whole_schemas = false;
  std::string publication;

  /// Its rows, in the format of copy_text.h, are the text of a `CatalogShape`.
  [[nodiscard]] std::string Query() const;
};

/// What has happened between two readings. Tables that are in neither set have kept their rows.
struct ShapeChanges {
  bool any = false;
  bool has_new_labels = false;
  /// Their rows may have changed in ways that the stream does not show. New tables are among them.
  std::set<RelationId> rewritten;
  /// They have new columns, which are NULL in the older rows.
  std::set<RelationId> widened;
  /// By table, the parts whose rows have joined it.
  std::map<RelationId, std::set<RelationId>> new_parts;
};

class CatalogShape {
 public:
  CatalogShape() = default;
  /// Throws: kInvalidArgument, if `text` is not from `CatalogScope::Query`.
  explicit CatalogShape(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::map<RelationId, TableShape>& tables() const { return tables_; }

  [[nodiscard]] ShapeChanges Since(const CatalogShape& earlier) const;

 private:
  std::string text_;
  std::map<RelationId, TableShape> tables_;
  /// What decides the text of a value: enums' labels and composite types' attributes, by their ids.
  std::map<std::string, std::string> spellings_;
};

}  // namespace orrery::sources
