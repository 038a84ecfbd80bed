#pragma once

#include <cstddef>
#include <functional>

#include "client/sources/source.h"

namespace orrery::sources {

/// Runs on any thread, beside others. What it returns runs alone, in the order of the pieces.
using PieceHandler = std::function<std::function<void()>(Piece)>;

/// As many threads as are worth using on this machine.
[[nodiscard]] std::size_t ReaderThreads();

/// Decodes every piece on `threads` threads, each of which holds one piece at a time.
/// Throws: what the earliest failing piece threw, in any of its steps.
void ReadInOrder(const PieceReader& reader, std::size_t threads, const PieceHandler& handler);

}  // namespace orrery::sources
