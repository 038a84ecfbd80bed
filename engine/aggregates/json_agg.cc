#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/state_accumulator.h"
#include "engine/aggregates/text_states.h"
#include "engine/expression/work_meter.h"
#include "proto/types/jsonb_builder.h"
#include "proto/types/ordered_bytes.h"

namespace orrery {
namespace {

/// Each row comes as an array or object of one item, which is never NULL. A group's state is those
/// end to end; for json without their brackets, and each after a separator.
class JsonAgg final : public Accumulator {
 public:
  JsonAgg(const Aggregate& aggregate, JsonKind kind, MemoryBudget& memory)
      : type_(aggregate.type),
        is_object_(kind == JsonKind::kObject),
        separator_(aggregate.arguments[1]->constant.As<std::string_view>()),
        memory_(memory),
        items_(memory) {}

  void GrowTo(std::size_t group_count) override { items_.GrowTo(group_count); }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    const auto containers = arguments[0].values<std::string_view>();
    for (std::size_t row = 0; row < groups.size(); ++row) {
      std::string_view item = containers[row];
      if (type_ == kJsonType) {
        item = item.substr(1, item.size() - 2);
        items_.Append(groups[row], item == "null" ? kPlainSeparator : separator_);
      }
      items_.Append(groups[row], item);
    }
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    const TextStates& source = static_cast<const JsonAgg&>(other).items_;
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (source.has(from[i])) {
        items_.Append(to[i], source.at(from[i]));
      }
    }
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column result(type_);
    MemoryReservation building(memory_, kAggregatePurpose);
    for (const std::uint32_t group : groups) {
      if (!items_.has(group)) {
        result.AppendNull();
        continue;
      }
      // Sorting an object's members takes a second copy, and an index of them.
      const std::size_t copies = is_object_ && type_ == kJsonbType ? 5 : 2;
      building.Resize(std::max(building.bytes(), copies * items_.at(group).size()));
      type_ == kJsonType ? AppendJson(items_.at(group), result)
                         : AppendJsonb(items_.at(group), result);
    }
    return result;
  }

 private:
  static constexpr std::string_view kPlainSeparator = ", ";

  void AppendJson(std::string_view items, Column& result) const {
    items.remove_prefix(items.starts_with(separator_) ? separator_.size() : kPlainSeparator.size());
    std::string text = is_object_ ? "{ " : "[";
    result.Append<std::string_view>(text.append(items).append(is_object_ ? " }" : "]"));
  }

  void AppendJsonb(std::string_view containers, Column& result) const {
    JsonbBuilder builder;
    WorkMeter meter;
    is_object_ ? builder.BeginObject() : builder.BeginArray();
    while (!containers.empty()) {
      const std::string_view container = TakeBytes(containers, Jsonb(containers).AsValue().size());
      meter.Add(container.size());
      for (JsonbItems items{Jsonb(container)}; items.Next();) {
        if (is_object_) {
          builder.Key(items.key());
        }
        builder.Copy(items.value());
      }
    }
    builder.End();
    result.Append(builder.Finish());
  }

  Type type_;
  bool is_object_;
  std::string separator_;
  MemoryBudget& memory_;
  TextStates items_;
};

}  // namespace

AccumulatorPtr MakeJsonArrayAgg(const Aggregate& aggregate, MemoryBudget& memory) {
  return std::make_unique<JsonAgg>(aggregate, JsonKind::kArray, memory);
}

AccumulatorPtr MakeJsonObjectAgg(const Aggregate& aggregate, MemoryBudget& memory) {
  return std::make_unique<JsonAgg>(aggregate, JsonKind::kObject, memory);
}

}  // namespace orrery
