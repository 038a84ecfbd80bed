#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/import/gone_rows.h"
#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"
#include "client/cli/import/range_summaries.h"
#include "client/cli/load/loader.h"

namespace orrery::cli {

/// Brings one table's rows up to date, in four steps that are each taken for all tables in turn.
///
/// The source's rows of one region are read: all of them, or those from the watermark on and those
/// of the ranges that changed. A table with a primary key takes them by key, and then loses the
/// keys that have gone. Any other has its region replaced.
class TableRefresh {
 public:
  TableRefresh(const ImportSession& session,
               const std::shared_ptr<sources::SourceDatabase>& database,
               const ImportCommand& command, ImportedTable& table)
      : session_(session), database_(database), command_(command), table_(table) {}

  void Prepare();
  void AddTo(Loader& loader);
  /// Adds to `gone` the keys that should go, unless they are referenced.
  void AfterLoad(const LoadReport& report, std::vector<GoneRows>& gone);
  void Finish(const std::vector<GoneRows>& gone);

  [[nodiscard]] const ImportedTable& table() const { return table_; }
  /// After the load: rows that may have been deleted in the source, or archived.
  [[nodiscard]] std::uint64_t unexplained_rows() const {
    return deletes() == Deletes::kUndecided ? gone_rows_ : 0;
  }

 private:
  [[nodiscard]] Deletes deletes() const {
    return table_.watermark.empty() || table_.is_new ? Deletes::kMirror : table_.deletes;
  }

  void ChooseRegion();
  void StageVersions();
  void CompareByKey(const Names& key);
  void CompareByValues(const Region& rows);
  void FindGoneKeys(std::vector<GoneRows>& gone);
  void CheckReferences() const;
  /// As the source would count them: a key once, unless the source has its versions too.
  [[nodiscard]] std::uint64_t CountStoredRows() const;

  [[nodiscard]] Names CopiedNames() const;
  /// `columns` are the source's.
  [[nodiscard]] SourceOpener Open(const Names& columns, const std::string& condition) const;
  /// Reads them into a scratch table, under the target's names and types.
  [[nodiscard]] TableDescription Stage(const Names& columns, const std::string& condition) const;

  const ImportSession& session_;
  const std::shared_ptr<sources::SourceDatabase>& database_;
  const ImportCommand& command_;
  ImportedTable& table_;

  /// Both sides are empty for all rows.
  Region region_;
  std::string replace_where_;
  std::optional<std::uint64_t> source_rows_;
  std::uint64_t gone_rows_ = 0;
  /// Rows without a key that the load replaces, and that are to be kept.
  std::optional<TableDescription> archived_;
};

}  // namespace orrery::cli
