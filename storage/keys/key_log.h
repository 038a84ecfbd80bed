#pragma once

#include <map>
#include <memory>
#include "storage/files/stored_file.h"
#include "storage/keys/key_lease.h"
#include "storage/keys/key_store.h"
#include "storage/segment/write_context.h"

namespace orrery {

/// The highest code that a commit uses of each key space.
class CodesInUse {
 public:
  /// A null space is ignored.
  void Note(const std::shared_ptr<KeyStore>& keys, Code code);
  [[nodiscard]] const std::map<std::shared_ptr<KeyStore>, Code>& highest() const {
    return highest_;
  }

 private:
  std::map<std::shared_ptr<KeyStore>, Code> highest_;
};

/// The part of a key space that one commit has on disk.
struct KeyLog {
  std::shared_ptr<KeyStore> keys;
  LoggedKeys logged;

  /// Fills `keys`, which is empty. Throws: kDataLoss or kResourceExhausted.
  void Replay(const TaskContext& context) const;
  /// The same for a replica's `keys`, which has at least those of `earlier` and is being read.
  void ReplaySince(const LoggedKeys& earlier, const TaskContext& context) const;

  friend bool operator==(const KeyLog&, const KeyLog&) = default;

 private:
  void NoteReplayed() const;
};

/// One commit's use of a key space's log, which other commits may be extending too. The last of
/// them to leave cuts off what none has committed.
class KeySaving {
 public:
  explicit KeySaving(std::shared_ptr<KeyStore> keys);
  KeySaving(const KeySaving&) = delete;
  KeySaving& operator=(const KeySaving&) = delete;
  ~KeySaving();

  /// Makes the codes up to `highest` durable, in a new file if the old one is lost.
  void Extend(Code highest, const WriteContext& context);
  [[nodiscard]] const KeyLog& log() const { return log_; }
  /// Says that a manifest may name `log()`.
  void Keep() const;

 private:
  KeyLease lease_;
  KeyLog log_;
};

}  // namespace orrery
