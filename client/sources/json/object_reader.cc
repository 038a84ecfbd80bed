#include "client/sources/json/object_reader.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "client/sources/input/chunk_reader.h"

namespace orrery::sources {
namespace {

namespace json = simdjson::ondemand;

static_assert(kChunkPadding >= simdjson::SIMDJSON_PADDING);

std::string_view WithoutTrailingSpace(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

/// Throws: simdjson_error.
JsonMember ReadMember(json::field field) {
  const std::string_view name = field.unescaped_key();
  json::value value = field.value();
  const std::string_view token = WithoutTrailingSpace(value.raw_json_token());
  switch (static_cast<json::json_type>(value.type())) {
    case json::json_type::string:
      return {name, JsonKind::kString, token, value.get_string()};
    case json::json_type::number:
      value.get_double().value();
      return {name, JsonKind::kNumber, token};
    case json::json_type::boolean:
      value.get_bool().value();
      return {name, JsonKind::kBoolean, token};
    case json::json_type::null:
      if (token != "null") {
        throw simdjson::simdjson_error(simdjson::N_ATOM_ERROR);
      }
      return {name};
    case json::json_type::array:
    case json::json_type::object:
      break;
  }
  return {name, token.starts_with('[') ? JsonKind::kArray : JsonKind::kObject,
          WithoutTrailingSpace(simdjson::to_json_string(value))};
}

}  // namespace

struct ObjectReader::Parser : json::parser {};

ObjectReader::ObjectReader() : parser_(std::make_unique<Parser>()) {}
ObjectReader::~ObjectReader() = default;

std::string ObjectReader::Read(std::string_view line) {
  members_.clear();
  line = WithoutTrailingSpace(line);
  if (!line.ends_with('}') || line[line.find_first_not_of(" \t")] != '{') {
    return "This is not one whole JSON object. To put each object on a line of its own, use "
           "`jq -c .`, or `jq -c '.NAME[]'` for those in a member.";
  }
  std::string reason;
  try {
    json::document document =
        parser_->iterate(line.data(), line.size(), line.size() + kChunkPadding);
    for (json::field field : document.get_object()) {
      members_.push_back(ReadMember(field));
    }
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
      reason =
          "Text follows the JSON object. Put each object on a line of its own, or commas between "
          "those of an array.";
    }
  } catch (const simdjson::simdjson_error& error) {
    reason = fmt::format("The object is not valid JSON: {}", error.what());
  }
  if (!reason.empty()) {
    members_.clear();
  }
  return reason;
}

}  // namespace orrery::sources
