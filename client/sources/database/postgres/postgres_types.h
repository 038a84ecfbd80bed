#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/sources/database/source_database.h"

namespace orrery::sources {

/// Finds what PostgreSQL's types become, by any driver.
class PostgresTypes {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  /// `run` queries the catalog.
  explicit PostgresTypes(std::function<Rows(const std::string& sql)> run) : run_(std::move(run)) {}

  /// A column without its name. `modifier` is as in pg_attribute, or negative for none.
  [[nodiscard]] ResultColumn Describe(std::uint32_t oid, int modifier);
  /// Types are remembered until this call, so an enum may have gained labels.
  void Forget() { entries_.clear(); }

 private:
  struct Entry {
    /// What a domain restricts, or an array holds; otherwise 0.
    std::uint32_t inner = 0;
    bool is_array = false;
    int domain_modifier = -1;
    std::optional<SourceEnum> enum_type;
  };

  const Entry& Find(std::uint32_t oid);

  std::function<Rows(const std::string&)> run_;
  std::map<std::uint32_t, Entry> entries_;
};

}  // namespace orrery::sources
