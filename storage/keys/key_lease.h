#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "storage/keys/key_store.h"

namespace orrery {

/// The right to add keys to some key spaces, and to use their unpublished codes.
class KeyLease {
 public:
  /// Null stores and repeats are ignored.
  explicit KeyLease(std::vector<std::shared_ptr<KeyStore>> stores) : stores_(std::move(stores)) {
    std::erase(stores_, nullptr);
    std::ranges::sort(stores_);
    stores_.erase(std::unique(stores_.begin(), stores_.end()), stores_.end());
    for (const auto& store : stores_) {
      store->BeginWriting();
    }
  }
  KeyLease(const KeyLease&) = delete;
  KeyLease& operator=(const KeyLease&) = delete;
  ~KeyLease() {
    for (const auto& store : stores_) {
      store->EndWriting();
    }
  }

  /// Publishes every key that the spaces have, also those of other leases.
  void Publish() const {
    for (const auto& store : stores_) {
      store->Publish(store->draft_size());
    }
  }

 private:
  std::vector<std::shared_ptr<KeyStore>> stores_;
};

}  // namespace orrery
