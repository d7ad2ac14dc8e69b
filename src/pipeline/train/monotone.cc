#include "pipeline/train/monotone.h"

#include <algorithm>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"

namespace lamella {

std::vector<MonotoneColumn> MonotoneColumn::Parse(std::span<const std::string> items) {
  return Mapped(items, [](const std::string& item) {
    const std::size_t equals = item.rfind('=');
    const std::string direction = equals == std::string::npos ? "" : item.substr(equals + 1);
    if (direction != "up" && direction != "down") {
      FailChoice("monotone", item, "items such as age=up,price=down");
    }
    return MonotoneColumn{item.substr(0, equals),
                          static_cast<std::int8_t>(direction == "up" ? 1 : -1)};
  });
}

std::vector<MonotoneColumn> MonotoneColumn::Of(const ModelInfo& model) {
  const auto found = model.preparation.find("monotone");
  if (found == model.preparation.end()) return {};
  return Parse(SplitList(found->second));
}

std::vector<std::int8_t> MonotoneSigns(std::span<const std::string> items,
                                       const Preprocessor& encoders, const Table& table) {
  if (items.empty()) return {};
  for (const TargetEncoder& target : encoders.targets) {
    if (target.classes.size() <= 2) continue;
    Fail<UsageError>(
        "--monotone needs a number or two classes, and {} has {} classes; if they are ordered "
        "numbers, give --task regression",
        Quoted(target.column), target.classes.size());
  }
  const std::vector<Attribute> attributes = encoders.inputs.Attributes();
  const Dictionary names = DictionaryOf(Mapped(attributes, &Attribute::Name));
  std::vector<std::int8_t> signs(encoders.inputs.Shape().numbers);
  for (const auto& [name, sign] : MonotoneColumn::Parse(items)) {
    const std::optional<std::size_t> found = FindName(names, name);
    if (!found) {
      const Column& column = RequireColumn(table, name, "which --monotone names");
      const auto info = std::ranges::find(encoders.info.columns, column.name, &ColumnInfo::name);
      // A prediction is constant, and so monotone, in a column that the model sets aside.
      if (!HasRole(info->kind) && !IsInput(info->kind)) continue;
      Fail<UsageError>("--monotone names {}, which is not one of the inputs", Quoted(name));
    }
    const Attribute& attribute = attributes[*found];
    if (const FeatureColumn* exposure = encoders.inputs.Exposure();
        exposure != nullptr && exposure->column == attribute.column) {
      if (sign > 0) continue;  // the prediction is proportional to it
      Fail<UsageError>("--monotone cannot have {} down, since the prediction grows with --exposure",
                       Quoted(name));
    }
    if (attribute.numbers.size() != 1 || attribute.categories.size() > 0) {
      Fail<UsageError>(
          "--monotone names {}, which does not hold plain numbers; write its levels as numbers, or "
          "name it in --numbers",
          Quoted(name));
    }
    std::int8_t& own = signs[attribute.numbers.begin];
    if (own == -sign) Fail<UsageError>("--monotone gives {} both up and down", Quoted(name));
    own = sign;
  }
  return signs;
}

}  // namespace lamella
