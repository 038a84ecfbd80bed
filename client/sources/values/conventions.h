#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

#include "client/sources/source.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

/// Finds how a source writes dates and decimals, by looking ahead for a value that can be read in
/// only one way: in the same column, or else in another of its kind. It looks only when asked, so
/// a file with no such spellings pays nothing.
///
/// Thread safety: safe.
class Conventions {
 public:
  /// Reads as much of the source as can be read again.
  using LookAhead = std::function<PieceReader(const std::vector<ColumnRequest>&)>;

  /// Without `look_ahead`, only `options` decide. `doubt_points` says that `1.234` may be a
  /// thousand even if no comma is seen.
  Conventions(std::vector<ColumnRequest> requests, const ValueOptions& options,
              LookAhead look_ahead = {}, bool doubt_points = false);

  [[nodiscard]] const std::vector<ColumnRequest>& requests() const { return requests_; }
  [[nodiscard]] const ValueOptions& options() const { return options_; }
  [[nodiscard]] bool doubt_points() const { return doubt_points_; }

  /// These take a position in `requests`.
  [[nodiscard]] DateOrder FindDateOrder(std::size_t column);
  [[nodiscard]] DecimalMark FindDecimalMark(std::size_t column);
  /// The decimal mark that needs no more thought, or NUL while there is none.
  [[nodiscard]] char tidy_point(std::size_t column) const { return columns_[column].tidy_point; }

 private:
  struct Findings {
    std::once_flag once;
    DateOrder date_order = DateOrder::kUnknown;
    DecimalMark decimal_mark = DecimalMark::kUnknown;
    std::atomic<char> tidy_point = '\0';
  };

  template <typename Finding, typename ShownBy, typename GiveUp>
  Finding Search(std::size_t column, ShownBy shown_by, GiveUp give_up) const;

  std::vector<ColumnRequest> requests_;
  ValueOptions options_;
  LookAhead look_ahead_;
  bool doubt_points_;
  std::vector<Findings> columns_;
};

}  // namespace orrery::sources
