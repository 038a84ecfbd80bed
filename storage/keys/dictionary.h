#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "storage/keys/key_store.h"

namespace orrery {

/// The codes of `texts` in a capped dictionary. New texts are added if there is room and if the
/// column repeats itself enough to fit under the cap. Otherwise the result is none.
[[nodiscard]] std::optional<std::vector<Code>> CodeIfRepetitive(const Column& texts,
                                                                KeyStore& dictionary);

/// The codes of `texts`, if they are all published in the dictionary.
[[nodiscard]] std::optional<std::vector<Code>> CodeIfKnown(const Column& texts,
                                                           const KeyStore& dictionary);

/// Texts that a dictionary lacks.
struct DictionaryGrowth {
  std::size_t entries = 0;
  std::size_t text_bytes = 0;
};

/// About the memory of a new dictionary that has them, and all of this one's.
[[nodiscard]] std::size_t BytesOfCopy(const KeyStore& dictionary, const DictionaryGrowth& growth);

/// Whether that would be within the caps, once `promised_bytes` have gone to other dictionaries.
[[nodiscard]] bool HasRoomForCopy(const KeyStore& dictionary, const DictionaryGrowth& growth,
                                  std::size_t promised_bytes);

}  // namespace orrery
