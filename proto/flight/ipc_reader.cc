#include "proto/flight/ipc_reader.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "proto/flight/ipc_message.h"
#include "proto/flight/ipc_schema.h"
#include "proto/flight/malformed.h"
#include "proto/flight/type_mapping.h"

namespace orrery::flight {
namespace {

constexpr std::size_t kMaxPartRows = 16'384;
constexpr std::size_t kMaxPartValues = std::size_t{1} << 20;
constexpr std::size_t kMaxDictionaryBytes = std::size_t{256} << 20;
/// Columns of Arrow's null type take no bytes, so the size of a message does not bound its rows.
constexpr std::int64_t kMaxBatchRows = std::int64_t{1} << 27;

std::size_t TextBytes(const Column& column) {
  std::size_t bytes = 0;
  if (column.type().holds_views()) {
    for (const std::string_view text : column.values<std::string_view>()) {
      bytes += text.size();
    }
  }
  return bytes;
}

/// Walks one of the lists in a record batch's header, whose alignment nothing has checked.
template <typename T>
class Cursor {
 public:
  template <typename List>
  explicit Cursor(const List* list)
      : next_(list == nullptr ? nullptr : list->Data()),
        left_(list == nullptr ? 0 : list->size()) {}

  T Next() {
    CheckWellFormed(left_ > 0, "a batch has fewer arrays or buffers than its schema needs");
    T value;
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
    --left_;
    return value;
  }

  [[nodiscard]] bool at_end() const { return left_ == 0; }

 private:
  const std::uint8_t* next_;
  std::size_t left_;
};

/// Finds each array's buffers in the body, and checks their sizes.
class Layout {
 public:
  Layout(const ipc::RecordBatch& message, std::string body, FinerTimes finer_times)
      : message_(message),
        finer_times_(finer_times),
        body_(std::make_shared<const std::string>(std::move(body))),
        nodes_(message.nodes()),
        buffers_(message.buffers()),
        view_buffer_counts_(message.view_buffer_counts()) {}

  RecordBatch Locate(std::span<const ArrowField> fields) && {
    if (message_.compression() != nullptr) {
      Fail(ErrorCode::kUnsupported,
           "Compressed Arrow batches are not supported. Send them uncompressed.");
    }
    RecordBatch batch{.row_count = CheckedLength(message_.length())};
    for (const ArrowField& field : fields) {
      batch.arrays.push_back(NextArray(field));
      CheckWellFormed(batch.arrays.back().length == batch.row_count,
                      "a column's length is not that of its batch");
    }
    CheckWellFormed(nodes_.at_end(), "a batch has more arrays than its schema");
    return batch;
  }

 private:
  static std::size_t CheckedLength(std::int64_t length) {
    if (length < 0 || length > kMaxBatchRows) {
      Fail(ErrorCode::kInvalidArgument, "An Arrow batch claims {} rows, but the limit is {}.",
           length, kMaxBatchRows);
    }
    return static_cast<std::size_t>(length);
  }

  std::string_view NextBuffer(std::size_t value_count, int value_bits) {
    const ipc::Extent extent = buffers_.Next();
    const auto offset = static_cast<std::size_t>(extent.offset());
    const auto length = static_cast<std::size_t>(extent.length());
    CheckWellFormed(offset <= body_->size() && length <= body_->size() - offset,
                    "a buffer lies outside its message");
    CheckWellFormed(length >= (value_count * value_bits + 7) / 8,
                    "a buffer is too short for its rows");
    return std::string_view(*body_).substr(offset, length);
  }

  ArrowArray NextArray(const ArrowField& field) {
    const ipc::Node node = nodes_.Next();
    ArrowArray array{.field = &field,
                     .body = body_,
                     .length = CheckedLength(node.length()),
                     .finer_times = finer_times_};
    const ArrowType& type = field.dictionary ? field.dictionary->index : field.type;
    if (type.kind == ArrowKind::kUnion) {
      array.validity = NextBuffer(array.length, 8);
      array.values = NextBuffer(array.length, 32);
      for (const ArrowField& child : field.children) {
        array.children.push_back(NextArray(child));
      }
    } else if (type.kind != ArrowKind::kNull) {
      const bool has_nulls = node.null_count() != 0;
      const std::string_view validity = NextBuffer(has_nulls ? array.length : 0, 1);
      array.validity = has_nulls ? validity : std::string_view();
      LocateValues(type, array);
    }
    return array;
  }

