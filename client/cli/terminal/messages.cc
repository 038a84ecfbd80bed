#include "client/cli/terminal/messages.h"

#include <array>
#include <cstdio>

#include "client/cli/terminal/display_text.h"

namespace orrery::cli {
namespace {

std::string Scaled(double number, const std::array<std::string_view, 5>& units) {
  std::size_t unit = 0;
  for (; number >= 1000 && unit + 1 < units.size(); ++unit) {
    number /= 1000;
  }
  return fmt::format("{:.{}f}{}", number, unit == 0 ? 0 : 1, units[unit]);
}

}  // namespace

void SayLine(std::string_view line) { std::fputs((Printable(line) + "\n").c_str(), stderr); }

std::string SizeText(std::uint64_t bytes) {
  return Scaled(static_cast<double>(bytes), {" bytes", " kB", " MB", " GB", " TB"});
}

std::string RoughCount(double count) { return Scaled(count, {"", "k", "M", "G", "T"}); }

}  // namespace orrery::cli
