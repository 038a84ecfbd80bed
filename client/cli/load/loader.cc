#include "client/cli/load/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/cli/load/column_matching.h"
#include "client/cli/load/progress.h"
#include "client/cli/load/rejects.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/messages.h"
#include "client/sources/counted.h"
#include "client/sources/read_in_order.h"

namespace orrery::cli {
namespace {

using Clock = std::chrono::steady_clock;
using sources::Counted;

}  // namespace

void ReportTable(const TableLoadReport& table, bool has_key, double seconds) {
  std::vector<std::string> counts;
  if (has_key) {
    counts.push_back(fmt::format("{} inserted, {} updated, {} unchanged, {} kept", table.inserted,
                                 table.updated, table.unchanged, table.kept));
  }
  if (table.versions > 0) {
    counts.push_back(Counted(table.versions, "version") + " added");
  }
  if (table.deleted > 0) {
    counts.push_back(fmt::format("{} deleted", table.deleted));
  }
  Say("Loaded {} into {} in {:.2f} s{}{}.", Counted(table.received, "row"), table.table, seconds,
      counts.empty() ? "" : ": ", fmt::join(counts, ", "));
  for (const UnknownKeyReport& keys : table.unknown_keys) {
    Say("Note: {} with an unknown key: {} lacks their {}, such as {}. They join once it arrives.",
        Counted(keys.row_count, "row"), keys.referenced_table, keys.columns, keys.example);
  }
}

Loader::Loader(const Connection& connection, LoadRequest request)
    : connection_(connection), request_(std::move(request)) {
  request_.time_zone = connection.query_options().time_zone;
}

void Loader::Add(const TableDescription& table, const SourceOpener& open,
                 const std::vector<std::string>& columns, const std::string& replace_where) {
  const std::shared_ptr<sources::Source> source = open();
  Feed feed{0, open, source->columns(), MatchColumns(*source, columns, table)};
  LoadTarget target{.table = RequestName(table)};
  std::vector<std::string> missing = ColumnNamesOf(table);
  std::erase(missing, table.time_key);
  for (const sources::ColumnRequest& request : feed.requests) {
    target.columns.push_back(request.name);
    std::erase(missing, request.name);
  }
  std::vector<LoadTarget>& targets = request_.targets;
  if (std::ranges::none_of(targets, [&](const LoadTarget& other) {
        return other.table == target.table && other.replace_where == replace_where;
      })) {
    target.replace_where = replace_where;
  }
  feed.target = std::ranges::find_if(targets,
                                     [&](const LoadTarget& other) {
                                       return other.table == target.table &&
                                              other.columns == target.columns &&
                                              target.replace_where.empty();
                                     }) -
                targets.begin();
  if (feed.target == targets.size()) {
    targets.push_back(std::move(target));
    if (!missing.empty() && columns.empty()) {
      notes_.push_back(
          fmt::format("{} has no column {}.", source->name(), fmt::join(missing, ", ")));
    }
  }
  extent_ += source->extent();
  extent_known_ = extent_known_ && source->extent() > 0;
  feeds_.push_back(std::move(feed));
}

LoadReport Loader::Send(const RejectOptions& reject_options, Progress::Display display) {
  LoadStream stream = connection_.client().BeginLoad(request_, connection_.call_options());
  LoadReport report{.already_loaded = stream.already_loaded()};
  if (!report.already_loaded) {
    Rejects rejects(reject_options);
    Progress progress(extent_known_ ? extent_ : 0, display);
    for (const Feed& feed : feeds_) {
      const std::shared_ptr<sources::Source> source = feed.open();
      if (source->columns() != feed.columns) {
        Fail(ErrorCode::kConflict, "{} changed while it was being loaded.", source->name());
      }
      std::uint64_t line = source->first_line();
      sources::ReadInOrder(source->Read(feed.requests), sources::ReaderThreads(),
                           [&](sources::Piece piece) {
                             auto encoded = std::make_shared<EncodedBatch>(feed.target, piece.rows);
                             piece.rows.columns.clear();
                             return [&, encoded, piece = std::move(piece)] {
                               for (const sources::BadRow& row : piece.bad_rows) {
                                 progress.Clear();
                                 rejects.Add(*source, line + row.line, row);
                               }
                               line += piece.line_count;
                               stream.Send(*encoded);
                               progress.Advance(request_.targets[feed.target].table,
                                                piece.rows.row_count, piece.progress);
                             };
                           });
      for (const std::string& note : source->Notes()) {
        notes_.push_back(fmt::format("{}: {}", source->name(), note));
      }
    }
    rejects.Flush();
    progress.Show("Sorting and committing...");
    report = stream.Commit();
    progress.Clear();
    rejects.Report();
  }
  if (!report.already_loaded) {
    tables_ = stream.tables();
    for (const std::string& note : notes_) {
      Say("Note: {}", note);
    }
  }
  return report;
}

void Loader::Run(const RejectOptions& reject_options) {
  const Clock::time_point started = Clock::now();
  const LoadReport report = Send(reject_options);
  if (report.already_loaded) {
    Say("Batch \"{}\" was already loaded. Nothing changed.", request_.batch_id);
    return;
  }
  for (const TableLoadReport& table : report.tables) {
    const auto found = std::ranges::find(tables_, table.table, [](const TableDescription& target) {
      return target.qualified_name().Label();
    });
    if (found == tables_.end()) {
      Say("Deleted {} of {} with their parents.", Counted(table.deleted, "attached row"),
          table.table);
      continue;
    }
    ReportTable(table, !found->primary_key.empty(),
                std::chrono::duration<double>(Clock::now() - started).count());
  }
}

}  // namespace orrery::cli