  void LocateValues(const ArrowType& type, ArrowArray& array) {
    const bool has_offsets = type.kind == ArrowKind::kUtf8 || type.kind == ArrowKind::kLargeUtf8 ||
                             type.kind == ArrowKind::kBinary ||
                             type.kind == ArrowKind::kLargeBinary || type.is_list();
    if (type.kind == ArrowKind::kFixedSizeBinary) {
      array.values = NextBuffer(array.length * type.fixed_size, 8);
    } else if (type.kind != ArrowKind::kFixedSizeList) {
      array.values =
          NextBuffer(array.length + (has_offsets && array.length > 0 ? 1 : 0), type.bits);
    }
    if (type.is_list()) {
      array.children.push_back(NextArray(array.field->children.front()));
      return;
    }
    std::int64_t text_buffers = type.is_view() ? view_buffer_counts_.Next() : (has_offsets ? 1 : 0);
    for (; text_buffers > 0; --text_buffers) {
      array.text.push_back(NextBuffer(0, 0));
    }
  }

  const ipc::RecordBatch& message_;
  FinerTimes finer_times_;
  std::shared_ptr<const std::string> body_;
  Cursor<ipc::Node> nodes_;
  Cursor<ipc::Extent> buffers_;
  Cursor<std::int64_t> view_buffer_counts_;
};

}  // namespace

void RecordBatch::ForEachPart(const std::function<void(Batch)>& consume) const {
  const std::size_t part_rows = std::min(kMaxPartRows, kMaxPartValues / (arrays.size() + 1));
  for (std::size_t first = 0; first < row_count; first += part_rows) {
    Batch part{.row_count = std::min(part_rows, row_count - first)};
    std::size_t text_bytes = 0;
    for (const ArrowArray& array : arrays) {
      text_bytes += TextBytes(part.columns.emplace_back(array.Read(first, part.row_count)));
      CheckRepeatedText(text_bytes);
    }
    consume(std::move(part));
  }
}

IpcReader::IpcReader(const std::string& schema_header) : schema_(DecodeSchema(schema_header)) {
  for (const ArrowField& field : schema_) {
    if (field.dictionary) {
      const Type type = SqlTypeOf(field);
      const auto [entry, is_new] = dictionaries_.try_emplace(
          field.dictionary->id,
          Dictionary{.field = {field.name, field.type}, .values = Column(type)});
      CheckWellFormed(is_new || entry->second.values.type() == type,
                      "columns of different types share a dictionary");
    }
  }
}

RecordBatch IpcReader::Read(const std::string& header, std::string body, FinerTimes finer_times) {
  const ipc::Message& message = VerifiedMessage(header);
  if (const ipc::DictionaryBatch* entries = message.header_as_DictionaryBatch()) {
    const auto found = dictionaries_.find(entries->id());
    CheckWellFormed(found != dictionaries_.end() && entries->values() != nullptr,
                    "a dictionary belongs to no column");
    Dictionary& dictionary = found->second;
    Store(Layout(*entries->values(), std::move(body), finer_times).Locate({&dictionary.field, 1}),
          entries->is_delta(), dictionary);
    return {};
  }
  const ipc::RecordBatch* rows = message.header_as_RecordBatch();
  CheckWellFormed(rows != nullptr, "a message is neither a batch nor a dictionary");
  RecordBatch batch = Layout(*rows, std::move(body), finer_times).Locate(schema_);
  for (ArrowArray& array : batch.arrays) {
    if (array.field->dictionary) {
      array.dictionary = &dictionaries_.at(array.field->dictionary->id).values;
    }
  }
  return batch;
}

void IpcReader::Store(const RecordBatch& entries, bool is_delta, Dictionary& dictionary) {
  if (!is_delta) {
    dictionary.values = Column(dictionary.values.type());
    dictionary_bytes_ -= std::exchange(dictionary.bytes, 0);
  }
  entries.ForEachPart([&](const Batch& part) {
    const Column& values = part.columns.front();
    const std::size_t bytes = values.size() * sizeof(Int128) + TextBytes(values);
    dictionary.bytes += bytes;
    dictionary_bytes_ += bytes;
    if (dictionary_bytes_ > kMaxDictionaryBytes) {
      Fail(ErrorCode::kInvalidArgument,
           "Arrow dictionaries take more than {} MiB. Send column \"{}\" without one.",
           kMaxDictionaryBytes >> 20, dictionary.field.name);
    }
    dictionary.values.AppendColumn(values);
  });
}

}  // namespace orrery::flight
