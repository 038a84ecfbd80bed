#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "engine/bind/bind.h"
#include "engine/expression/object_names.h"

namespace orrery::pg_catalog {

class Picture;

/// Holds one statement's picture of the catalog, and finds in it the names of OIDs.
///
/// Thread safety: safe.
class Names final : public ObjectNames {
 public:
  /// `snapshot` is that of `context`, or null if that outlives all use.
  Names(BindContext context, std::shared_ptr<const Snapshot> snapshot);
  Names(const Names&) = delete;
  Names& operator=(const Names&) = delete;
  ~Names() override;

  /// Made on first use.
  [[nodiscard]] const Picture& picture() const;

  [[nodiscard]] std::optional<std::string> NameOf(PostgresType kind,
                                                  std::uint32_t oid) const override;
  [[nodiscard]] std::optional<std::uint32_t> Find(PostgresType kind,
                                                  std::string_view text) const override;

 private:
  BindContext context_;
  std::shared_ptr<const Snapshot> snapshot_;
  mutable std::once_flag is_made_;
  mutable std::unique_ptr<const Picture> picture_;
};

}  // namespace orrery::pg_catalog
