#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/json/object_reader.h"
#include "client/sources/values/type_evidence.h"

namespace orrery::sources {

/// What the values of one member have been.
class MemberEvidence {
 public:
  void Add(const JsonMember& member);
  void Merge(const MemberEvidence& other);

  [[nodiscard]] bool has_strings() const { return Has(kinds_, JsonKind::kString); }
  /// An array if all are lists of scalars of one kind. Nothing if all are scalars.
  [[nodiscard]] std::optional<Type> NestedType() const;

 private:
  /// A bit for each `JsonKind` but null.
  using Kinds = std::uint32_t;

  static Kinds Only(JsonKind kind) {
    return kind == JsonKind::kNull ? 0 : 1U << static_cast<int>(kind);
  }
  static bool Has(Kinds kinds, JsonKind kind) { return (kinds & Only(kind)) != 0; }
  void AddElements(std::string_view array);

  Kinds kinds_ = 0;
  Kinds element_kinds_ = 0;
  TypeEvidence numbers_{{.decimal_mark = DecimalMark::kPoint}};
};

/// The members that objects have, in the order in which they first come.
class MemberSurvey {
 public:
  struct Member {
    std::string name;
    MemberEvidence evidence;
  };

  /// Adds it if it is new. Valid until the next call.
  MemberEvidence& Find(std::string_view name);
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

 private:
  absl::flat_hash_map<std::string, std::size_t> positions_;
  std::vector<Member> members_;
};

}  // namespace orrery::sources
