#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/parquet/byte_reader.h"

// The parts of a file's footer and page headers that are read or written here. The numbers of the
// enumerators are the format's.

namespace orrery::sources::parquet {

inline constexpr std::string_view kMagic = "PAR1";
inline constexpr std::int64_t kNanosPerMicro = 1000;
/// The property of an exported file that has its columns' types in SQL: a JSON object, by name.
inline constexpr const char* kSqlTypesProperty = "orrery.types";

enum class Storage : std::int64_t {
  kBoolean,
  kInt32,
  kInt64,
  kInt96,
  kFloat,
  kDouble,
  kBytes,
  kFixedBytes
};
enum class Repetition : std::int64_t { kRequired, kOptional, kRepeated };
enum class Codec : std::int64_t { kNone, kSnappy, kGzip, kLzo, kBrotli, kHadoopLz4, kZstd, kLz4 };
enum class PageKind : std::int64_t { kData, kIndex, kDictionary, kDataV2 };

enum class Encoding : std::int64_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRunLength = 3,
  kBitPacked = 4,
  kDelta = 5,
  kDeltaLength = 6,
  kDeltaBytes = 7,
  kDictionary = 8,
  kByteStreamSplit = 9,
};

/// What stored values stand for: the format's logical type.
enum class Meaning : std::int64_t {
  kPlain = 0,
  kString = 1,
  kMap = 2,
  kList = 3,
  kEnum = 4,
  kDecimal = 5,
  kDate = 6,
  kTime = 7,
  kTimestamp = 8,
  kInterval = 9,
  kInteger = 10,
  kAlwaysNull = 11,
  kJson = 12,
  kBson = 13,
  kUuid = 14,
  kFloat16 = 15,
  kVariant = 16,
  kGeometry = 17,
  kGeography = 18,
  // Only a writer's own metadata gives these.
  kDuration = -1,
  kMonths = -2,
  kPeriod = -3,
  kIntervalText = -4,
  kVerbatimJson = -5,
};

struct Annotation {
  Meaning meaning = Meaning::kPlain;
  std::int64_t precision = 0;
  std::int64_t scale = 0;
  std::int64_t bits = 0;
  bool is_signed = true;
  std::int64_t nanos_per_tick = 1;
  bool is_utc = false;
  /// Set if days before October 1582 were counted by the Julian calendar, in this zone.
  std::optional<absl::TimeZone> julian_zone;
};

struct SchemaNode {
  std::string name;
  std::optional<Storage> storage;  ///< Groups have none.
  std::uint64_t fixed_bytes = 0;
  Repetition repetition = Repetition::kRequired;
  std::uint64_t child_count = 0;
  Annotation annotation;

  [[nodiscard]] bool is_leaf() const { return child_count == 0 && storage; }
};

/// The bounds are plain values, without a length.
struct Statistics {
  std::uint64_t null_count = 0;
  std::optional<std::string> least;
  std::optional<std::string> greatest;
};

struct ChunkLocation {
  Codec codec = Codec::kNone;
  std::uint64_t offset = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t plain_bytes = 0;
  std::uint64_t value_count = 0;  ///< With NULLs.
  /// Why it cannot be read, or empty.
  std::string_view refusal;
  /// The rest is only written.
  std::uint64_t dictionary_bytes = 0;
  Statistics statistics;
};

struct RowGroup {
  std::uint64_t row_count = 0;
  std::vector<ChunkLocation> chunks;  ///< One for each leaf of the schema.
};

struct Footer {
  /// The tree in depth-first order, from its root.
  std::vector<SchemaNode> schema;
  std::vector<RowGroup> row_groups;
  /// What the writer added, by key.
  std::map<std::string, std::string> properties;
  /// Only written.
  std::string writer;
};

struct PageHeader {
  PageKind kind = PageKind::kData;
  std::uint64_t plain_bytes = 0;
  std::uint64_t stored_bytes = 0;
  std::optional<std::uint32_t> checksum;
  std::uint64_t value_count = 0;  ///< With NULLs.
  Encoding encoding = Encoding::kPlain;
  Encoding level_encoding = Encoding::kRunLength;
  /// The rest is for version 2, whose levels are never compressed.
  std::uint64_t repetition_bytes = 0;
  std::uint64_t definition_bytes = 0;
  bool is_compressed = true;
};

/// The number that older readers know the annotation by.
[[nodiscard]] std::optional<std::int64_t> ConvertedTypeOf(const Annotation& annotation);

/// These throw kDataLoss.
[[nodiscard]] Footer ReadFooter(ByteReader& bytes);
[[nodiscard]] PageHeader ReadPageHeader(ByteReader& bytes);

/// Requires: the groups are the root and lists of three levels.
void AppendFooter(const Footer& footer, std::string& bytes);
/// Requires: a dictionary, or data of version 1.
void AppendPageHeader(const PageHeader& page, std::string& bytes);

}  // namespace orrery::sources::parquet
