#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/database.h"
#include "tests/storage/memory_folder.h"
#include "tests/storage/table_reading.h"

namespace orrery::test {

struct ShopOptions {
  std::size_t block_rows = 4;
  std::size_t memory_bytes = std::size_t{1} << 30;
  std::size_t reserve_bytes = 64;
  std::size_t batch_ids_per_table = 1000;
  bool background_maintenance = false;
  bool expects_warnings = false;
  /// With one, it is a replica.
  std::string primary;
};

/// A database with a table of each kind:
///
///     regions   (name*, note)                      a dimension with a text key
///     customers (id*, region, score)               a dimension of a dimension
///     offices   (region*, id*, note)               a key of two columns
///     products  (id*, day, price)                  versioned by day
///     orders    (id*, customer, note)              sorted by its key
///     lines     (order*, number*, product, day)    attached to orders
///     remarks   (order, note)                      attached, with no key
///     accounts  (name*, day, score)                sorted by day, not by its key
///     visits    (note, day, customer, region, id)  sorted by note and day; references offices
///     journal   (order, note)                      in order of arrival; references orders
class Shop {
 public:
  /// Creates the tables if the folder has none.
  explicit Shop(ShopOptions options = {},
                std::shared_ptr<MemoryFolder> folder = std::make_shared<MemoryFolder>());

  [[nodiscard]] Database& database() const { return *database_; }
  [[nodiscard]] MemoryFolder& folder() const { return *folder_; }
  [[nodiscard]] const MemoryBudget& memory() const { return memory_; }
  [[nodiscard]] std::unique_ptr<Transaction> Begin() const {
    return database_->Begin(WriterKind::kLoad, cancellation_);
  }
  [[nodiscard]] Rows Read(const std::string& table) const;
  [[nodiscard]] Contents ReadAll() const { return ReadContents(*database_->snapshot()); }
  [[nodiscard]] std::size_t SegmentCount(const std::string& table) const;
  [[nodiscard]] std::vector<std::string> Problems() const;
  /// All but the reserve.
  [[nodiscard]] std::vector<std::string> DataFiles() const;

  /// Each is one commit.
  TableReport Load(const std::string& table, const Rows& rows, WriteOptions options = {}) const;
  void Delete(const std::string& table, std::size_t column, const std::string& value) const;
  void Compact() const { database_->Compact(std::nullopt, cancellation_); }

  /// Keeps only what has been synced. Requires: no snapshot or transaction is left.
  void Restart();

 private:
  void Open();

  ShopOptions options_;
  std::shared_ptr<MemoryFolder> folder_;
  MemoryBudget memory_;
  MemoryBudget dictionary_memory_{memory_, {}};
  Scheduler scheduler_{2};
  Cancellation cancellation_;
  std::unique_ptr<Database> database_;
};

[[nodiscard]] TableId IdOf(const Transaction& transaction, const std::string& table);
/// Without `options.columns`, the rows have all columns.
void Write(Transaction& transaction, const std::string& table, const Rows& rows,
           WriteOptions options = {});
/// Gives the rows that it deletes.
Rows DeleteWhere(Transaction& transaction, const std::string& table, std::size_t column,
                 const std::string& value, DeleteCause cause = DeleteCause::kDelete);

/// What `action` throws, if anything.
[[nodiscard]] std::optional<Error> ErrorOf(const std::function<void()>& action);
/// Expects that `action` throws this code, with a message that has `text` in it.
void ExpectError(ErrorCode code, const std::string& text, const std::function<void()>& action);

}  // namespace orrery::test
