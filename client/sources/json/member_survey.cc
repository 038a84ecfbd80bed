#include "client/sources/json/member_survey.h"

#include "proto/types/json_scanner.h"

namespace orrery::sources {

void MemberEvidence::Add(const JsonMember& member) {
  kinds_ |= Only(member.kind);
  if (member.kind == JsonKind::kArray) {
    AddElements(member.written);
  }
}

void MemberEvidence::AddElements(std::string_view array) {
  using enum JsonScanner::Token;
  JsonScanner scanner(array);
  scanner.Next();
  while (true) {
    switch (scanner.Next()) {
      case kNull:
        break;
      case kFalse:
      case kTrue:
        element_kinds_ |= Only(JsonKind::kBoolean);
        break;
      case kNumber:
        element_kinds_ |= Only(JsonKind::kNumber);
        numbers_.AddText(scanner.written());
        break;
      case kString:
        element_kinds_ |= Only(JsonKind::kString);
        break;
      case kBeginArray:
      case kBeginObject:
        element_kinds_ |= Only(JsonKind::kObject);
        return;
      default:
        return;
    }
  }
}

void MemberEvidence::Merge(const MemberEvidence& other) {
  kinds_ |= other.kinds_;
  element_kinds_ |= other.element_kinds_;
  numbers_.Merge(other.numbers_);
}

std::optional<Type> MemberEvidence::NestedType() const {
  if (kinds_ == Only(JsonKind::kArray)) {
    if (element_kinds_ == Only(JsonKind::kString)) {
      return kTextArrayType;
    }
    if (element_kinds_ == Only(JsonKind::kBoolean)) {
      return Type::ArrayOf(kBooleanType);
    }
    if (element_kinds_ == Only(JsonKind::kNumber) && numbers_.TypeOfTexts().is_number()) {
      return Type::ArrayOf(numbers_.TypeOfTexts());
    }
  }
  return Has(kinds_, JsonKind::kArray) || Has(kinds_, JsonKind::kObject) ? std::optional(kJsonbType)
                                                                         : std::nullopt;
}

MemberEvidence& MemberSurvey::Find(std::string_view name) {
  auto found = positions_.find(absl::string_view(name.data(), name.size()));
  if (found == positions_.end()) {
    found = positions_.emplace(std::string(name), members_.size()).first;
    members_.push_back({std::string(name)});
  }
  return members_[found->second].evidence;
}

}  // namespace orrery::sources
