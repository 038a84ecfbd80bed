#include "storage/keys/key_log.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "storage/encoding/block_encoder.h"
#include "storage/encoding/column_block.h"
#include "storage/files/frames.h"

namespace orrery {

void CodesInUse::Note(const KeyStore& keys, Code code) {
  Code& highest = highest_[keys.id()];
  highest = std::max(highest, code);
}

Code CodesInUse::highest(const KeyStore& keys) const {
  const auto found = highest_.find(keys.id());
  return found == highest_.end() ? 0 : found->second;
}

void KeyLog::Extend(Code highest, DataFolder& folder) {
  if (highest < size) {
    return;
  }
  LogWriter writer(log, FileKind::kKeys, folder);
  for (std::size_t first = size; first <= highest; first += kMaxBlockRows) {
    std::vector<Code> codes(std::min(kMaxBlockRows, highest - first + 1));
    std::iota(codes.begin(), codes.end(), first);
    FrameWriter frame;
    for (std::size_t part = 0; part < keys->types().size(); ++part) {
      std::string block;
      EncodeValues(keys->Decode(codes, part), block);
      frame.AddBytes(block);
    }
    writer.Append(frame);
  }
  log = writer.Finish();
  size = highest + 1;
  keys->set_disk_bytes(log.bytes);
}

void KeyLog::Replay() const {
  ReadLog(log, [&](FrameReader& frame) {
    std::vector<Column> parts;
    for (const Type type : keys->types()) {
      parts.push_back(ColumnBlock(frame.TakeBytes()).Decode(type));
      frame.Expect(parts.back().size() == parts.front().size());
    }
    std::vector<Code> codes(parts.front().size());
    keys->Intern(parts, codes);
  });
  keys->set_disk_bytes(log.bytes);
  keys->MarkCommitted(size);
  if (keys->draft_size() != size) {
    FailDamaged(log.file ? log.file->path() : "The manifest", "the number of keys is wrong");
  }
}

}  // namespace orrery
