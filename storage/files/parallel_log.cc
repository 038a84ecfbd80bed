#include "storage/files/parallel_log.h"

#include <algorithm>
#include <vector>

namespace orrery {

void ReadLogInWaves(const LogTail& tail,
                    const std::function<void(std::span<FrameReader>)>& read_frames) {
  constexpr std::size_t kWaveFrames = 64;
  if (!tail.log.file) {
    return;
  }
  const auto mapped = MapPrefix(tail.log);
  std::vector<FrameReader> wave;
  ReadFrames(tail, mapped->bytes(), [&](const FrameReader& frame) {
    wave.push_back(frame);
    if (wave.size() == kWaveFrames) {
      read_frames(wave);
      wave.clear();
    }
  });
  read_frames(wave);
}

void AppendFrames(LogWriter& writer, std::size_t count, const TaskContext& context,
                  const std::function<FrameWriter(std::size_t)>& make_frame) {
  for (std::size_t first = 0; first < count;) {
    std::vector<FrameWriter> wave(std::min(context.worker_count(), count - first));
    context.ParallelFor(wave.size(), [&](std::size_t index, std::size_t) {
      wave[index] = make_frame(first + index);
    });
    for (const FrameWriter& frame : wave) {
      writer.Append(frame);
    }
    first += wave.size();
  }
}

}  // namespace orrery
