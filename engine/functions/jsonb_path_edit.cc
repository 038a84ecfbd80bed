#include "engine/functions/jsonb_path_edit.h"

#include <algorithm>

#include "engine/expression/row_kernel.h"
#include "proto/types/error.h"
#include "proto/types/json_path.h"

namespace orrery {
namespace {

/// The builder's limit of depth bounds the recursion.
class PathEditor {
 public:
  PathEditor(TextList path, PathEdit edit, Jsonb value, JsonbBuilder& builder)
      : path_(path), edit_(edit), value_(value), builder_(builder) {}

  /// Copies `part`, to which step `level` applies.
  void Edit(Jsonb part, std::size_t level) {
    if (!path_[level]) {
      Fail(ErrorCode::kBadValue, "Step {} of the path is NULL.", level + 1);
    }
    if (part.kind() == JsonKind::kObject) {
      EditObject(part, level);
    } else if (part.kind() == JsonKind::kArray) {
      EditArray(part, level);
    } else if (edit_ == PathEdit::kAssign) {
      Fail(ErrorCode::kBadValue, "Step {} of the path meets a JSON {}, which has no parts.",
           level + 1, KindName(part.kind()));
    } else {
      builder_.Copy(part);
    }
  }

 private:
  [[nodiscard]] bool IsLast(std::size_t level) const { return level + 1 == path_.size(); }
  [[nodiscard]] bool inserts() const { return edit_ >= PathEdit::kInsertBefore; }
  /// Whether it adds what that step does not find.
  [[nodiscard]] bool Creates(std::size_t level) const {
    return edit_ == PathEdit::kAssign || (edit_ >= PathEdit::kSet && IsLast(level));
  }

  void EditObject(Jsonb object, std::size_t level) {
    const std::string_view key = *path_[level];
    bool found = false;
    builder_.BeginObject();
    for (JsonbItems members(object); members.Next();) {
      if (members.key() != key) {
        builder_.Key(members.key());
        builder_.Copy(members.value());
        continue;
      }
      found = true;
      if (IsLast(level) && inserts()) {
        Fail(ErrorCode::kBadValue, "The key \"{:.80}\" exists already. Replace it with jsonb_set.",
             key);
      }
      if (!IsLast(level) || edit_ != PathEdit::kDelete) {
        builder_.Key(key);
        IsLast(level) ? builder_.Copy(value_) : Edit(members.value(), level + 1);
      }
    }
    if (!found && Creates(level)) {
      builder_.Key(key);
      Create(level + 1);
    }
    builder_.End();
  }

  void EditArray(Jsonb array, std::size_t level) {
    const std::optional<std::int64_t> written = ParseJsonIndex(*path_[level]);
    if (!written) {
      Fail(ErrorCode::kBadValue,
           "Step {} of the path meets an array, but \"{:.80}\" is no integer.", level + 1,
           *path_[level]);
    }
    const auto size = static_cast<std::int64_t>(array.size());
    const std::int64_t index = *written < 0 ? *written + size : *written;
    if (index < 0 && edit_ == PathEdit::kAssign) {
      Fail(ErrorCode::kBadValue, "Step {} of the path, {}, lies before the start of its array.",
           level + 1, *written);
    }
    builder_.BeginArray();
    if (index < 0 && Creates(level)) {
      Create(level + 1);
    }
    std::int64_t place = 0;
    for (JsonbItems elements(array); elements.Next(); ++place) {
      place == index ? EditElement(elements.value(), level) : builder_.Copy(elements.value());
    }
    if (index >= size && Creates(level)) {
      Pad(edit_ == PathEdit::kAssign ? index - size : 0);
      Create(level + 1);
    }
    builder_.End();
  }

  void EditElement(Jsonb element, std::size_t level) {
    if (!IsLast(level)) {
      return Edit(element, level + 1);
    }
    if (edit_ == PathEdit::kInsertAfter) {
      builder_.Copy(element);
    }
    if (edit_ != PathEdit::kDelete) {
      builder_.Copy(value_);
    }
    if (edit_ == PathEdit::kInsertBefore) {
      builder_.Copy(element);
    }
  }

  /// The value, within a new container for each step from `level` on.
  void Create(std::size_t level) {
    if (level == path_.size()) {
      return builder_.Copy(value_);
    }
    const std::string_view step = path_[level].value_or("");
    if (const std::optional<std::int64_t> index = ParseJsonIndex(step)) {
      builder_.BeginArray();
      Pad(*index);
    } else {
      builder_.BeginObject();
      builder_.Key(step);
    }
    Create(level + 1);
    builder_.End();
  }

  void Pad(std::int64_t nulls) {
    CheckTextSize(Int128{nulls} + builder_.byte_count());
    for (; nulls > 0; --nulls) {
      builder_.Null();
    }
  }

  TextList path_;
  PathEdit edit_;
  Jsonb value_;
  JsonbBuilder& builder_;
};

}  // namespace

void EditAtPath(Jsonb document, TextList path, PathEdit edit, Jsonb value, JsonbBuilder& builder) {
  if (document.kind() < JsonKind::kArray) {
    Fail(ErrorCode::kBadValue, "A JSON {} has no parts to {}.", KindName(document.kind()),
         edit == PathEdit::kDelete ? "delete" : "set");
  }
  if (path.empty() || (document.size() == 0 && edit < PathEdit::kSet)) {
    return builder.Copy(document);
  }
  PathEditor(path, edit, value, builder).Edit(document, 0);
}

}  // namespace orrery
