#pragma once

#include <functional>
#include <memory>

#include "storage/state/committer.h"
#include "storage/transaction.h"

namespace orrery {

/// Calls `committed` after a commit that changed something.
[[nodiscard]] std::unique_ptr<Transaction> BeginTransaction(Committer& committer,
                                                            const Cancellation& cancellation,
                                                            std::function<void()> committed);

}  // namespace orrery
