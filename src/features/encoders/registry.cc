#include "features/encoders/registry.h"

#include <array>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella {

extern const EncoderType kExposureType;
extern const EncoderType kDenseType;
extern const EncoderType kSparseType;
extern const EncoderType kDateType;
extern const EncoderType kNumberType;
extern const EncoderType kImageType;
extern const EncoderType kSymbolsType;
extern const EncoderType kTextType;
extern const EncoderType kCategoryType;

namespace {

// The more specific kinds come first: 20240131 is a date before it is a number, and any text that
// nothing else claims is a category.
constexpr std::array kEncoderTypes = {
    &kExposureType, &kDenseType,   &kSparseType, &kDateType,     &kNumberType,
    &kImageType,    &kSymbolsType, &kTextType,   &kCategoryType,
};

// The kinds of column that are not inputs, and so have no encoder.
constexpr auto kOtherKinds = std::to_array<std::pair<ColumnKind, std::string_view>>({
    {ColumnKind::kId, "id"},
    {ColumnKind::kConstant, "constant"},
    {ColumnKind::kEmpty, "empty"},
    {ColumnKind::kUnselected, "unselected"},
    {ColumnKind::kTarget, "target"},
    {ColumnKind::kWeight, "weight"},
    {ColumnKind::kGroup, "group"},
    {ColumnKind::kSlope, "slope"},
    {ColumnKind::kTime, "time"},
    {ColumnKind::kSequence, "sequence"},
    {ColumnKind::kPast, "past"},
    {ColumnKind::kIgnored, "ignored"},
});

}  // namespace

std::span<const EncoderType* const> EncoderTypes() { return kEncoderTypes; }

const EncoderType& EncoderTypeOf(ColumnKind kind) {
  for (const EncoderType* type : kEncoderTypes) {
    if (type->kind == kind) return *type;
  }
  Fail("the column kind {} has no encoder", static_cast<int>(kind));
}

std::string_view Name(ColumnKind kind) {
  for (const auto& [other, name] : kOtherKinds) {
    if (other == kind) return name;
  }
  return EncoderTypeOf(kind).name;
}

ColumnKind ColumnKindNamed(std::string_view name) {
  for (const EncoderType* type : kEncoderTypes) {
    if (type->name == name) return type->kind;
  }
  for (const auto& [kind, own_name] : kOtherKinds) {
    if (own_name == name) return kind;
  }
  Fail("a column has the unknown kind {}", Quoted(name));
}

FeatureColumn FitFeatureColumn(const Table& table, const Column& column, const ColumnInfo& info,
                               const Rows& rows, const EncoderOptions& options) {
  return {column.name, EncoderTypeOf(info.kind).fit({table, column, rows, info.gaps > 0, options})};
}

}  // namespace lamella
