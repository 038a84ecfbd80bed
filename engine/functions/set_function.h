#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/expression/bound_function.h"
#include "engine/expression/expression.h"
#include "proto/types/batch.h"

// Functions that give any number of rows for each row of arguments.

namespace orrery {

struct SetLength {
  /// Exact if the cursor can skip, and otherwise at least half of the truth.
  std::uint64_t rows = 0;
  bool can_skip = false;
};

/// Gives the sets of one `Call`, which outlives it, one after another and a few rows at a time.
class SetCursor {
 public:
  virtual ~SetCursor() = default;

  /// Begins the set of a row of the arguments.
  virtual void Start(std::size_t row) = 0;
  /// Appends up to `most` rows to each of the function's columns, and returns how many. Fewer than
  /// `most` end the set, and it is then not asked again.
  virtual std::size_t Append(std::size_t most, std::span<Column> columns) = 0;

  /// Just after `Start`: the set's length, if that is cheap to tell.
  [[nodiscard]] virtual std::optional<SetLength> Length() const { return std::nullopt; }
  /// Lets several workers share one set. Requires: it can skip, and has that many rows left.
  virtual void Skip(std::uint64_t /*rows*/) {}
};

/// Must be safe to call from several threads at once. The call's type is that of the first column.
using SetKernel = std::function<std::unique_ptr<SetCursor>(const Call&)>;

/// In one statement, the name, arguments and columns determine the rows.
struct SetCall {
  std::string name;
  std::vector<ExpressionPtr> arguments;
  /// A lone column may have no name, and then takes that of the function or of its alias.
  Schema columns;
  SetKernel kernel;
  absl::TimeZone zone = absl::UTCTimeZone();
  /// A NULL argument gives no rows, and the cursor is not started for it.
  bool strict = true;
};

/// `start(call, row)` returns a function that takes the columns, and either appends one row to
/// them and returns true, or returns false at the end of the set.
template <typename Starter>
SetKernel RowByRow(Starter start) {
  class Cursor final : public SetCursor {
   public:
    Cursor(const Starter& start, const Call& call) : start_(start), call_(call) {}

    void Start(std::size_t row) override { next_.emplace(start_(call_, row)); }
    std::size_t Append(std::size_t most, std::span<Column> columns) override {
      std::size_t count = 0;
      while (count < most && (*next_)(columns)) {
        ++count;
      }
      return count;
    }

   private:
    Starter start_;
    const Call& call_;
    std::optional<std::invoke_result_t<Starter, const Call&, std::size_t>> next_;
  };
  return [start = std::move(start)](const Call& call) {
    return std::make_unique<Cursor>(start, call);
  };
}

/// A value as a set of one row, as a scalar function is in FROM.
[[nodiscard]] SetCall SetOfOne(std::string name, ExpressionPtr value);
/// Requires: `array` is one.
[[nodiscard]] SetCall SetOfElements(ExpressionPtr array);

}  // namespace orrery
