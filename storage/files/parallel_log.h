#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "runtime/task_context.h"
#include "storage/files/frames.h"

// Logs whose frames are decoded and encoded by the workers.

namespace orrery {

/// Verifies the frames of a log, and hands them over in order, enough at a time for all workers.
/// Throws: kDataLoss.
void ReadLogInWaves(const LogTail& tail,
                    const std::function<void(std::span<FrameReader>)>& read_frames);

/// Appends the frames that `make_frame` gives for 0 to `count - 1`, in that order.
void AppendFrames(LogWriter& writer, std::size_t count, const TaskContext& context,
                  const std::function<FrameWriter(std::size_t)>& make_frame);

}  // namespace orrery
