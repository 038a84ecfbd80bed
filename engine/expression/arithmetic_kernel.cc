#include "engine/expression/arithmetic_kernel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "engine/expression/cast_kernel.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/floating_decimal.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

/// An operation never traps, whatever lies in a NULL's place. It reports trouble in `fault`, which
/// is negative then, so that a loop can gather the faults with OR and has no branch.
template <typename T>
struct Outcome {
  T value;
  std::int64_t fault;
};

constexpr std::int64_t FaultIf(bool condition) { return -static_cast<std::int64_t>(condition); }

constexpr bool FitsInt64(Int128 value) { return value == static_cast<std::int64_t>(value); }

Outcome<Int128> WideOutcome(Int128 value, bool wrapped) {
  return {value, FaultIf(wrapped || !FitsDigits(value, kMaxNumericDigits))};
}

Outcome<double> FloatOutcome(double value) {
  return {value, FaultIf(!(std::abs(value) <= std::numeric_limits<double>::max()))};
}

struct Add {
  static Outcome<std::int64_t> Apply(std::int64_t left, std::int64_t right) {
    const auto sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(left) + right);
    return {sum, (left ^ sum) & (right ^ sum)};
  }
  static Outcome<Int128> Apply(Int128 left, Int128 right) {
    Int128 sum = 0;
    const bool wrapped = __builtin_add_overflow(left, right, &sum);
    return WideOutcome(sum, wrapped);
  }
  static Outcome<double> Apply(double left, double right) { return FloatOutcome(left + right); }
};

struct Subtract {
  static Outcome<std::int64_t> Apply(std::int64_t left, std::int64_t right) {
    const auto difference = static_cast<std::int64_t>(static_cast<std::uint64_t>(left) - right);
    return {difference, (left ^ right) & (left ^ difference)};
  }
  static Outcome<Int128> Apply(Int128 left, Int128 right) {
    Int128 difference = 0;
    const bool wrapped = __builtin_sub_overflow(left, right, &difference);
    return WideOutcome(difference, wrapped);
  }
  static Outcome<double> Apply(double left, double right) { return FloatOutcome(left - right); }
};

/// Two 64-bit factors give fewer than 39 digits.
struct WideningMultiply {
  static Outcome<Int128> Apply(std::int64_t left, std::int64_t right) {
    return {Int128{left} * right, 0};
  }
};

struct Multiply {
  static Outcome<std::int64_t> Apply(std::int64_t left, std::int64_t right) {
    std::int64_t product = 0;
    const bool wrapped = __builtin_mul_overflow(left, right, &product);
    return {product, FaultIf(wrapped)};
  }
  static Outcome<Int128> Apply(Int128 left, Int128 right) {
    if (FitsInt64(left) && FitsInt64(right)) [[likely]] {
      return WideningMultiply::Apply(static_cast<std::int64_t>(left),
                                     static_cast<std::int64_t>(right));
    }
    Int128 product = 0;
    const bool wrapped = __builtin_mul_overflow(left, right, &product);
    return WideOutcome(product, wrapped);
  }
  static Outcome<double> Apply(double left, double right) { return FloatOutcome(left * right); }
};

struct Divide {
  template <typename T>
  static Outcome<T> Apply(T left, T right) {
    if (right == -1) {
      return Subtract::Apply(T{0}, left);
    }
    return {right == 0 ? 0 : left / right, FaultIf(right == 0)};
  }
  static Outcome<double> Apply(double left, double right) { return FloatOutcome(left / right); }
};

struct Modulo {
  template <typename T>
  static Outcome<T> Apply(T left, T right) {
    return {right == 0 || right == -1 ? 0 : left % right, FaultIf(right == 0)};
  }
  static Outcome<double> Apply(double left, double right) {
    return FloatOutcome(std::fmod(left, right));
  }
};

/// Only a division fails with zero on its right. Infinities and NaN may be passed on, but not made.
template <typename T>
void ReportFault(T left, T right, bool divides, Type type) {
  if constexpr (std::is_same_v<T, double>) {
    if (std::isnan(left) ||
        !((divides && right == 0) || (std::isfinite(left) && std::isfinite(right)))) {
      return;
    }
  }
  if (divides && right == 0) {
    FailDivisionByZero();
  }
  FailOverflow(type);
}

template <typename Op, typename T>
Column Run(const Operand& left, const Operand& right, std::size_t rows, Type type) {
  using Result = decltype(Op::Apply(T{}, T{}).value);
  Column result = StrictResult(type, rows, std::array{left, right});
  Result* __restrict results = result.mutable_values<Result>().data();
  const T* lefts = left.column.values<T>().data();
  const T* rights = right.column.values<T>().data();
  std::int64_t faults = 0;
  const auto run = [&](auto left_at, auto right_at) {
    for (std::size_t row = 0; row < rows; ++row) {
      const auto outcome = Op::Apply(left_at(row), right_at(row));
      results[row] = outcome.value;
      faults |= outcome.fault;
    }
  };
  const auto each = [](const T* values) {
    return [values](std::size_t row) { return values[row]; };
  };
  const auto same = [](T value) { return [value](std::size_t) { return value; }; };
  if (right.constant) {
    run(each(lefts), same(*rights));
  } else if (left.constant) {
    run(same(*lefts), each(rights));
  } else {
    run(each(lefts), each(rights));
  }
  for (std::size_t row = 0; faults < 0 && row < rows; ++row) {
    const T a = lefts[left.PositionOf(row)];
    const T b = rights[right.PositionOf(row)];
    if (!result.IsNull(row) && Op::Apply(a, b).fault < 0) {
      ReportFault(a, b, std::is_same_v<Op, Divide> || std::is_same_v<Op, Modulo>, type);
    }
  }
  return result;
}

