#include "proto/types/array.h"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/ordered_bytes.h"
#include "proto/types/ordering.h"

namespace orrery {
namespace {

/// Bytes lie between this tag and a zero. Within them, 0 and 1 are `kEscape` and then 1 and 2.
constexpr char kBytesTag = 2;
constexpr char kEscape = 1;

/// Turns a double's bits into an integer that sorts as it does, and back.
std::int64_t FlipIfNegative(std::int64_t bits) {
  return bits < 0 ? bits ^ std::numeric_limits<std::int64_t>::max() : bits;
}

void AppendPhysical(std::int64_t value, Type /*type*/, std::string& array) {
  AppendOrderedInteger(value, array);
}

void AppendPhysical(Int128 value, Type type, std::string& array) {
  if (type.id != TypeId::kInterval) {
    return AppendOrderedInteger(value, array);
  }
  AppendOrderedInteger(IntervalLength(value), array);
  AppendIdleInteger(static_cast<std::uint64_t>(value), array);
}

void AppendPhysical(double value, Type /*type*/, std::string& array) {
  AppendOrderedInteger(FlipIfNegative(std::bit_cast<std::int64_t>(Canonical(value))), array);
  if (value == 0 && std::signbit(value)) {
    AppendIdleInteger(-1, array);
  }
}

void AppendPhysical(std::string_view value, Type /*type*/, std::string& array) {
  array += kBytesTag;
  for (const char byte : value) {
    if (byte == 0 || byte == kEscape) [[unlikely]] {
      array += kEscape;
      array += static_cast<char>(byte + 1);
    } else {
      array += byte;
    }
  }
  array += '\0';
}

std::string_view ElementBytes(std::string_view bytes, std::string& scratch) {
  if (bytes.find(kEscape) == bytes.npos) {
    return bytes;
  }
  scratch.clear();
  while (!bytes.empty()) {
    const char byte = TakeBytes(bytes, 1)[0];
    scratch += byte == kEscape ? static_cast<char>(TakeBytes(bytes, 1)[0] - 1) : byte;
  }
  return scratch;
}

template <typename T>
T TakePhysical(std::string_view& array, std::string& scratch) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    TakeBytes(array, 1);
    return ElementBytes(TakeUntil(array, '\0'), scratch);
  } else {
    const Int128 number = TakeOrderedInteger(array);
    std::string_view idle = TakeIdleRun(array);
    if constexpr (std::is_same_v<T, double>) {
      return idle.empty() ? std::bit_cast<double>(FlipIfNegative(static_cast<std::int64_t>(number)))
                          : -0.0;
    } else {
      return static_cast<T>(
          idle.empty() ? number : static_cast<UInt128>(number) << 64 | TakeOrderedInteger(idle));
    }
  }
}

}  // namespace

void CheckArraySize(Int128 bytes) {
  if (bytes > kMaxArrayBytes) [[unlikely]] {
    Fail(ErrorCode::kBadValue,
         "An array is too large: the limit is {} MiB. Keep its values as rows.",
         kMaxArrayBytes >> 20);
  }
}

void AppendTextElement(std::string_view text, std::string& array) {
  AppendPhysical(text, kTextType, array);
  CheckArraySize(array.size());
}

void AppendIntegerElement(std::int64_t number, std::string& array) {
  AppendPhysical(number, kBigIntType, array);
  CheckArraySize(array.size());
}

void AppendElement(const Column& elements, std::size_t row, std::string& array) {
  if (elements.IsNull(row)) {
    array += kNullElement;
  } else {
    VisitPhysical(elements.type(), [&]<typename T>() {
      AppendPhysical(elements.values<T>()[row], elements.type(), array);
    });
  }
  CheckArraySize(array.size());
}

std::string_view TakeElement(std::string_view& array) {
  const std::string_view whole = array;
  if (array.starts_with(kNullElement)) {
    array.remove_prefix(1);
  } else if (array.starts_with(kBytesTag)) {
    TakeUntil(array, '\0');
  } else {
    TakeOrderedInteger(array);
    TakeIdleRun(array);
  }
  return whole.substr(0, whole.size() - array.size());
}

std::size_t CountElements(std::string_view array) {
  std::size_t count = 0;
  for (; !array.empty(); ++count) {
    TakeElement(array);
  }
  return count;
}

void UnpackElements(std::string_view array, Column& elements) {
  TakeElements(array, array.size(), elements);
}

std::size_t TakeElements(std::string_view& array, std::size_t most, Column& elements) {
  std::string scratch;
  std::size_t count = 0;
  VisitPhysical(elements.type(), [&]<typename T>() {
    for (; count < most && !array.empty(); ++count) {
      if (array.starts_with(kNullElement)) {
        array.remove_prefix(1);
        elements.AppendNull();
      } else {
        elements.Append(TakePhysical<T>(array, scratch));
      }
    }
  });
  return count;
}

void VisitElements(
    const Column& arrays,
    const std::function<void(const Column&, std::span<const std::uint32_t>)>& visit) {
  constexpr std::size_t kStepElements = 4096;
  constexpr std::size_t kStepBytes = std::size_t{1} << 20;
  Column elements(arrays.type().element());
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < arrays.size(); ++row) {
    for (auto array = arrays.IsNull(row) ? "" : arrays.values<std::string_view>()[row];
         !array.empty();) {
      TakeElements(array, kStepElements - rows.size(), elements);
      rows.resize(elements.size(), row);
      if (rows.size() == kStepElements || elements.ByteSize() > kStepBytes) {
        visit(std::exchange(elements, Column(elements.type())), std::exchange(rows, {}));
      }
    }
  }
  if (!rows.empty()) {
    visit(elements, rows);
  }
}

Column MapElements(const Column& arrays, const std::function<Column(const Column&)>& map) {
  Column mapped(Type::ArrayOf(map(Column(arrays.type().element())).type()));
  std::string array;
  const auto finish_rows_before = [&](std::size_t row) {
    for (; mapped.size() < row; array.clear()) {
      mapped.Append<std::string_view>(array);
    }
  };
  VisitElements(arrays, [&](const Column& elements, std::span<const std::uint32_t> rows) {
    const Column results = map(elements);
    for (std::size_t place = 0; place < rows.size(); ++place) {
      finish_rows_before(rows[place]);
      AppendElement(results, place, array);
    }
  });
  finish_rows_before(arrays.size());
  mapped.AddNullsOf(arrays);
  return mapped;
}

FlatArrays Flatten(const Column& arrays) {
  FlatArrays flat{Column(arrays.type().element())};
  for (std::size_t row = 0; row < arrays.size(); ++row) {
    if (!arrays.IsNull(row)) {
      UnpackElements(arrays.values<std::string_view>()[row], flat.elements);
    }
    flat.starts.push_back(static_cast<std::uint32_t>(flat.elements.size()));
  }
  return flat;
}

Column Nest(const FlatArrays& flat) {
  Column arrays(Type::ArrayOf(flat.elements.type()));
  arrays.Reserve(flat.starts.size() - 1);
  std::string array;
  for (std::size_t row = 0; row + 1 < flat.starts.size(); ++row) {
    array.clear();
    for (std::size_t element = flat.starts[row]; element < flat.starts[row + 1]; ++element) {
      AppendElement(flat.elements, element, array);
    }
    arrays.Append<std::string_view>(array);
  }
  return arrays;
}

}  // namespace orrery
