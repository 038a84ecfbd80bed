#include "storage/rollups/rollup_folder.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <limits>
#include <map>
#include <utility>

#include "proto/types/enum_type.h"
#include "proto/types/error.h"
#include "storage/files/frames.h"
#include "storage/files/type_fields.h"

namespace orrery::rollup_storage {
namespace {

/// Rollups leave a tenth of the disk free, or so much of a large one.
constexpr std::uintmax_t kMostBytesLeftFree = 1 << 30;
constexpr std::uintmax_t kFreeDiskDivisor = 10;

/// Starts each record. A change of the fields takes new numbers.
enum class RollupRecord : std::uint8_t { kDefinition = 1, kPiece = 2 };

template <typename... Numbers>
void AddNumbers(FrameWriter& frame, Numbers... numbers) {
  (frame.AddNumber(static_cast<std::uint64_t>(numbers)), ...);
}

template <typename Items, typename AddItem>
void AddEach(FrameWriter& frame, const Items& items, const AddItem& add_item) {
  frame.AddNumber(items.size());
  std::ranges::for_each(items, add_item);
}

void AddInputColumn(FrameWriter& frame, const std::optional<InputColumn>& column) {
  AddNumbers(frame, column ? column->table + 1 : 0, column ? column->column_id : 0);
}

FrameWriter RecordOfDefinition(const StoredRollup& rollup) {
  const RollupDefinition& definition = rollup.definition();
  FrameWriter frame;
  const auto add_id = [&](std::uint32_t id) { frame.AddNumber(id); };
  AddNumbers(frame, RollupRecord::kDefinition, rollup.id(), rollup.is_declared(),
             rollup.types_digest());
  frame.AddBytes(definition.shape);
  frame.AddBytes(definition.description);
  AddEach(frame, definition.tables, [&](const RollupTable& table) {
    AddNumbers(frame, table.id);
    AddEach(frame, table.column_ids, add_id);
    AddNumbers(frame, table.parent, table.join);
    AddEach(frame, table.key_ids, add_id);
    AddInputColumn(frame, table.time);
  });
  AddEach(frame, definition.columns, [&](const RollupColumn& column) {
    frame.AddBytes(column.name);
    AddTypeFields(column.type, TypeForm::kRollupColumn, frame);
    AddInputColumn(frame, column.source);
  });
  return frame;
}

/// An id is used again once its rollup is gone, so a piece also names what that computed.
std::uint64_t DigestOfRollup(const StoredRollup& rollup) {
  std::uint64_t digest = Digest(rollup.types_digest(), Checksum(rollup.definition().shape));
  for (const RollupTable& table : rollup.definition().tables) {
    digest = Digest(digest, NumberOf(table.id));
  }
  return digest;
}

FrameWriter RecordOfPiece(const StoredRollup& rollup, const Piece& piece) {
  const PieceInputs& inputs = piece.inputs();
  FrameWriter frame;
  AddNumbers(frame, RollupRecord::kPiece, rollup.id(), DigestOfRollup(rollup), inputs.segment_id,
             inputs.blocks.first, inputs.blocks.end, inputs.fact_count, inputs.file_digest,
             inputs.deletions_digest, inputs.layout_digest);
  AddEach(frame, inputs.key_prefixes,
          [&](const KeyPrefix& prefix) { AddNumbers(frame, prefix.size, prefix.digest); });
  for (std::size_t table = 0; table < inputs.used_keys.size(); ++table) {
    const UsedKeys& used = inputs.used_keys[table];
    AddNumbers(frame, inputs.table_digests[table], used.all_from, used.until);
    const std::span<const OrdinalSet::Run> runs = used.ordinals.runs();
    frame.AddBytes({reinterpret_cast<const char*>(runs.data()), runs.size_bytes()});
  }
  if (const SegmentFilePtr& rows = piece.rows()) {
    AddNumbers(frame, rows->id(), rows->summary().file.bytes, piece.row_count(), rows->checksum());
  }
  return frame;
}

FilePrefix WriteRecord(const FrameWriter& frame, DataFolder& folder) {
  const std::string bytes = FileHeader() + frame.Finish();
  FilePrefix record{folder.NewFile(FileKind::kCatalog), bytes.size()};
  folder.files().Open(record.file->name(), 0)->Write(0, bytes);
  return record;
}

/// Reads records in the order of their files, in which a definition comes before its pieces.
class RollupLoader {
 public:
  RollupLoader(const Snapshot& snapshot, SharedByRollups& shared, MemoryBudget& lasting)
      : snapshot_(snapshot), shared_(shared), lasting_(lasting) {}

