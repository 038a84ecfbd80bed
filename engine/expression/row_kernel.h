#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "engine/expression/bound_function.h"
#include "engine/expression/work_meter.h"

namespace orrery {

/// Call this before making a text whose size the user chooses. Throws: kBadValue past the limit.
void CheckTextSize(Int128 bytes);

/// Collects the results of a function, row by row.
class ResultWriter {
 public:
  enum class Nulls { kFromArguments, kNone };

  /// `wide` says that numbers will be written as Int128, whatever the result's physical type.
  ResultWriter(const Call& call, Nulls nulls, bool wide = false);

  [[nodiscard]] bool IsNull(std::size_t row) const { return nulls_ != nullptr && nulls_[row] != 0; }

  void Write(std::size_t row, std::int64_t value) { Values<std::int64_t>()[row] = value; }
  void Write(std::size_t row, bool value) { Write(row, std::int64_t{value}); }
  void Write(std::size_t row, Int128 value) { Values<Int128>()[row] = value; }
  void Write(std::size_t row, double value) { Values<double>()[row] = value; }
  /// Requires: the text is part of an argument, or static.
  void Write(std::size_t row, std::string_view text) { Values<std::string_view>()[row] = text; }
  /// Copies the text. One result takes either copies or views, not both.
  void Write(std::size_t row, const std::string& text);
  template <typename T>
  void Write(std::size_t row, const std::optional<T>& value) {
    value ? Write(row, *value) : WriteNull(row);
  }
  void WriteNull(std::size_t row);

  [[nodiscard]] Column Finish();

 private:
  template <typename T>
  T* Values() {
    return static_cast<T*>(values_);
  }

  const Call& call_;
  Column result_;
  void* values_ = nullptr;
  const std::uint8_t* nulls_ = nullptr;
  std::size_t text_bytes_ = 0;
  WorkMeter meter_;
};

/// Reads an argument by row. An exact number of any width may be read as Int128.
template <typename T>
class ArgumentReader {
 public:
  explicit ArgumentReader(const Operand& operand) : mask_(operand.constant ? 0 : ~std::size_t{0}) {
    if constexpr (std::is_same_v<T, Int128>) {
      widened_ = operand.Widened().column;
      values_ = widened_.template values<T>().data();
    } else {
      values_ = operand.column.values<T>().data();
    }
  }

  T operator[](std::size_t row) const { return values_[row & mask_]; }

  /// Long texts make a row slow.
  void Meter(std::size_t row, WorkMeter& meter) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      meter.Add((*this)[row].size());
    }
  }

 private:
  struct Nothing {};

  std::size_t mask_;
  const T* values_;
  std::conditional_t<std::is_same_v<T, Int128>, Column, Nothing> widened_;
};

/// Applies `function` to each row in which no argument is NULL. It takes the physical values of the
/// first arguments, and returns anything that `ResultWriter` can write.
template <typename... Arguments, typename Function>
Column MapRows(const Call& call, Function function) {
  using Result = std::invoke_result_t<Function, Arguments...>;
  ResultWriter writer(
      call, ResultWriter::Nulls::kFromArguments,
      std::is_same_v<Result, Int128> || std::is_same_v<Result, std::optional<Int128>>);
  const auto run = [&](const ArgumentReader<Arguments>&... readers) {
    [[maybe_unused]] WorkMeter meter;
    for (std::size_t row = 0, rows = call.rows; row < rows; ++row) {
      if (!writer.IsNull(row)) {
        (readers.Meter(row, meter), ...);
        writer.Write(row, function(readers[row]...));
      }
    }
  };
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    run(ArgumentReader<Arguments>(call.arguments[kIndex])...);
  }(std::index_sequence_for<Arguments...>());
  return writer.Finish();
}

/// The same for one argument and a result that is no text, in a loop without branches. `function`
/// also sees the values in NULLs' places, and must not fail.
template <typename Argument, typename Function>
Column MapValues(const Call& call, Function function) {
  const Column argument = call.arguments[0].Expanded(call.rows);
  Column result = Column::Uninitialized(call.type, call.rows);
  std::ranges::transform(argument.values<Argument>(),
                         result.mutable_values<std::invoke_result_t<Function, Argument>>().begin(),
                         function);
  result.AddNullsOf(argument);
  return result;
}

/// A kernel from a plain function. All functions of one signature share one loop.
template <typename Result, typename... Arguments>
Kernel RowKernel(Result (*function)(Arguments...)) {
  return [function](const Call& call) { return MapRows<Arguments...>(call, function); };
}

/// The same for a function that needs the call's types or zone.
template <typename Result, typename... Arguments>
Kernel RowKernel(Result (*function)(const Call&, Arguments...)) {
  return [function](const Call& call) {
    return MapRows<Arguments...>(call,
                                 [&](Arguments... values) { return function(call, values...); });
  };
}

}  // namespace orrery
