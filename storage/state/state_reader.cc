#include "storage/state/state_reader.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>
#include "proto/types/enum_type.h"
#include "storage/catalog/invariants.h"
#include "storage/encoding/column_block.h"
#include "storage/files/type_fields.h"
#include "storage/state/format1_upgrade.h"
#include "storage/state/record_writer.h"

namespace orrery {
namespace {

/// Its braced lists rely on being evaluated from left to right.
class StateReader {
 public:
  StateReader(FrameReader manifest, const DatabaseState& earlier, Reuse reuse,
              const KeyStoreFactory& factory, const TaskContext& context)
      : frame_(std::move(manifest)),
        factory_(factory),
        folder_(factory.folder),
        context_(context),
        base_(reuse == Reuse::kAll ? earlier : DatabaseState()),
        state_(std::make_shared<DatabaseState>(base_)) {
    for (const FilePrefix& prefix : earlier.Files()) {
      known_files_.emplace(prefix.file->id(), prefix.file);
    }
  }

  std::shared_ptr<DatabaseState> Read() {
    folder_.ContinueFrom(Number());
    state_->format_version = frame_.version();
    state_->commit_number = Number();
    state_->load_log = File(FileKind::kLoads);
    if (frame_.version() == 1) {
      TakeListsOfFormat1();
    } else {
      ReadCatalogLog();
    }
    state_->lineage = Lineage::Take(frame_, state_->commit_number);
    frame_.Expect(frame_.at_end() && IsConsistent(catalog_, base_.catalog()));
    if (frame_.version() == 1) {
      UpgradeDefinitionsOfFormat1(catalog_);
    }
    DropTablesThatAreGone();
    for (TableState& table : tables_) {
      table.layout = catalog_.layout(table.layout->definition.id);
      Put(std::move(table));
    }
    state_->SetCatalog(catalog_);
    return state_;
  }

 private:
  struct ListedKeys {
    std::vector<Type> types;
    LoggedKeys logged;
  };

  void TakeListsOfFormat1() {
    for (const RecordKind kind : {RecordKind::kKeySpace, RecordKind::kTable, RecordKind::kView}) {
      for (std::uint64_t count = Number(); count > 0; --count) {
        Take(kind, kind == RecordKind::kView ? folder_.NewId() : 0);
      }
    }
  }

  void ReadCatalogLog() {
    const FilePrefix& log = state_->catalog_log = File(FileKind::kCatalog);
    if (!log.file) {
      return;
    }
    const LogTail tail = LogTail::Between(base_.catalog_log, log);
    const auto mapped = MapPrefix(log);
    std::map<std::pair<RecordKind, std::uint64_t>, FrameReader> latest;
    ReadFrames(tail, mapped->bytes(), [&](FrameReader& frame) {
      while (!frame.at_end()) {
        const std::uint64_t kind = frame.TakeNumber();
        frame.Expect(kind <= static_cast<std::uint64_t>(RecordKind::kSchema));
        const std::pair key{static_cast<RecordKind>(kind), frame.TakeNumber()};
        latest.insert_or_assign(key, frame.TakeRecord());
      }
    });
    if (tail.from > 0) {
      catalog_ = base_.catalog();
    } else {
      // A log that is written anew does not mention what is gone.
      state_->key_logs = {};
      state_->live_catalog_bytes = 0;
    }
    for (auto& [key, record] : latest) {
      if (!record.at_end()) {
        state_->live_catalog_bytes += record.unread_bytes();
        std::swap(frame_, record);
        Take(key.first, key.second);
        frame_.Expect(frame_.at_end());
        std::swap(frame_, record);
      } else {
        Remove(key.first, key.second);
      }
    }
  }

  void Remove(RecordKind kind, std::uint64_t id) {
    if (kind == RecordKind::kKeySpace) {
      state_->key_logs.Erase(id);
    } else if (kind == RecordKind::kTable) {
      catalog_.PutTable(TableId{id}, nullptr);
    } else if (kind == RecordKind::kView) {
      catalog_.PutView(id, nullptr);
    } else {
      catalog_.PutSchema(id, nullptr);
    }
  }

  void DropTablesThatAreGone() {
    Catalog rest = base_.catalog();
    for (const TableId id : catalog_.tables().KeysChangedSince(base_.catalog().tables())) {
      if (!catalog_.tables().Get(id)) {
        rest.PutTable(id, nullptr);
      }
    }
    state_->SetCatalog(rest);
  }

