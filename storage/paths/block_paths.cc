#include "storage/paths/block_paths.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/json_text.h"
#include "proto/types/jsonb_builder.h"
#include "storage/paths/path_name.h"

namespace orrery {
namespace {

// A check of the files makes these choices again, so they are part of the format.

/// Past these, keys are data and not structure, and new ones are no longer told apart.
constexpr std::size_t kMaxKeysOfOnePath = 1024;
constexpr std::size_t kMaxSeenPaths = 4096;
constexpr std::size_t kMaxPathsOfBlock = 256;
/// A block with no more paths than this stores its rare ones too.
constexpr std::size_t kFewPaths = 128;
constexpr std::size_t kRowsOfCommonPath = 8;
/// Long values make up most of their documents, so a second copy would save little reading.
constexpr std::size_t kMaxMeanValueBytes = 256;

/// As jsonb in which all but objects and nulls are strings, so that they stay as they were written.
std::string_view OutlineOf(std::string_view json, JsonbBuilder& builder) {
  using enum JsonScanner::Token;
  JsonText(json).CheckEscapes();
  builder.Clear();
  JsonScanner scanner(json);
  for (auto token = scanner.Next(); token != kEnd && token != kFault; token = scanner.Next()) {
    if (token == kBeginObject) {
      builder.BeginObject();
    } else if (token == kEndObject) {
      builder.End();
    } else if (token == kKey) {
      builder.Key(scanner.Characters());
    } else if (token == kNull) {
      builder.Null();
    } else {
      builder.String(token == kString ? scanner.Characters() : scanner.FinishValue());
    }
  }
  if (!scanner.fault().empty()) {
    Fail(ErrorCode::kDataLoss, "A stored json value is malformed.");
  }
  return builder.Finish();
}

std::optional<Column> OutlinesOf(const Column& documents) {
  Column outlines(kJsonbType);
  JsonbBuilder builder;
  try {
    for (std::size_t row = 0; row < documents.size(); ++row) {
      if (documents.IsNull(row)) {
        outlines.AppendNull();
      } else {
        outlines.Append(OutlineOf(documents.values<std::string_view>()[row], builder));
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kBadValue) {
      throw;
    }
    return std::nullopt;
  }
  return outlines;
}

class PathFinder {
 public:
  /// An outline's objects cannot be shown as they were written.
  enum class Objects : std::uint8_t { kExact, kOutlined };

  PathFinder(Column documents, Objects objects)
      : documents_(std::move(documents)), objects_(objects), nodes_(1) {}

  BlockPaths Find() {
    BlockPaths found;
    bool are_objects = true;
    for (std::size_t row = 0; row < documents_.size(); ++row) {
      if (!documents_.IsNull(row)) {
        const Jsonb document(documents_.values<std::string_view>()[row]);
        document.tag() == JsonbTag::kObject ? Walk(document, 0, row) : void(are_objects = false);
      }
    }
    if (!are_objects) {
      found.left_out.push_back(HashOfPath({}));
    }
    std::ranges::sort(nodes_, {}, [](const Node& node) {
      return std::pair(-std::ssize(node.rows), std::string_view(node.name));
    });
    const std::size_t least_rows = nodes_.size() <= kFewPaths + 1 ? 1 : kRowsOfCommonPath;
    for (Node& node : nodes_) {
      if (node.has_unseen_keys) {
        found.left_out.push_back(HashOfPathsBelow(node.name));
      }
      if (node.rows.size() >= least_rows && found.paths.size() < kMaxPathsOfBlock &&
          IsWorthStoring(node)) {
        found.paths.push_back(Condense(std::move(node)));
      } else if (!node.name.empty()) {
        found.left_out.push_back(HashOfPath(node.name));
      }
    }
    return found;
  }

 private:
  struct Node {
    std::string name;
    std::string_view key;
    std::size_t depth = 0;
    std::size_t key_count = 0;
    bool has_unseen_keys = false;
    /// Those of the last document. Most repeat its keys, which then need no hashing.
    std::uint32_t first_child = 0;
    std::uint32_t next_sibling = 0;
    std::size_t object_count = 0;
    std::size_t value_bytes = 0;
    std::vector<std::uint16_t> rows;
    std::vector<std::string_view> values;
  };

  void Walk(Jsonb object, std::uint32_t parent, std::uint16_t row) {
    std::uint32_t previous = 0;
    for (JsonbItems members(object); members.Next();) {
      const std::uint32_t child = Child(parent, previous, members.key());
      if (child == 0) {
        continue;
      }
      previous = child;
      Node& node = nodes_[child];
      const Jsonb value = members.value();
      node.rows.push_back(row);
      node.value_bytes += node.values.emplace_back(value.AsValue()).size();
      if (value.tag() == JsonbTag::kObject) {
        ++node.object_count;
        if (node.depth < kMaxStoredPathKeys) {
          Walk(value, child, row);
        }
      }
    }
  }

  /// 0 for a key that gets no node.
  std::uint32_t Child(std::uint32_t parent, std::uint32_t previous, std::string_view key) {
    const auto guess = [&]() -> std::uint32_t& {
      return previous == 0 ? nodes_[parent].first_child : nodes_[previous].next_sibling;
    };
    std::uint32_t child = guess();
    if (child == 0 || nodes_[child].key != key) {
      const auto known = children_.find(std::pair(parent, key));
      child = known != children_.end() ? known->second : AddChild(parent, key);
      guess() = child;
    }
    return child;
  }

  std::uint32_t AddChild(std::uint32_t parent, std::string_view key) {
    if (key.size() > kMaxStoredKeyBytes) {
      return 0;
    }
    if (nodes_[parent].key_count == kMaxKeysOfOnePath || nodes_.size() == kMaxSeenPaths) {
      nodes_[parent].has_unseen_keys = true;
      return 0;
    }
    ++nodes_[parent].key_count;
    nodes_.push_back({PathName(nodes_[parent].name, key), key, nodes_[parent].depth + 1});
    return children_[std::pair(parent, key)] = nodes_.size() - 1;
  }

  /// The members of an object have paths of their own, so it is stored only as an exception.
  [[nodiscard]] bool IsWorthStoring(const Node& node) const {
    const std::size_t most_objects = objects_ == Objects::kExact ? node.rows.size() / 4 : 0;
    return node.object_count <= most_objects &&
           node.value_bytes <= kMaxMeanValueBytes * node.rows.size();
  }

  [[nodiscard]] FoundPath Condense(Node node) const {
    FoundPath path{.name = std::move(node.name), .rows = std::move(node.rows)};
    absl::flat_hash_map<std::string_view, std::uint16_t> places;
    path.places.reserve(path.rows.size());
    for (const std::string_view value : node.values) {
      path.places.push_back(places.try_emplace(value, places.size()).first->second);
    }
    path.values = Column::Uninitialized(kByteaType, places.size());
    path.values.ShareTextOf(documents_);
    const auto values = path.values.mutable_values<std::string_view>();
    for (const auto& [value, place] : places) {
      values[place] = value;
    }
    return path;
  }

  const Column documents_;
  const Objects objects_;
  /// The first is the document.
  std::vector<Node> nodes_;
  absl::flat_hash_map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> children_;
};

}  // namespace

bool FoundPath::is_rare() const { return rows.size() < kRowsOfCommonPath; }

Column FoundPath::Spread(const Column& by_place, std::size_t row_count) const {
  std::vector<std::uint32_t> sources(row_count, Column::kNoRow);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    sources[rows[index]] = places[index];
  }
  return by_place.Take(sources);
}

std::optional<BlockPaths> FindPaths(const Column& documents) {
  if (documents.type().id == TypeId::kJsonb) {
    return PathFinder(documents, PathFinder::Objects::kExact).Find();
  }
  const std::optional<Column> outlines = OutlinesOf(documents);
  return outlines ? std::optional(PathFinder(*outlines, PathFinder::Objects::kOutlined).Find())
                  : std::nullopt;
}

}  // namespace orrery
