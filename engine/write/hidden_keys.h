#pragma once

#include "engine/bind/rights.h"
#include "proto/types/error.h"

namespace orrery {

/// Storage's errors quote the keys of a row, and name its parent. This keeps them from a caller who
/// may not see those.
class HiddenKeys {
 public:
  void NoteWritten(const Rights& rights, const Snapshot& snapshot, TableId table);

  template <typename Step>
  auto Run(const Step& step) const {
    try {
      return step();
    } catch (const Error& error) {
      if (label_.empty() || error.code() != ErrorCode::kConstraint) {
        throw;
      }
      FailWithoutDetails(error, label_);
    }
  }

  [[noreturn]] static void FailWithoutDetails(const Error& error, std::string_view table);

 private:
  /// Of a table with such keys, or empty.
  std::string label_;
};

}  // namespace orrery
