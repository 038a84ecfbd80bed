#pragma once

#include <cstdint>

#include "proto/types/type.h"
#include "storage/files/frames.h"

namespace orrery {

/// Which fields of a type a frame has, and how they are packed. Files have each of these forms.
enum class TypeForm : std::uint8_t {
  kCatalogOfFormat1,
  /// Leaves out what no table has, and an enum.
  kCatalog,
  kRollupColumn,
  kRollupTerm,
};

struct TakenType {
  /// Without its labels.
  Type type;
  /// 0 if it has no enum, or the form leaves that out.
  std::uint64_t enum_id = 0;
};

void AddTypeFields(Type type, TypeForm form, FrameWriter& frame);
/// Throws: kDataLoss for a field that is out of its range.
[[nodiscard]] TakenType TakeTypeFields(TypeForm form, FrameReader& frame);

}  // namespace orrery
