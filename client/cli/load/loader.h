#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/connection.h"
#include "client/cli/load/progress.h"
#include "client/cli/options.h"
#include "client/sources/source.h"

namespace orrery::cli {

/// Gives the same source each time, perhaps by opening its file again.
using SourceOpener = std::function<std::shared_ptr<sources::Source>()>;

/// Collects sources for tables, then sends them all in one commit.
class Loader {
 public:
  /// `request` has no targets.
  Loader(const Connection& connection, LoadRequest request);

  /// `columns` chooses among the source's; `replace_where` is applied once for each table.
  void Add(const TableDescription& table, const SourceOpener& open,
           const std::vector<std::string>& columns, const std::string& replace_where);

  /// Shows progress and prints the report.
  void Run(const RejectOptions& reject_options);
  /// The same, but leaves the counts to the caller.
  [[nodiscard]] LoadReport Send(const RejectOptions& reject_options = {},
                                Progress::Display display = Progress::Display::kOnTerminal);

  [[nodiscard]] bool empty() const { return feeds_.empty(); }

 private:
  struct Feed {
    std::size_t target;
    SourceOpener open;
    std::vector<sources::SourceColumn> columns;
    std::vector<sources::ColumnRequest> requests;
  };

  const Connection& connection_;
  LoadRequest request_;
  std::vector<Feed> feeds_;
  std::vector<std::string> notes_;
  /// Those of the targets, once the server has accepted them.
  std::vector<TableDescription> tables_;
  std::uint64_t extent_ = 0;
  bool extent_known_ = true;
};

/// Says what a load did to one table.
void ReportTable(const TableLoadReport& table, bool has_key, double seconds);

}  // namespace orrery::cli
