#include "engine/expression/row_kernel.h"

#include <algorithm>

#include "proto/types/error.h"
#include "runtime/task_scope.h"

namespace orrery {
namespace {

// A batch's text lies outside the memory budget, so it has limits of its own.
constexpr std::size_t kMaxValueMebibytes = 16;
constexpr std::size_t kMaxBatchMebibytes = 256;

}  // namespace

void CheckTextSize(Int128 bytes) {
  if (bytes > Int128{kMaxValueMebibytes} << 20) {
    Fail(ErrorCode::kBadValue, "A function's result is too long: the limit for one text is {} MiB.",
         kMaxValueMebibytes);
  }
  // The function builds it first, and the column then copies it.
  if (MemoryBudget* memory = bytes >> 20 > 0 ? TaskScope::memory() : nullptr) {
    MemoryReservation(*memory, "Computing text").Resize(2 * static_cast<std::size_t>(bytes));
  }
}

ResultWriter::ResultWriter(const Call& call, Nulls nulls, bool wide) : call_(call) {
  // An expression may have thousands of calls.
  TaskScope::Check();
  const bool widens = wide && call.type.is_exact_number();
  result_ = StrictResult(widens ? Type::Numeric(kMaxNumericDigits, call.type.scale) : call.type,
                         call.rows,
                         call.arguments.first(nulls == Nulls::kNone ? 0 : call.arguments.size()));
  nulls_ = result_.nulls().data();
  VisitPhysical(result_.type(), [&]<typename T>() {
    const auto values = result_.mutable_values<T>();
    if (nulls_ != nullptr) {
      std::ranges::fill(values, T{});
    }
    values_ = values.data();
  });
}

void ResultWriter::Write(std::size_t row, const std::string& text) {
  meter_.Add(text.size());
  CheckTextSize(text.size());
  text_bytes_ += text.size();
  if (text_bytes_ > kMaxBatchMebibytes << 20) {
    Fail(ErrorCode::kResourceExhausted,
         "A function made more than {} MiB of text for {} rows. Make its results shorter.",
         kMaxBatchMebibytes, call_.rows);
  }
  Write(row, result_.StoreText(text));
}

void ResultWriter::WriteNull(std::size_t row) {
  VisitPhysical(result_.type(), [&]<typename T>() { Write(row, T{}); });
  result_.mutable_nulls()[row] = 1;
}

Column ResultWriter::Finish() {
  if (call_.type.holds_views() && text_bytes_ == 0) {
    for (const Operand& argument : call_.arguments) {
      result_.ShareTextOf(argument.column);
    }
  }
  return result_.type() == call_.type ? std::move(result_) : Narrowed(result_, call_.type);
}

}  // namespace orrery
