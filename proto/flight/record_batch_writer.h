#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "proto/flight/arrow_field.h"
#include "proto/types/batch.h"

namespace orrery::flight {

struct IpcMessage {
  std::string header;
  std::string body;
};

/// Builds one record batch. Arrays are added in the order of the schema, parents before children.
class RecordBatchWriter {
 public:
  /// Requires: `field` is `ToArrow` of the column's type, or any integer or binary that holds it.
  /// Throws: kBadValue for a time or interval that does not fit in nanoseconds.
  void AddColumn(const ArrowField& field, const Column& column);
  /// A dense union. Its children follow.
  void AddUnion(std::span<const std::int8_t> child_ids, std::span<const std::int32_t> offsets);
  /// `count` lists or maps that have no elements, together with their children.
  void AddEmptyLists(const ArrowField& field, std::size_t count);

  [[nodiscard]] IpcMessage Finish(std::size_t row_count) &&;

 private:
  struct Node {
    std::size_t length;
    std::size_t null_count;
  };
  struct Extent {
    std::size_t offset;
    std::size_t length;
  };

  /// The result is zeroed, and valid until the next call.
  char* AddBuffer(std::size_t bytes);
  void AddValidity(const Column& column);
  template <typename Output, typename Convert>
  void AddValues(const Column& column, const Convert& convert);
  void AddIntegers(int bits, const Column& column);
  void AddFloats(int bits, const Column& column);
  void AddTimes(const ArrowField& field, const Column& column);
  void AddText(const Column& column);
  void AddLists(const ArrowField& field, const Column& arrays);

  std::vector<Node> nodes_;
  std::vector<Extent> buffers_;
  std::string body_;
};

[[nodiscard]] IpcMessage EncodeBatch(const ArrowSchema& schema, const Batch& batch);

}  // namespace orrery::flight
