#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>
#include "runtime/budgeted_array.h"
#include "storage/segment/write_context.h"
#include "storage/state/stored_table.h"

namespace orrery {

/// A new key space that takes the place of an old one.
class KeyTranslation {
 public:
  KeyTranslation(std::shared_ptr<KeyStore> from, const WriteContext& context);

  [[nodiscard]] const KeyStore& from() const { return *from_; }
  [[nodiscard]] const std::shared_ptr<KeyStore>& to() const { return to_; }
  /// The keys of these old codes get the next new ones, unless they have theirs.
  void Add(std::span<const Code> codes);
  /// 0 for a code that has not been added.
  [[nodiscard]] Code operator[](Code code) const {
    return code < new_codes_.size() ? new_codes_[code] : 0;
  }
  /// True proves that no code up to `highest` changes.
  [[nodiscard]] bool KeepsUpTo(Code highest) const { return highest <= highest_kept_; }

  /// From now on it takes the texts of plain blocks too, which make it about this large.
  void Complete(std::size_t expected_size);
  [[nodiscard]] bool takes_texts() const { return to_->trusted_size() > 0; }
  /// Their new codes, unless there is no room for them. Thread safety: safe with itself.
  [[nodiscard]] std::optional<std::vector<Code>> AddTexts(const Column& texts) const;

 private:
  std::shared_ptr<KeyStore> from_;
  std::shared_ptr<KeyStore> to_;
  BudgetedArray<Code> new_codes_;
  Code highest_kept_ = 0;
};

/// By the old space.
using KeyTranslations = std::map<const KeyStore*, KeyTranslation>;

// These give their subject in the new spaces. They require that its codes have been added.

[[nodiscard]] LayoutPtr Recode(const TableLayout& layout, const KeyTranslations& translations);

/// `layout` is the recoded one.
[[nodiscard]] std::shared_ptr<DimensionRows> Recode(const DimensionRows& rows,
                                                    const LayoutPtr& layout,
                                                    const KeyTranslations& translations);

/// Every row keeps its place, so deletions and attached segments still fit. It gives the segment's
/// own file if no code changes.
[[nodiscard]] SegmentFilePtr Recode(const StoredSegment& segment,
                                    const KeyTranslations& translations,
                                    const WriteContext& context);

}  // namespace orrery