  /// Every file goes with its last owner, unless a record keeps it.
  std::vector<RollupFolder::Found> Load(DataFolder& folder) {
    std::map<std::uint64_t, std::shared_ptr<StoredFile>> records;
    for (const std::string& name : folder.files().List()) {
      std::uint64_t id = 0;
      if (!StoredFile::IsName(name) || !absl::SimpleAtoi(name.substr(0, name.find('.')), &id)) {
        continue;
      }
      folder.ContinueFrom(std::max(folder.next_id(), id + 1));
      const bool is_rows = name.ends_with(".segment");
      auto file = folder.ListedFile(id, is_rows ? FileKind::kSegment : FileKind::kCatalog);
      if (file->name() == name) {
        file->MarkUnlisted();
        (is_rows ? row_files_ : records).try_emplace(id, std::move(file));
      }
    }
    for (const auto& [id, file] : records) {
      try {
        const auto mapped = folder.files().Map(file->name());
        record_ = {file, mapped->bytes().size()};
        ReadFrames(record_, mapped->bytes(), [&](FrameReader& frame) { Read(frame); });
      } catch (const Error& error) {
        if (shared_.warn) {
          shared_.warn(fmt::format("{} cannot be used, and is removed. No data is lost. {}",
                                   file->path(),
                                   error.code() == ErrorCode::kDataLoss ? "" : error.what()));
        }
      }
    }
    std::vector<RollupFolder::Found> all;
    all.reserve(found_.size());
    for (auto& [id, found] : found_) {
      all.push_back(std::move(found));
    }
    return all;
  }

 private:
  template <typename T = std::uint64_t>
  T Number() {
    return static_cast<T>(frame_->TakeNumber());
  }
  template <typename T>
  T NumberUpTo(T last) {
    const std::uint64_t number = Number();
    frame_->Expect(number <= static_cast<std::uint64_t>(last));
    return static_cast<T>(number);
  }
  std::string Text() { return std::string(frame_->TakeBytes()); }
  template <typename TakeItem>
  auto Each(const TakeItem& take_item) {
    std::vector<decltype(take_item())> items;
    for (std::uint64_t count = Number(); count > 0; --count) {
      items.push_back(take_item());
    }
    return items;
  }
  std::vector<std::uint32_t> ColumnIds() {
    return Each([&] { return Number<std::uint32_t>(); });
  }
  std::optional<InputColumn> TakeInputColumn(std::size_t table_count) {
    const std::size_t table = NumberUpTo(table_count);
    const auto id = Number<std::uint32_t>();
    return table == 0 ? std::nullopt : std::optional(InputColumn{table - 1, id});
  }

  Type TakeType() {
    auto [type, enum_id] = TakeTypeFields(TypeForm::kRollupColumn, *frame_);
    for (const SchemaDefinition* schema : snapshot_.schemas()) {
      for (const Type& known : schema->enums) {
        type.labels = known.labels.definition->id() == enum_id ? known.labels : type.labels;
      }
    }
    frame_->Expect((type.element().id == TypeId::kEnum) == (type.labels.definition != nullptr));
    return type;
  }

  void Read(FrameReader& frame) {
    frame_ = &frame;
    const std::uint64_t kind = Number();
    const std::uint64_t id = Number();
    if (kind == static_cast<std::uint64_t>(RollupRecord::kDefinition)) {
      ReadDefinition(id);
    } else if (kind == static_cast<std::uint64_t>(RollupRecord::kPiece) && found_.contains(id)) {
      ReadPiece(*found_[id].rollup);
    }
  }

  void ReadDefinition(std::uint64_t id) {
    const bool was_declared = Number<bool>();
    const std::uint64_t types_digest = Number();
    RollupDefinition definition{.shape = Text(), .description = Text()};
    std::size_t earlier = 0;
    definition.tables = Each([&] {
      return RollupTable{Number<TableId>(),
                         ColumnIds(),
                         NumberUpTo(std::max<std::size_t>(earlier, 1) - 1),
                         NumberUpTo(RollupJoin::kLookup),
                         ColumnIds(),
                         TakeInputColumn(earlier++)};
    });
    definition.columns =
        Each([&] { return RollupColumn{Text(), TakeType(), TakeInputColumn(earlier)}; });
    frame_->Expect(frame_->at_end() && earlier > 0 && !found_.contains(id));
    found_[id] = {std::make_shared<StoredRollup>(id, std::move(definition), types_digest, shared_),
                  was_declared};
    found_[id].rollup->Keep(record_);
  }

