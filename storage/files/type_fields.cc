#include "storage/files/type_fields.h"

#include <cstddef>
#include <type_traits>

#include "proto/types/enum_type.h"

namespace orrery {
namespace {

/// Calls `number` for each number in the frame, with the fields that it holds from its low end on.
template <typename Number>
void ForEachNumberOfType(TakenType& fields, TypeForm form, const Number& number) {
  Type& type = fields.type;
  const auto each = [&](auto&... field) { (number(field), ...); };
  switch (form) {
    case TypeForm::kCatalogOfFormat1:
      each(type.id, type.precision, type.scale, type.max_length);
      break;
    case TypeForm::kCatalog:
      each(type.id, type.precision, type.scale, type.max_length, type.dropped_digits,
           type.element_id);
      break;
    case TypeForm::kRollupColumn:
      each(type.id, type.precision, type.scale, type.max_length, type.in_postgres,
           type.dropped_digits, type.element_id, type.array_form, fields.enum_id);
      break;
    case TypeForm::kRollupTerm:
      number(type.id, type.precision, type.scale, type.in_postgres, type.dropped_digits,
             type.element_id, type.array_form);
      each(type.max_length, fields.enum_id);
      break;
  }
}

}  // namespace

void AddTypeFields(Type type, TypeForm form, FrameWriter& frame) {
  const EnumType* labels = type.labels.definition;
  TakenType fields{type, labels != nullptr ? labels->id() : 0};
  ForEachNumberOfType(fields, form, [&](const auto&... field) {
    std::uint64_t number = 0;
    std::size_t bits = 0;
    ((number |= static_cast<std::uint64_t>(field) << bits, bits += 8 * sizeof(field)), ...);
    frame.AddNumber(number);
  });
}

TakenType TakeTypeFields(TypeForm form, FrameReader& frame) {
  TakenType fields;
  ForEachNumberOfType(fields, form, [&](auto&... field) {
    Int128 rest = frame.TakeNumber();
    ((field = static_cast<std::remove_reference_t<decltype(field)>>(rest),
      rest >>= 8 * sizeof(field)),
     ...);
    frame.Expect(rest == 0);
  });
  const Type& type = fields.type;
  frame.Expect(type.id <= TypeId::kObjectName && type.element_id <= TypeId::kObjectName &&
               type.in_postgres <= PostgresType::kRegRole &&
               type.array_form <= ArrayForm::kFromZero);
  return fields;
}

}  // namespace orrery