  void Take(RecordKind kind, std::uint64_t id) {
    if (kind == RecordKind::kKeySpace) {
      TakeKeySpace();
    } else if (kind == RecordKind::kTable) {
      TakeTable();
    } else if (kind == RecordKind::kView) {
      ViewDefinition view = TakeView(Claim(id));
      view.is_materialized = frame_.version() >= 2 && !frame_.at_end() && Number<bool>();
      catalog_.PutView(id, std::make_shared<const ViewDefinition>(std::move(view)));
    } else {
      catalog_.PutSchema(id, std::make_shared<const SchemaDefinition>(
                                 SchemaDefinition{Text(), Text(), id == 0 ? 0 : Claim(id),
                                                  List([&] { return TakeEnum(); }), TakeGrants()}));
    }
  }

  /// A parent comes before the tables attached to it.
  void Put(TableState table) {
    const LayoutPtr layout = table.layout;
    const TablePtr parent = state_->Find(layout->parent_id());
    for (const SegmentState& segment : table.segments) {
      const std::uint64_t parent_id = segment.file->summary().parent_id;
      frame_.Expect(!layout->keys &&
                    (layout->definition.parent_key ? parent && parent->FindSegment(parent_id)
                                                   : parent_id == 0));
    }
    const TablePtr old = state_->Find(layout->definition.id);
    if (layout->keys && old && old->state().rows) {
      table.rows =
          table.row_log.ReplaySince(old->state().row_log, old->state().rows, layout, context_);
    } else if (layout->keys) {
      table.rows = table.row_log.Replay(layout, context_);
    }
    if (!old || old->state() != table) {
      state_->Put(std::move(table));
    }
  }

  /// Tables, key spaces and files share one series of ids.
  std::uint64_t Claim(std::uint64_t id) {
    frame_.Expect(id != 0 && id < folder_.next_id() && ids_.insert(id).second);
    return id;
  }

  template <typename TakeItem>
  auto List(TakeItem take_item) -> std::vector<decltype(take_item())> {
    std::vector<decltype(take_item())> items;
    for (std::uint64_t count = Number(); count > 0; --count) {
      items.push_back(take_item());
    }
    return items;
  }
  template <typename T = std::uint64_t>
  T Number() {
    return static_cast<T>(frame_.TakeNumber());
  }
  std::string Text() { return std::string(frame_.TakeBytes()); }
  std::vector<std::size_t> Numbers() {
    return List([&] { return Number<std::size_t>(); });
  }
  std::optional<std::size_t> OptionalNumber() {
    const std::uint64_t number = Number();
    return number == 0 ? std::nullopt : std::optional<std::size_t>(number - 1);
  }

  FilePrefix File(FileKind kind) {
    const std::uint64_t id = Number();
    if (const auto known = known_files_.find(id); known != known_files_.end()) {
      frame_.Expect(known->second->kind() == kind);
      Claim(id);
      return {known->second, Number()};
    }
    return {id == 0 ? nullptr : folder_.ListedFile(Claim(id), kind), Number()};
  }

  /// A key space is made when a table first names it, which tells whose memory it takes.
  std::shared_ptr<KeyStore> Keys(MemoryBudget& memory) {
    const std::uint64_t id = Number();
    if (id == 0) {
      return nullptr;
    }
    if (const auto listed = listed_keys_.extract(id)) {
      const KeyLog log{std::make_shared<KeyStore>(id, listed.mapped().types, memory),
                       listed.mapped().logged};
      log.Replay(context_);
      state_->key_logs.Put(id, log);
    }
    const KeyLog* log = state_->key_logs.Find(id);
    frame_.Expect(log != nullptr);
    return log->keys;
  }

  Type TakeType() {
    const TypeForm form = frame_.version() == 1 ? TypeForm::kCatalogOfFormat1 : TypeForm::kCatalog;
    Type type = TakeTypeFields(form, frame_).type;
    if (type.element().id == TypeId::kEnum) {
      const std::uint64_t id = Number();
      std::string name = Text();
      type.labels = EnumType::Make(id, std::move(name), List([&] { return Text(); })).labels;
    }
    frame_.Expect(IsStorable(type));
    return type;
  }

