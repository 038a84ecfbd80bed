#include "storage/state/manifest.h"

#include <set>

#include "proto/types/error.h"
#include "storage/catalog/invariants.h"
#include "storage/state/record_writer.h"

namespace orrery {
namespace {

constexpr std::uint64_t kHarmlessStaleBytes = std::uint64_t{64} << 10;

/// An empty record stands for one that is gone. Temporary things get no record, so the next start
/// takes their files for leftovers.
template <typename Id, typename Item, typename RecordOfItem, typename IsTemporary>
void AddChanges(RecordKind kind, const SharedMap<Id, Item>& before,
                const SharedMap<Id, Item>& after, RecordOfItem record_of, IsTemporary is_temporary,
                FrameWriter& frame) {
  for (const Id id : after.KeysChangedSince(before)) {
    const Item* item = after.Find(id);
    if (!is_temporary(item != nullptr ? *item : *before.Find(id))) {
      frame.AddNumber(static_cast<std::uint64_t>(kind));
      frame.AddNumber(static_cast<std::uint64_t>(id));
      frame.AddRecord(item != nullptr ? record_of(*item) : FrameWriter());
    }
  }
}

/// Those that the changed temporary tables use. No other table shares them.
std::set<std::shared_ptr<KeyStore>> TemporaryKeys(const DatabaseState& before,
                                                  const DatabaseState& after) {
  std::set<std::shared_ptr<KeyStore>> keys;
  for (const TableId id : after.TablesChangedSince(before)) {
    for (const TablePtr& table : {before.Find(id), after.Find(id)}) {
      if (table && table->definition().is_temporary()) {
        keys.insert(table->layout()->keys);
        keys.insert(table->layout()->key_stores.begin(), table->layout()->key_stores.end());
      }
    }
  }
  return keys;
}

FrameWriter ChangesBetween(const DatabaseState& before, const DatabaseState& after) {
  const auto temporary_keys = TemporaryKeys(before, after);
  FrameWriter frame;
  AddChanges(
      RecordKind::kKeySpace, before.key_logs, after.key_logs,
      [](const KeyLog& log) { return RecordOf(log); },
      [&](const KeyLog& log) { return temporary_keys.contains(log.keys); }, frame);
  AddChanges(
      RecordKind::kTable, before.stored_tables(), after.stored_tables(),
      [](const TablePtr& table) { return RecordOf(table->state()); },
      [](const TablePtr& table) { return table->definition().is_temporary(); }, frame);
  AddChanges(
      RecordKind::kView, before.catalog().views(), after.catalog().views(),
      [](const ViewPtr& view) { return RecordOf(*view); },
      [](const ViewPtr& view) { return view->is_temporary(); }, frame);
  AddChanges(
      RecordKind::kSchema, before.catalog().schemas(), after.catalog().schemas(),
      [](const SchemaPtr& schema) { return RecordOf(*schema); },
      [](const SchemaPtr&) { return false; }, frame);
  return frame;
}

}  // namespace

std::string EncodeManifest(const DatabaseState& state, const DataFolder& folder) {
  FrameWriter frame;
  frame.AddNumber(folder.next_id());
  frame.AddNumber(state.commit_number);
  for (const FilePrefix& log : {state.load_log, state.catalog_log}) {
    frame.AddNumber(log.file ? log.file->id() : 0);
    frame.AddNumber(log.bytes);
  }
  state.lineage.AddTo(frame);
  return FileHeader() + frame.Finish();
}

std::string ManifestPath(const FileSystem& files) { return files.location() + "/" + kManifestName; }

FrameReader OpenManifest(std::string_view bytes, const std::string& path) {
  const std::uint64_t version = CheckFileHeader(bytes, path);
  bytes.remove_prefix(kFileHeaderBytes);
  return {bytes, path, version};
}

Lineage LineageIn(std::string_view manifest, const std::string& path) {
  constexpr int kNumbersOfTheTwoLogs = 4;
  FrameReader frame = OpenManifest(manifest, path);
  frame.Expect(frame.version() >= 2);
  frame.TakeNumber();
  const std::uint64_t commit_number = frame.TakeNumber();
  for (int number = 0; number < kNumbersOfTheTwoLogs; ++number) {
    frame.TakeNumber();
  }
  return Lineage::Take(frame, commit_number);
}

void RecordCatalog(const DatabaseState& before, DatabaseState& after, Tidying tidying,
                   DataFolder& folder) {
  Require(IsConsistent(after.catalog(), before.catalog()),
          "the next start can read the definitions");
  const FilePrefix& log = before.catalog_log;
  const bool is_due = log.bytes > 2 * before.live_catalog_bytes + kHarmlessStaleBytes;
  const bool starts_anew = !log.file || log.IsLost() || tidying == Tidying::kNow ||
                           (tidying == Tidying::kIfDue && is_due);
  LogWriter writer(starts_anew ? FilePrefix() : log, FileKind::kCatalog, folder);
  writer.Append(starts_anew ? ChangesBetween({}, after) : ChangesBetween(before, after));
  after.catalog_log = writer.Finish();
  if (starts_anew) {
    after.live_catalog_bytes = after.catalog_log.bytes;
  }
}

}  // namespace orrery
