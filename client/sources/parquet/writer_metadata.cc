#include "client/sources/parquet/writer_metadata.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <simdjson.h>

#include <array>
#include <charconv>
#include <map>
#include <string_view>
#include <utility>

#include "proto/flight/time_fields.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"

namespace orrery::sources::parquet {
namespace {

using Json = simdjson::simdjson_result<simdjson::dom::element>;

/// In the order of `flight::TimeUnit`.
constexpr std::array<std::pair<std::string_view, std::int64_t>, 4> kNanosPerUnit = {
    {{"[s]", 1'000'000'000}, {"[ms]", 1'000'000}, {"[us]", 1000}, {"[ns]", 1}}};

/// Empty for anything but a string.
std::string_view TextOf(Json value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

/// None for anything but an array.
std::vector<simdjson::dom::element> ItemsOf(Json value) {
  std::vector<simdjson::dom::element> items;
  if (simdjson::dom::array array; value.get(array) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : array) {
      items.push_back(item);
    }
  }
  return items;
}

class Annotator {
 public:
  Annotator(const Footer& footer, std::span<const std::span<SchemaNode>> fields) : footer_(footer) {
    for (const std::span<SchemaNode> nodes : fields) {
      std::vector<SchemaNode*>& leaves = leaves_[nodes.front().name];
      for (SchemaNode& node : nodes) {
        if (node.is_leaf()) {
          leaves.push_back(&node);
        }
      }
    }
  }

  FrameIndex ApplyPandas() {
    const Json root = ParseJson("pandas");
    for (const auto column : ItemsOf(root["columns"])) {
      const std::string_view field = TextOf(column["field_name"]);
      const std::string_view name = field.empty() ? TextOf(column["name"]) : field;
      const std::string_view type = TextOf(column["numpy_type"]);
      for (const auto& [unit, nanos] : kNanosPerUnit) {
        if (type.starts_with("timedelta64") && type.ends_with(unit)) {
          MarkDuration(Find(name), nanos);
        }
      }
      if (SchemaNode* node = Find(name); node != nullptr && type.starts_with("period[")) {
        node->annotation = {.meaning = Meaning::kPeriod};
      }
      if (TextOf(column["pandas_type"]) == "datetime") {
        MarkZone(Find(name), false);
      }
    }
    FrameIndex index;
    for (const auto level : ItemsOf(root["index_columns"])) {
      FrameIndex::Range range{.name = std::string(TextOf(level["name"]))};
      if (const std::string_view field = TextOf(Json(simdjson::dom::element(level)));
          field.starts_with("__index_level_")) {
        index.unnamed_fields.emplace_back(field);
      } else if (!range.name.empty() && TextOf(level["kind"]) == "range") {
        Expect(level["start"].get(range.start) == simdjson::SUCCESS &&
                   level["stop"].get(range.stop) == simdjson::SUCCESS &&
                   level["step"].get(range.step) == simdjson::SUCCESS && range.step != 0,
               "its pandas index is invalid");
        index.named_range = std::move(range);
      }
    }
    return index;
  }

  void ApplyArrow() {
    const std::string* encoded = Property("ARROW:schema");
    if (encoded == nullptr) {
      return;
    }
    // The message follows its length, which since Arrow 0.15 follows a marker.
    std::string message;
    Expect(absl::Base64Unescape(*encoded, &message), "its Arrow schema is not base64");
    message.erase(0, message.starts_with("\xFF\xFF\xFF\xFF") ? 8 : 4);
    std::vector<flight::TimeField> times;
    try {
      times = flight::DecodeTimeFields(message);
    } catch (const Error& error) {
      // Arrow wrote no durations while its messages had an older version.
      Expect(error.code() == ErrorCode::kUnsupported, "its Arrow schema cannot be read");
    }
    for (const flight::TimeField& field : times) {
      SchemaNode* node = Find(field.name, field.leaf);
      if (field.type.kind == flight::ArrowKind::kDuration) {
        MarkDuration(node, kNanosPerUnit[static_cast<std::size_t>(field.type.unit)].second);
      } else {
        MarkZone(node, field.type.has_zone);
      }
    }
  }

  void ApplySparkTypes() {
    for (const auto field :
         ItemsOf(ParseJson("org.apache.spark.sql.parquet.row.metadata")["fields"])) {
      std::size_t leaf = 0;
      ApplySparkType(field["type"], TextOf(field["name"]), leaf);
    }
  }

  /// Parquet has no type that holds every interval, and only one for JSON.
  void ApplySqlTypes() {
    simdjson::dom::object types;
    if (ParseJson(kSqlTypesProperty).get(types) != simdjson::SUCCESS) {
      return;
    }
    for (const auto [name, value] : types) {
      const std::string_view type = TextOf(Json(simdjson::dom::element(value)));
      const std::string_view element = type.substr(0, type.find('['));
      SchemaNode* node = Find(name);
      const Meaning meaning = node != nullptr ? node->annotation.meaning : Meaning::kPlain;
      if (element == "interval" && meaning == Meaning::kString) {
        node->annotation.meaning = Meaning::kIntervalText;
      } else if (element == "json" && meaning == Meaning::kJson) {
        node->annotation.meaning = Meaning::kVerbatimJson;
      }
    }
  }

  /// Spark left the Julian calendar in 3.0, and for INT96 in 3.1, unless it is told to keep it.
  void ApplySparkCalendar(absl::TimeZone zone) {
    std::pair version(99, 0);
    if (const std::string* text = Property("org.apache.spark.version")) {
      const char* end = text->data() + text->size();
      if (const char* rest = std::from_chars(text->data(), end, version.first).ptr; rest != end) {
        std::from_chars(rest + 1, end, version.second);
      }
    }
    if (const std::string* name = Property("org.apache.spark.timeZone")) {
      zone = FindTimeZone(*name).value_or(zone);
    }
    for (const auto& [name, leaves] : leaves_) {
      for (SchemaNode* node : leaves) {
        const bool is_int96 = node->storage == Storage::kInt96;
        if (version < std::pair(3, is_int96 ? 1 : 0) ||
            Property(is_int96 ? "org.apache.spark.legacyINT96"
                              : "org.apache.spark.legacyDateTime") != nullptr) {
          node->annotation.julian_zone = zone;
        }
      }
    }
  }

 private:
  [[nodiscard]] const std::string* Property(const std::string& key) const {
    const auto found = footer_.properties.find(key);
    return found == footer_.properties.end() ? nullptr : &found->second;
  }

  /// Valid until the next call.
  Json ParseJson(const std::string& key) {
    const std::string* text = Property(key);
    if (text == nullptr) {
      return simdjson::NO_SUCH_FIELD;
    }
    // Python writes a bare NaN, which is not JSON, where a frame's attributes have one.
    const std::string json = absl::StrReplaceAll(*text, {{": NaN", ": null"}});
    Json root = parser_.parse(json);
    Expect(root.error() == simdjson::SUCCESS, "its writer's metadata is not JSON");
    return root;
  }

  [[nodiscard]] SchemaNode* Find(std::string_view field, std::size_t leaf = 0) const {
    const auto found = leaves_.find(field);
    return found == leaves_.end() || leaf >= found->second.size() ? nullptr : found->second[leaf];
  }

  /// Moves `leaf` past the leaves of `type`. The parser has limited its depth.
  void ApplySparkType(Json type, std::string_view field, std::size_t& leaf) {
    if (type.is_object()) {
      for (const char* part : {"sqlType", "elementType", "keyType", "valueType"}) {
        ApplySparkType(type[part], field, leaf);
      }
      for (const auto member : ItemsOf(type["fields"])) {
        ApplySparkType(member["type"], field, leaf);
      }
    } else if (const std::string_view name = TextOf(type); !name.empty()) {
      SchemaNode* node = Find(field, leaf++);
      if (node != nullptr && (name.starts_with("interval year") || name == "interval month")) {
        node->annotation = {.meaning = Meaning::kMonths};
      } else if (name.starts_with("interval ")) {
        MarkDuration(node, kNanosPerMicro);
      }
    }
  }

  static void MarkDuration(SchemaNode* node, std::int64_t nanos_per_tick) {
    if (node == nullptr || node->storage != Storage::kInt64) {
      return;
    }
    // fastparquet stores durations as times of day, in a unit of their own.
    const bool has_unit = node->annotation.meaning == Meaning::kTime;
    node->annotation = {
        .meaning = Meaning::kDuration,
        .nanos_per_tick = has_unit ? node->annotation.nanos_per_tick : nanos_per_tick};
  }

  /// INT96 itself cannot say that it holds the readings of a wall clock.
  static void MarkZone(SchemaNode* node, bool has_zone) {
    if (node != nullptr && node->storage == Storage::kInt96) {
      node->annotation.is_utc = has_zone;
    }
  }

  const Footer& footer_;
  std::map<std::string_view, std::vector<SchemaNode*>> leaves_;
  simdjson::dom::parser parser_;
};

}  // namespace

FrameIndex ApplyWriterMetadata(const Footer& footer, std::span<const std::span<SchemaNode>> fields,
                               absl::TimeZone zone) {
  Annotator annotator(footer, fields);
  FrameIndex index = annotator.ApplyPandas();
  annotator.ApplyArrow();
  annotator.ApplySparkTypes();
  annotator.ApplySqlTypes();
  annotator.ApplySparkCalendar(zone);
  return index;
}

}  // namespace orrery::sources::parquet