  Type TakeEnum() {
    const Type type = TakeType();
    frame_.Expect(type.id == TypeId::kEnum);
    Claim(type.labels.definition->id());
    return type;
  }

  void TakeKeySpace() {
    const std::uint64_t id = Claim(Number());
    ListedKeys keys{List([&] { return TakeType(); }), {File(FileKind::kKeys), Number<Code>()}};
    frame_.Expect(!keys.types.empty());
    if (const KeyLog* old = base_.key_logs.Find(id)) {
      const KeyLog log{old->keys, keys.logged};
      if (log != *old) {
        log.ReplaySince(old->logged, context_);
      }
      state_->key_logs.Put(id, log);
    } else {
      listed_keys_.emplace(id, std::move(keys));
    }
  }

  std::vector<SourceName> SourceNames() {
    return List([&] { return SourceName{Text(), Text(), Number(), Text()}; });
  }

  template <typename Enum>
  Enum NumberUpTo(Enum last) {
    const std::uint64_t number = Number();
    frame_.Expect(number <= static_cast<std::uint64_t>(last));
    return static_cast<Enum>(number);
  }

  Grants TakeGrants() {
    const auto grants = List([&] { return Grant{Text(), NumberUpTo(Privilege::kUsage)}; });
    return {grants.begin(), grants.end()};
  }

  Policy TakePolicy() {
    Policy policy{.name = Text()};
    if (const std::optional<std::size_t> command = OptionalNumber()) {
      frame_.Expect(*command <= static_cast<std::size_t>(Privilege::kDelete));
      policy.command = static_cast<Privilege>(*command);
    }
    policy.is_restrictive = Number<bool>();
    policy.grantees = List([&] { return Text(); });
    for (auto* condition : {&policy.visible_rows, &policy.new_rows}) {
      if (Number<bool>()) {
        *condition = TakeView(0);
      }
    }
    return policy;
  }

  ViewDefinition TakeView(std::uint64_t id) {
    ViewDefinition view{
        .name = Text(), .column_names = List([&] { return Text(); }), .query = Text(), .id = id};
    for (std::uint64_t sources = Number(); sources > 0; --sources) {
      KnownColumns& known = view.known_columns[Number()];
      known.last_id = Number<std::uint32_t>();
      for (std::uint64_t count = frame_.version() >= 2 ? Number() : 0; count > 0; --count) {
        const auto column_id = Number<std::uint32_t>();
        known.names[column_id] = Text();
      }
    }
    if (frame_.version() >= 2) {
      view.sources = SourceNames();
      view.schema = Text();
      view.comment = Text();
      view.column_comments = List([&] { return Text(); });
      view.grants = TakeGrants();
      view.column_grants = List([&] { return TakeGrants(); });
    }
    return view;
  }

  ColumnDefinition TakeColumn() {
    const auto id = Number<std::uint32_t>();
    ColumnDefinition column{.name = Text(),
                            .type = TakeType(),
                            .not_null = Number<bool>(),
                            .hidden = Number<bool>(),
                            .id = id};
    column.absent_value = column.default_value = OptionalValue(column.type);
    if (frame_.version() >= 2) {
      column.absent_value = OptionalValue(column.type);
      column.default_expression = Text();
      column.default_enums = SourceNames();
      column.comment = Text();
      column.grants = TakeGrants();
    }
    return column;
  }

  std::optional<Value> OptionalValue(Type type) {
    const std::string_view block = frame_.TakeBytes();
    return block.empty() ? std::nullopt : std::optional(ColumnBlock(block).Decode(type).ValueAt(0));
  }

  ForeignKey TakeForeignKey() {
    ForeignKey key{Numbers(), Number<TableId>(), OptionalNumber(), OptionalNumber()};
    if (frame_.version() >= 2) {
      const std::optional<std::size_t> header_key = OptionalNumber();
      const auto column_id = Number<std::uint32_t>();
      if (header_key) {
        key.header_time = {*header_key, column_id};
      }
      key.name = Text();
    }
    return key;
  }

  RowFormula TakeFormula() {
    return {List([&] { return Text(); }), List([&] { return Text(); })};
  }

  TableConstraint TakeConstraint() {
    return {.name = Text(),
            .kind = Number<ConstraintKind>(),
            .key = List([&] { return TakeFormula(); }),
            .condition = Number<bool>() ? std::optional(TakeFormula()) : std::nullopt,
            .nulls_are_equal = Number<bool>(),
            .zone = Text(),
            .enums = SourceNames()};
  }