template <typename T>
Column Run(ArithmeticOp op, const Operand& left, const Operand& right, std::size_t rows,
           Type type) {
  switch (op) {
    case ArithmeticOp::kAdd:
      return Run<Add, T>(left, right, rows, type);
    case ArithmeticOp::kSubtract:
      return Run<Subtract, T>(left, right, rows, type);
    case ArithmeticOp::kMultiply:
      return Run<Multiply, T>(left, right, rows, type);
    case ArithmeticOp::kDivide:
      return Run<Divide, T>(left, right, rows, type);
    case ArithmeticOp::kModulo:
      break;
  }
  return Run<Modulo, T>(left, right, rows, type);
}

/// Multiplies by a reciprocal, which is exact for all 64-bit integers. Requires: `divisor > 1`.
Column DivideByConstant(ArithmeticOp op, const Column& dividends, std::uint64_t divisor,
                        Type type) {
  const int shift = static_cast<int>(std::bit_width(divisor - 1)) - 1;
  const auto reciprocal = static_cast<std::uint64_t>((UInt128{1} << (64 + shift)) / divisor + 1);
  Column result = Column::Uninitialized(type, dividends.size());
  const auto run = [&](auto finish) {
    std::ranges::transform(
        dividends.values<std::int64_t>(), result.mutable_values<std::int64_t>().begin(),
        [=](std::int64_t value) {
          const auto sign = static_cast<std::uint64_t>(value >> 63);
          const std::uint64_t size = (value ^ sign) - sign;
          const std::uint64_t quotient =
              static_cast<std::uint64_t>(UInt128{size} * reciprocal >> 64) >> shift;
          return static_cast<std::int64_t>((finish(size, quotient) ^ sign) - sign);
        });
  };
  if (op == ArithmeticOp::kDivide) {
    run([](std::uint64_t, std::uint64_t quotient) { return quotient; });
  } else {
    run([=](std::uint64_t size, std::uint64_t quotient) { return size - quotient * divisor; });
  }
  result.AddNullsOf(dividends);
  return result;
}

template <typename Op>
Column RunFloating(const Operand& left, const Operand& right, std::size_t rows) {
  constexpr bool kDivides =
      std::is_same_v<Op, std::divides<>> || std::is_same_v<Op, std::modulus<>>;
  Column result = StrictResult(kFloatingDecimalType, rows, std::array{left, right});
  const auto results = result.mutable_values<Int128>();
  const auto read = [](const Operand& operand, std::size_t row) {
    return FloatingDecimal::Unpack(operand.column.values<Int128>()[operand.PositionOf(row)]);
  };
  for (std::size_t row = 0; row < rows; ++row) {
    if (result.IsNull(row)) {
      results[row] = 0;
      continue;
    }
    const FloatingDecimal second = read(right, row);
    if (kDivides && second.is_zero()) {
      FailDivisionByZero();
    }
    results[row] = Op()(read(left, row), second).Pack();
  }
  return result;
}

Column RunFloating(ArithmeticOp op, const Operand& left, const Operand& right, std::size_t rows) {
  switch (op) {
    case ArithmeticOp::kAdd:
      return RunFloating<std::plus<>>(left, right, rows);
    case ArithmeticOp::kSubtract:
      return RunFloating<std::minus<>>(left, right, rows);
    case ArithmeticOp::kMultiply:
      return RunFloating<std::multiplies<>>(left, right, rows);
    case ArithmeticOp::kDivide:
      return RunFloating<std::divides<>>(left, right, rows);
    case ArithmeticOp::kModulo:
      break;
  }
  return RunFloating<std::modulus<>>(left, right, rows);
}

}  // namespace

Column Calculate(ArithmeticOp op, const Operand& left, const Operand& right, std::size_t rows,
                 Type type) {
  if (left.constant && right.constant) {
    return Calculate(op, {left.Expanded(rows)}, right, rows, type);
  }
  if (type.is_floating_decimal()) {
    return RunFloating(op, left, right, rows);
  }
  if (type.is_float()) {
    return Convert(Run<double>(op, left, right, rows, kDoubleType), type);
  }
  const bool narrow_operands =
      left.type().physical() == Physical::kInt64 && right.type().physical() == Physical::kInt64;
  if (narrow_operands && type.physical() == Physical::kInt64) {
    if ((op == ArithmeticOp::kDivide || op == ArithmeticOp::kModulo) && right.constant &&
        !right.IsNull(0) && right.column.values<std::int64_t>().front() > 1) {
      return DivideByConstant(op, left.column, right.column.values<std::int64_t>().front(), type);
    }
    return Run<std::int64_t>(op, left, right, rows, type);
  }
  if (narrow_operands && op == ArithmeticOp::kMultiply) {
    return Run<WideningMultiply, std::int64_t>(left, right, rows, type);
  }
  const Type wide = Type::Numeric(kMaxNumericDigits, type.scale);
  return Narrowed(Run<Int128>(op, left.Widened(), right.Widened(), rows, wide), type);
}

void FailDivisionByZero() {
  Fail(sqlstate::kDivisionByZero,
       "Cannot compute a division by zero. Write x / nullif(y, 0) to get NULL instead.");
}

void FailOverflow(Type type) {
  Fail(sqlstate::kNumberOutOfRange, "Arithmetic overflow: the result is out of range for {}.",
       type.ToString());
}

}  // namespace orrery