  UsedKeys TakeUsedKeys() {
    UsedKeys used{OrdinalSet(lasting_), Number<Code>(), Number<std::int64_t>()};
    std::string_view bytes = frame_->TakeBytes();
    frame_->Expect(bytes.size() % sizeof(OrdinalSet::Run) == 0);
    for (std::uint64_t end = 0; !bytes.empty(); bytes.remove_prefix(sizeof(OrdinalSet::Run))) {
      OrdinalSet::Run run;
      std::memcpy(&run, bytes.data(), sizeof(run));
      frame_->Expect(run.first_word >= end);
      end = std::uint64_t{run.first_word} + run.word_count;
      frame_->Expect(end <= UsedKeys::kNoMore / kOrdinalsPerWord);
      used.ordinals.Append(run);
    }
    return used;
  }

  void ReadPiece(StoredRollup& rollup) {
    frame_->Expect(Number() == DigestOfRollup(rollup));
    PieceInputs inputs{
        Number(), {Number(), Number()}, Number(), Number(), Number(), Number(), Each([&] {
          return KeyPrefix{Number<Code>(), Number()};
        })};
    frame_->Expect(inputs.blocks.first < inputs.blocks.end);
    while (inputs.used_keys.size() < rollup.definition().tables.size()) {
      inputs.table_digests.push_back(Number());
      inputs.used_keys.push_back(TakeUsedKeys());
    }
    SegmentFilePtr rows;
    if (!frame_->at_end()) {
      const auto file = row_files_.extract(Number());
      frame_->Expect(!file.empty());
      rows = std::make_shared<SegmentFile>(SegmentSummary{{file.mapped(), Number()}, Number()},
                                           SegmentFile::OnDamage::kThrow);
      frame_->Expect(rows->checksum() == Number() &&
                     rows->column_count() == rollup.definition().columns.size());
    }
    const auto piece = std::make_shared<Piece>(std::move(inputs), std::move(rows));
    piece->Keep(record_);
    rollup.Add(piece, StoredRollup::Origin::kFound);
  }

  const Snapshot& snapshot_;
  SharedByRollups& shared_;
  MemoryBudget& lasting_;
  std::map<std::uint64_t, std::shared_ptr<StoredFile>> row_files_;
  std::map<std::uint64_t, RollupFolder::Found> found_;
  FilePrefix record_;
  FrameReader* frame_ = nullptr;
};

bool FolderExists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

}  // namespace

std::vector<RollupFolder::Found> RollupFolder::Load(const Snapshot& snapshot,
                                                    SharedByRollups& shared,
                                                    MemoryBudget& lasting) {
  if (!FolderExists(path_)) {
    return {};
  }
  return RollupLoader(snapshot, shared, lasting).Load(Open());
}

std::int64_t RollupFolder::SpareBytes() const {
  std::error_code error;
  const std::filesystem::space_info disk =
      std::filesystem::space(std::filesystem::path(path_).parent_path(), error);
  constexpr std::uintmax_t kUnknown = std::numeric_limits<std::int64_t>::max() / 2;
  if (error || disk.capacity == 0) {
    return kUnknown;
  }
  return static_cast<std::int64_t>(std::min(disk.available, kUnknown)) -
         static_cast<std::int64_t>(std::min(disk.capacity / kFreeDiskDivisor, kMostBytesLeftFree));
}

void RollupFolder::CheckSpareBytes() const {
  if (SpareBytes() < 0) {
    Fail(ErrorCode::kResourceExhausted,
         "The disk of {} is nearly full, so no rollup is built. Queries scan the rows until you "
         "free some space.",
         path_);
  }
}

DataFolder& RollupFolder::Open() {
  if (!folder_ || !FolderExists(path_)) {
    const std::uint64_t next_id = folder_ ? folder_->next_id() : 1;
    folder_ = std::make_unique<DataFolder>(OpenLocalFolder(path_));
    folder_->ContinueFrom(next_id);
  }
  return *folder_;
}

void RollupFolder::Save(StoredRollup& rollup) {
  if (const FilePrefix record = rollup.record(); !record.file || record.IsLost()) {
    rollup.Keep(WriteRecord(RecordOfDefinition(rollup), Open()));
  }
}

void RollupFolder::Save(const StoredRollup& rollup, Piece& piece) {
  piece.Keep(WriteRecord(RecordOfPiece(rollup, piece), Open()));
}

}  // namespace orrery::rollup_storage
