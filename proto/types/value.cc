#include "proto/types/value.h"

#include "proto/types/ordering.h"

namespace orrery {

bool operator==(const Value& left, const Value& right) {
  return left.type_ == right.type_ && Compare(left, right) == 0;
}

int Compare(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) {
    return static_cast<int>(left.is_null()) - static_cast<int>(right.is_null());
  }
  return VisitPhysical(left.type(),
                       [&]<typename T>() { return Compare(left.As<T>(), right.As<T>()); });
}

}  // namespace orrery
