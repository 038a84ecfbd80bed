#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "client/sources/source_options.h"
#include "client/sources/values/type_evidence.h"
#include "proto/types/column.h"

namespace orrery::cli {

/// Finds the few values, such as `n/a` or `Total`, that make text of a column of numbers or times.
class StrayTexts {
 public:
  /// Takes one piece of the column. `shown` has seen just that piece.
  void Add(const Column& texts, const sources::TypeEvidence& shown,
           const sources::ValueOptions& options);
  /// `later` has seen the pieces after these.
  void Merge(const StrayTexts& later);

  /// The first stray value. None if there is none, or if they are not the few.
  [[nodiscard]] std::optional<std::string> example() const;

 private:
  std::size_t typed_count_ = 0;
  std::size_t stray_count_ = 0;
  std::optional<std::string> first_;
};

}  // namespace orrery::cli
