#include "storage/keys/key_log.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "storage/encoding/block_encoder.h"
#include "storage/encoding/column_block.h"
#include "storage/files/parallel_log.h"
#include "storage/keys/key_contents.h"

namespace orrery {

namespace {

LoggedKeys AppendKeys(const KeyStore& keys, const LoggedKeys& logged, Code highest,
                      const WriteContext& context) {
  LogWriter writer(logged.log, FileKind::kKeys, context.folder);
  const std::size_t frame_count = (highest + kMaxBlockRows - logged.size) / kMaxBlockRows;
  AppendFrames(writer, frame_count, context.task, [&](std::size_t number) {
    const std::size_t first = logged.size + number * kMaxBlockRows;
    std::vector<Code> codes(std::min(kMaxBlockRows, highest - first + 1));
    std::iota(codes.begin(), codes.end(), first);
    FrameWriter frame;
    for (std::size_t part = 0; part < keys.types().size(); ++part) {
      std::string block;
      EncodeValues(keys.Decode(codes, part), block);
      frame.AddBytes(block);
    }
    return frame;
  });
  return {writer.Finish(), highest + 1};
}

std::vector<Column> TakeKeys(FrameReader& frame, std::span<const Type> types) {
  std::vector<Column> parts;
  for (const Type type : types) {
    const Column& part = parts.emplace_back(ColumnBlock(frame.TakeBytes()).Decode(type));
    frame.Expect(part.size() == parts.front().size() && std::ranges::count(part.nulls(), 1) == 0);
  }
  return parts;
}

/// For integers, of which only the values tell how they are best held.
bool ReplayInTurn(const LoggedKeys& logged, std::span<const Type> types, KeyContents& contents) {
  ReadLog(logged.log, [&](FrameReader& frame) {
    const std::vector<Column> keys = TakeKeys(frame, types);
    std::vector<Code> codes(keys.front().size());
    contents.Intern(keys, codes);
  });
  return contents.size() == logged.size;
}

bool ReplayOnWorkers(const LoggedKeys& logged, std::span<const Type> types, KeyContents& contents,
                     const TaskContext& context) {
  // Touching new pages takes about as long as filling them.
  context.ParallelFor(2, [&](std::size_t array, std::size_t) {
    if (array == 0) {
      contents.PresizeEntries(logged.size);
    } else {
      contents.PresizeIndex(logged.size);
    }
  });
  std::uint64_t next_code = 1;
  ReadLogInWaves(logged.log, [&](std::span<FrameReader> frames) {
    std::vector<Code> first_codes;
    for (FrameReader frame : frames) {
      first_codes.push_back(next_code);
      next_code += ColumnBlock(frame.TakeBytes()).row_count();
      frame.Expect(next_code <= logged.size);
    }
    context.ParallelFor(frames.size(), [&](std::size_t index, std::size_t) {
      frames[index].Expect(contents.Place(first_codes[index], TakeKeys(frames[index], types)));
    });
  });
  return next_code == logged.size;
}

[[noreturn]] void FailOnKeyCount(const LoggedKeys& logged) {
  FailDamaged(logged.log.file ? logged.log.file->path() : "The manifest",
              "the number of keys is wrong");
}

}  // namespace

void CodesInUse::Note(const std::shared_ptr<KeyStore>& keys, Code code) {
  if (keys) {
    Code& highest = highest_[keys];
    highest = std::max(highest, code);
  }
}

void KeyLog::Replay(const TaskContext& context) const {
  auto contents = std::make_shared<KeyContents>(keys->packing_, keys->memory());
  if (logged.size > KeyContents::kMaxCodes ||
      !(contents->has_integer_keys() || logged.size <= 1
            ? ReplayInTurn(logged, keys->types(), *contents)
            : ReplayOnWorkers(logged, keys->types(), *contents, context))) {
    FailOnKeyCount(logged);
  }
  keys->Replace(std::move(contents));
  NoteReplayed();
}

void KeyLog::NoteReplayed() const {
  keys->Publish(logged.size);
  keys->disk_bytes_ = logged.log.bytes;
  const MutexLock lock(keys->logging_);
  keys->written_ = keys->committed_ = logged;
}

void KeyLog::ReplaySince(const LoggedKeys& earlier, const TaskContext& context) const {
  if (keys->draft_size() <= 1) {
    Replay(context);
    return;
  }
  const LogTail tail = LogTail::Between(earlier.log, logged.log);
  Code next_code = tail.from == 0 ? 1 : earlier.size;
  const KeyLease lease({keys});
  ReadLog(tail, [&](FrameReader& frame) {
    context.cancellation.Check();
    const std::vector<Column> added = TakeKeys(frame, keys->types());
    std::vector<Code> codes(added.front().size());
    keys->Intern(added, codes);
    for (const Code code : codes) {
      frame.Expect(code == next_code++);
    }
  });
  if (next_code != logged.size) {
    FailOnKeyCount(logged);
  }
  NoteReplayed();
}

KeySaving::KeySaving(std::shared_ptr<KeyStore> keys) : lease_({keys}), log_{std::move(keys)} {
  KeyStore& store = *log_.keys;
  const MutexLock lock(store.logging_);
  ++store.savers_;
}

KeySaving::~KeySaving() {
  KeyStore& store = *log_.keys;
  const MutexLock lock(store.logging_);
  if (--store.savers_ == 0 && store.written_ != store.committed_) {
    store.written_ = store.committed_;
    store.written_.log.CutBack();
  }
}

void KeySaving::Extend(Code highest, const WriteContext& context) {
  KeyStore& store = *log_.keys;
  const MutexLock lock(store.logging_);
  try {
    if (store.written_.log.IsLost()) {
      store.written_ = AppendKeys(store, {}, std::max(highest, store.written_.size - 1), context);
    } else if (highest >= store.written_.size) {
      store.written_ = AppendKeys(store, store.written_, highest, context);
    }
  } catch (...) {
    store.written_.log.CutBack();
    throw;
  }
  const bool needs_no_more =
      highest < store.committed_.size && store.committed_.log.file == store.written_.log.file;
  log_.logged = needs_no_more ? store.committed_ : store.written_;
}

void KeySaving::Keep() const {
  KeyStore& store = *log_.keys;
  store.Publish(log_.logged.size);
  const MutexLock lock(store.logging_);
  if (store.committed_.IsOlderThan(log_.logged)) {
    store.committed_ = log_.logged;
    store.disk_bytes_ = log_.logged.log.bytes;
  }
}

}  // namespace orrery