  /// `old` is the table's earlier state, or null.
  SegmentState TakeSegment(const StoredTable* old) {
    const SegmentSummary summary{File(FileKind::kSegment), Number(), Number()};
    frame_.Expect(summary.file.file != nullptr);
    const SegmentPtr known = old != nullptr ? old->FindSegment(summary.file.file->id()) : nullptr;
    // An attached segment stays when its parent is only given new codes, but names the new parent.
    SegmentState segment{
        known && known->state().file->summary().parent_id == summary.parent_id
            ? known->state().file
            : std::make_shared<SegmentFile>(summary, SegmentFile::OnDamage::kDefer)};
    segment.deletion_file = File(FileKind::kDeletions);
    if (known && known->state().deletion_file == segment.deletion_file) {
      segment.deleted = known->state().deleted;
    } else if (segment.deletion_file.file) {
      // The directory, which counts the blocks, may be damaged.
      const std::uint64_t most_blocks =
          std::min(summary.row_count, summary.file.bytes / sizeof(BlockEntry));
      segment.deleted = std::make_shared<RowSet>(RowSet::Load(segment.deletion_file, most_blocks));
    }
    return segment;
  }

  void TakeTable() {
    auto layout = std::make_shared<TableLayout>();
    layout->definition = {.id = TableId{Claim(Number())},
                          .name = Text(),
                          .kind = Number<TableKind>(),
                          .columns = List([&] { return TakeColumn(); }),
                          .primary_key = Numbers(),
                          .sort_key = Numbers(),
                          .time_key = OptionalNumber(),
                          .foreign_keys = List([&] { return TakeForeignKey(); }),
                          .parent_key = OptionalNumber()};
    layout->next_column_id = Number<std::uint32_t>();
    for (std::uint64_t count = Number(); count > 0; --count) {
      const bool is_dictionary = !layout->definition.is_resident() &&
                                 layout->OrdinalsIn(layout->key_stores.size()) == nullptr;
      layout->key_stores.push_back(
          Keys(is_dictionary ? factory_.dictionary_memory : factory_.resident_memory));
    }
    layout->keys = Keys(factory_.resident_memory);
    TableState table{.layout = layout, .row_log = {File(FileKind::kRows), Number()}};
    const TablePtr old = base_.Find(layout->definition.id);
    table.segments = List([&] { return TakeSegment(old.get()); });
    table.batch_list = NumberOf(layout->definition.id);
    if (frame_.version() >= 2) {
      table.batch_list = Number();
      const Interval retention{Number<std::int32_t>(), Number<std::int32_t>(),
                               Number<std::int64_t>()};
      layout->definition.retention =
          retention == Interval() ? std::nullopt : std::optional(retention);
      layout->definition.constraints = List([&] { return TakeConstraint(); });
      layout->definition.schema = Text();
      layout->definition.comment = Text();
      layout->definition.primary_key_name = Text();
      layout->definition.grants = TakeGrants();
      layout->definition.policies = List([&] { return TakePolicy(); });
      layout->definition.row_security = NumberUpTo(RowSecurity::kDisabled);
    }
    const bool is_defined_alike = old && RecordOf(TableState{old->layout()}).Finish() ==
                                             RecordOf(TableState{layout}).Finish();
    catalog_.PutTable(layout->definition.id, is_defined_alike ? old->layout() : layout);
    tables_.push_back(std::move(table));
  }

  FrameReader frame_;
  const KeyStoreFactory& factory_;
  DataFolder& folder_;
  const TaskContext& context_;
  std::set<std::uint64_t> ids_;
  std::map<std::uint64_t, ListedKeys> listed_keys_;
  Catalog catalog_;
  std::vector<TableState> tables_;
  const DatabaseState base_;
  /// One object stands for each file, since it removes the file when it goes.
  std::map<std::uint64_t, std::shared_ptr<StoredFile>> known_files_;
  std::shared_ptr<DatabaseState> state_;
};

}  // namespace

std::shared_ptr<DatabaseState> ReadState(FrameReader manifest, const DatabaseState& earlier,
                                         Reuse reuse, const KeyStoreFactory& factory,
                                         const TaskContext& context) {
  return StateReader(std::move(manifest), earlier, reuse, factory, context).Read();
}

}  // namespace orrery
