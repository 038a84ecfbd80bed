#pragma once

#include "runtime/cancellation.h"

namespace orrery {

/// Names the request that this thread works for, to code that is too deep to be handed it.
class CancellationScope {
 public:
  explicit CancellationScope(const Cancellation& cancellation);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  /// Throws as this thread's innermost scope's cancellation does. Outside any, it does nothing.
  static void Check();

 private:
  const Cancellation* outer_;
};

}  // namespace orrery
