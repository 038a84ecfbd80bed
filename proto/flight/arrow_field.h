#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace orrery::flight {

/// The numbers are those of `DataType` in ipc.fbs. A message may bring others.
enum class ArrowKind : std::uint8_t {
  kNull = 1,
  kInt = 2,
  kFloat = 3,
  kBinary = 4,
  kUtf8 = 5,
  kBool = 6,
  kDecimal = 7,
  kDate = 8,
  kTime = 9,
  kTimestamp = 10,
  kInterval = 11,
  kList = 12,
  kStruct = 13,
  kUnion = 14,
  kFixedSizeBinary = 15,
  kFixedSizeList = 16,
  kMap = 17,
  kDuration = 18,
  kLargeBinary = 19,
  kLargeUtf8 = 20,
  kLargeList = 21,
  kBinaryView = 23,
  kUtf8View = 24,
};

enum class TimeUnit : std::uint8_t { kSecond, kMillisecond, kMicrosecond, kNanosecond };

/// The canonical extension types that say more than their storage does.
enum class ArrowExtension : std::uint8_t { kNone, kJson, kUuid };

struct ArrowType {
  ArrowKind kind = ArrowKind::kNull;
  /// The width of a value, or of an offset for text and lists. It also tells apart the units of
  /// dates (days or milliseconds) and of intervals (months; days and milliseconds; or all with
  /// nanoseconds).
  int bits = 0;
  bool is_signed = true;
  int precision = 0;
  int scale = 0;
  TimeUnit unit = TimeUnit::kMicrosecond;
  /// A timestamp that is an instant, rather than a reading of a wall clock.
  bool has_zone = false;
  /// The bytes of a fixed-size binary, or the elements of a fixed-size list.
  int fixed_size = 0;
  ArrowExtension extension = ArrowExtension::kNone;

  [[nodiscard]] constexpr bool is_list() const {
    return kind == ArrowKind::kList || kind == ArrowKind::kLargeList ||
           kind == ArrowKind::kFixedSizeList;
  }
  [[nodiscard]] constexpr bool is_view() const {
    return kind == ArrowKind::kUtf8View || kind == ArrowKind::kBinaryView;
  }
};

struct DictionaryEncoding {
  std::int64_t id = 0;
  ArrowType index;
};

/// A column of an Arrow schema. Unions are dense.
struct ArrowField {
  std::string name;
  ArrowType type;
  bool nullable = true;
  std::vector<ArrowField> children;
  /// For a union, the id that stands for each child.
  std::vector<int> child_ids;
  /// If set, `type` is that of the dictionary's values.
  std::optional<DictionaryEncoding> dictionary;
  std::vector<std::pair<std::string, std::string>> metadata;
  /// Written for a timestamp that has a zone. It changes no value, only how one is shown.
  std::string zone = "UTC";
};

using ArrowSchema = std::vector<ArrowField>;

inline constexpr ArrowType kArrowUtf8{ArrowKind::kUtf8, 32};
inline constexpr ArrowType kArrowBinary{ArrowKind::kBinary, 32};
inline constexpr ArrowType kArrowBool{ArrowKind::kBool, 1};
inline constexpr ArrowType kArrowInt32{ArrowKind::kInt, 32};
inline constexpr ArrowType kArrowInt64{ArrowKind::kInt, 64};
inline constexpr ArrowType kArrowUInt8{ArrowKind::kInt, 8, false};
inline constexpr ArrowType kArrowUInt32{ArrowKind::kInt, 32, false};

}  // namespace orrery::flight
