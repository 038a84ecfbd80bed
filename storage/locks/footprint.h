#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "proto/types/qualified_name.h"

namespace orrery {

/// What a transaction does with a table or a view. `Excluded` says what may go on beside what.
enum class Access : std::uint8_t {
  kUse,        ///< Relies on its definition, or on its absence.
  kReference,  ///< Makes a table that holds its ordinals.
  kRead,
  kAppend,  ///< Adds rows, whatever is there.
  kChange,  ///< Deletes rows, or adds them by key.
  kMerge,   ///< Moves rows to other files.
  kRenumber,
  kDefine,  ///< Creates, alters or drops it.
};

class AccessSet {
 public:
  constexpr AccessSet() = default;
  constexpr AccessSet(std::initializer_list<Access> accesses) {
    for (const Access access : accesses) {
      bits_ |= 1U << static_cast<unsigned>(access);
    }
  }

  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] bool Has(Access access) const { return Meets({access}); }
  [[nodiscard]] bool Meets(AccessSet other) const { return (bits_ & other.bits_) != 0; }
  void Add(AccessSet other) { bits_ |= other.bits_; }
  void Remove(AccessSet other) { bits_ &= ~other.bits_; }

 private:
  unsigned bits_ = 0;
};

inline constexpr std::array kEveryAccess = {Access::kUse,      Access::kReference, Access::kRead,
                                            Access::kAppend,   Access::kChange,    Access::kMerge,
                                            Access::kRenumber, Access::kDefine};

/// Those that a reader would notice.
inline constexpr AccessSet kWrites = {Access::kAppend, Access::kChange, Access::kDefine};

/// What no other transaction may hold beside these.
[[nodiscard]] AccessSet Excluded(AccessSet accesses);

/// What makes a snapshot too old for these, if another transaction has committed it since.
[[nodiscard]] AccessSet Outdating(AccessSet accesses);

/// How a footprint names a schema itself. Whoever puts something in a schema uses it.
[[nodiscard]] inline QualifiedName SchemaItself(std::string_view schema) {
  return {std::string(schema), ""};
}

/// The schema or table that a name of a footprint is about, for messages.
[[nodiscard]] std::string LockLabel(const QualifiedName& name);

/// Accesses by the names of tables and views, in which letter case does not count.
class Footprint {
 public:
  Footprint() = default;
  Footprint(const QualifiedName& name, Access access) { Add(name, access); }

  [[nodiscard]] const std::map<QualifiedName, AccessSet>& names() const { return names_; }
  [[nodiscard]] bool empty() const { return names_.empty(); }
  [[nodiscard]] AccessSet Of(const QualifiedName& folded_name) const;

  void Add(const QualifiedName& name, Access access);
  void Add(const Footprint& other);
  [[nodiscard]] Footprint Without(const Footprint& other) const;
  /// A name on which the two exclude each other, or null.
  [[nodiscard]] const QualifiedName* FindClash(const Footprint& other) const;

 private:
  std::map<QualifiedName, AccessSet> names_;
};

}  // namespace orrery
