#include "engine/plan/rollups/shape.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "proto/types/error.h"
#include "storage/files/frames.h"

namespace orrery::planning {
namespace {

/// Raise it when a term, a stored state or the result of a function changes. Rollups are then built
/// anew.
constexpr std::uint64_t kShapeVersion = 1;

void AddTerms(const std::vector<std::string>& terms, FrameWriter& frame) {
  frame.AddNumber(terms.size());
  for (const std::string& term : terms) {
    frame.AddBytes(term);
  }
}

std::vector<std::string> TakeTerms(FrameReader& frame) {
  std::vector<std::string> terms;
  for (std::uint64_t count = frame.TakeNumber(); count > 0; --count) {
    terms.emplace_back(frame.TakeBytes());
  }
  return terms;
}

template <typename Enum>
Enum TakeUpTo(Enum last, FrameReader& frame) {
  const std::uint64_t number = frame.TakeNumber();
  frame.Expect(number <= static_cast<std::uint64_t>(last));
  return static_cast<Enum>(number);
}

}  // namespace

std::optional<Shape> Shape::Parse(std::string_view bytes) try {
  FrameReader frame(bytes, "a rollup");
  frame.Expect(frame.TakeNumber() == kShapeVersion);
  Shape shape{TableId{frame.TakeNumber()}};
  for (std::uint64_t count = frame.TakeNumber(); count > 0; --count) {
    shape.groups.push_back({std::string(frame.TakeBytes()), TakeUpTo(ExpressionKind::kCall, frame),
                            TakeUpTo(Grain::kYear, frame), TakeUpTo(GroupUse::kUntested, frame)});
  }
  shape.measures = TakeTerms(frame);
  shape.filters = TakeTerms(frame);
  return shape;
} catch (const Error&) {
  return std::nullopt;
}

std::string Shape::Bytes() const {
  FrameWriter frame;
  frame.AddNumber(kShapeVersion);
  frame.AddNumber(NumberOf(facts));
  frame.AddNumber(groups.size());
  for (const ShapeGroup& group : groups) {
    frame.AddBytes(group.term);
    frame.AddNumber(static_cast<std::uint64_t>(group.kind));
    frame.AddNumber(static_cast<std::uint64_t>(group.grain));
    frame.AddNumber(static_cast<std::uint64_t>(group.use));
  }
  AddTerms(measures, frame);
  AddTerms(filters, frame);
  return frame.Finish();
}

void Shape::Add(ShapeGroup group) {
  if (const std::optional<std::size_t> known = FindGroup(group.term)) {
    group.grain = std::min(group.grain, groups[*known].grain);
    group.use = std::min(group.use, groups[*known].use);
    groups.erase(groups.begin() + static_cast<std::ptrdiff_t>(*known));
  }
  const auto rank = [](const ShapeGroup& one) { return std::tie(one.use, one.kind, one.term); };
  const auto place = std::ranges::lower_bound(groups, rank(group), {}, rank);
  groups.insert(place, std::move(group));
}

void Shape::AddMeasure(std::string term) {
  if (!FindMeasure(term)) {
    const auto place = std::ranges::lower_bound(measures, term);
    measures.insert(place, std::move(term));
  }
}

void Shape::Add(const Shape& other) {
  for (const ShapeGroup& group : other.groups) {
    Add(group);
  }
  for (const std::string& measure : other.measures) {
    AddMeasure(measure);
  }
}

std::optional<std::size_t> Shape::FindGroup(std::string_view term) const {
  const auto found = std::ranges::find(groups, term, &ShapeGroup::term);
  return found == groups.end() ? std::nullopt : std::optional<std::size_t>(found - groups.begin());
}

std::optional<std::size_t> Shape::FindMeasure(std::string_view term) const {
  const auto found = std::ranges::find(measures, term);
  return found == measures.end() ? std::nullopt
                                 : std::optional<std::size_t>(found - measures.begin());
}

}  // namespace orrery::planning
