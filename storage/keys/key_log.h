#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "storage/files/stored_file.h"
#include "storage/keys/key_store.h"

namespace orrery {

/// The highest code that a commit uses of each key space, by the space's id.
class CodesInUse {
 public:
  void Note(const KeyStore& keys, Code code);
  [[nodiscard]] Code highest(const KeyStore& keys) const;

 private:
  std::map<std::uint64_t, Code> highest_;
};

/// The durable part of a key space: its keys in the order of their codes.
struct KeyLog {
  std::shared_ptr<KeyStore> keys;
  FilePrefix log;
  /// The codes below this are in the log.
  Code size = 1;

  /// Makes the codes up to `highest` durable.
  void Extend(Code highest, DataFolder& folder);
  /// Fills `keys`, which is empty. Throws: kDataLoss or kResourceExhausted.
  void Replay() const;
};

}  // namespace orrery
