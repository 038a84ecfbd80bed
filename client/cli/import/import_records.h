#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/import/import_session.h"
#include "client/cli/import/stored_tables.h"
#include "proto/types/int128.h"

namespace orrery::cli {

struct RecordedColumn {
  std::int64_t id = 0;
  std::string name;
  std::string declared_type;
  /// What an import would make of it, whatever the user chose.
  std::string proposed_type;
  Names labels;
  Names label_ids;

  friend bool operator==(const RecordedColumn&, const RecordedColumn&) = default;
};

/// A table of the source as the last run saw it. What differs now is the source's change, and what
/// differs in Orrery is the user's choice.
struct RecordedDefinition {
  std::int64_t id = 0;
  std::vector<RecordedColumn> columns;
  Names primary_key;
  /// The columns of each foreign key whose table was imported.
  std::vector<Names> foreign_keys;
  /// Nobody chose the time at which these rows see versioned dimensions.
  bool infers_time = false;
};

struct RangeSummary {
  Int128 row_count = 0;
  Int128 digest = 0;

  friend bool operator==(const RangeSummary&, const RangeSummary&) = default;
};

/// The source's rows whose watermark was below `mark`, as the last run copied them.
struct RangeSummaries {
  /// All else that they depend on. If that changes, they say nothing.
  Names basis;
  std::string mark;
  /// How many rows Orrery had.
  std::uint64_t stored_rows = 0;
  /// A power of two.
  Int128 width = 1;
  /// By the end of the range that is nearer to zero.
  std::map<Int128, RangeSummary> ranges;
};

enum class Deletes { kUndecided, kMirror, kKeep };

struct ImportRecord {
  /// The database and the table in it.
  std::string source;
  std::string watermark;
  Deletes deletes = Deletes::kUndecided;
  /// Those that have gone from the source, and stay because stored rows reference them.
  std::uint64_t referenced_rows = 0;
  bool invalid_as_null = false;
  /// Orrery 0.1.0 recorded none.
  std::optional<RecordedDefinition> definition;
  std::optional<RangeSummaries> summaries;
};

inline constexpr const char* kRecordsTable = "orrery_imports";

/// What earlier imports have noted of each table, in the table `orrery_imports` of its schema.
class ImportRecords {
 public:
  /// By the name of the table in Orrery.
  using OfSchema = std::map<std::string, ImportRecord>;

  explicit ImportRecords(const ImportSession& session) : session_(session) {}

  /// Creates the schema and its records if need be. Waits for other imports into it, and keeps them
  /// waiting until the commit.
  void Open(const std::string& schema);

  /// Requires: the schema is open.
  [[nodiscard]] const OfSchema& In(const std::string& schema) const;
  [[nodiscard]] std::optional<ImportRecord> Find(const QualifiedName& table) const;
  void Save(const QualifiedName& table, const ImportRecord& record);
  void Forget(const QualifiedName& table);
  [[nodiscard]] static std::string ForgettingSql(const QualifiedName& table);

  /// Only the sources and watermarks, as last committed. The schema need not be open.
  [[nodiscard]] OfSchema CommittedIn(const std::string& schema) const;

 private:
  const ImportSession& session_;
  std::map<std::string, OfSchema> by_schema_;
};

}  // namespace orrery::cli
