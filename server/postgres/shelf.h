#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "engine/parse/sql_limits.h"
#include "proto/types/sql_states.h"

namespace orrery::postgres {

/// A connection's prepared statements, or its portals, by name. The one without a name is replaced
/// by the next.
template <typename Item>
class Shelf {
 public:
  using Items = std::map<std::string, std::shared_ptr<Item>, std::less<>>;

  struct Terms {
    /// Such as "portal".
    std::string_view noun;
    std::size_t most;
    ErrorKind missing;
    ErrorKind taken;
  };

  explicit Shelf(Terms terms) : terms_(terms) {}

  [[nodiscard]] const Items& items() const { return items_; }

  /// Throws: if the name is taken or too long, or the shelf is full.
  void Add(std::string_view name, std::shared_ptr<Item> item) {
    if (name.size() > kMaxNameBytes) {
      Fail(sqlstate::kLimitExceeded, "The name of a {} may take {} bytes.", terms_.noun,
           kMaxNameBytes);
    }
    if (!name.empty() && items_.contains(name)) {
      Fail(terms_.taken, "The {} \"{}\" already exists.", terms_.noun, name);
    }
    if (!name.empty() && items_.size() - items_.count("") >= terms_.most) {
      Fail(sqlstate::kLimitExceeded, "A connection may have {} {}s. Close some of them.",
           terms_.most, terms_.noun);
    }
    items_.insert_or_assign(std::string(name), std::move(item));
  }

  /// Throws: if there is none.
  [[nodiscard]] std::shared_ptr<Item> Find(std::string_view name) const {
    const auto found = items_.find(name);
    if (found == items_.end()) {
      Fail(terms_.missing, "There is no {} \"{:.255}\".", terms_.noun, name);
    }
    return found->second;
  }

  void Erase(std::string_view name) {
    if (const auto found = items_.find(name); found != items_.end()) {
      items_.erase(found);
    }
  }
  void EraseIf(const std::function<bool(Item&)>& goes) {
    std::erase_if(items_, [&](const auto& entry) { return goes(*entry.second); });
  }
  void EraseNamed() { items_.erase(items_.upper_bound(""), items_.end()); }
  void Clear() { items_.clear(); }

 private:
  const Terms terms_;
  Items items_;
};

}  // namespace orrery::postgres
