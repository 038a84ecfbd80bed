#include "runtime/cancellation_scope.h"

#include <utility>

namespace orrery {
namespace {

thread_local const Cancellation* innermost = nullptr;

}  // namespace

CancellationScope::CancellationScope(const Cancellation& cancellation)
    : outer_(std::exchange(innermost, &cancellation)) {}

CancellationScope::~CancellationScope() { innermost = outer_; }

void CancellationScope::Check() {
  if (innermost != nullptr) {
    innermost->Check();
  }
}

}  // namespace orrery
