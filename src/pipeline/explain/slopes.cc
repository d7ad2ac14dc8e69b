#include "pipeline/explain/slopes.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

struct Along {
  std::size_t number;
  const Scaler* scaler;
};

// For each of its columns that is a scaled number.
std::map<std::string_view, Along> NumbersOf(const Preprocessor& model) {
  std::map<std::string_view, Along> numbers;
  const std::vector<InputColumn> columns = model.inputs.Columns();
  for (std::size_t i = 0; const FeatureColumn& input : model.inputs.features) {
    const Scaler* scaler = input.encoder->scaler();
    if (scaler != nullptr && !input.encoder->is_matrix())
      numbers[input.column] = {columns[i].numbers.begin, scaler};
    ++i;
  }
  return numbers;
}

// Calls visit(target, column) in the order of the slopes.
template <class Visit>
void ForEachSlope(const ModelSchema& model, const Visit& visit) {
  for (std::size_t target = 0; target < model.targets.size(); ++target) {
    for (const ColumnInfo& column : model.info.columns) {
      if (model.targets[target].classes.empty() && column.kind == ColumnKind::kNumber) {
        visit(target, column.name);
      }
    }
  }
}

}  // namespace

std::vector<SlopeItem> SlopeItem::Parse(std::span<const std::string> items) {
  std::vector<SlopeItem> parsed;
  for (const std::string& item : items) {
    const std::size_t sign = item.rfind('=');
    if (sign == std::string::npos) {
      Fail<UsageError>("--slopes takes items such as dy_dx=x, which says what {} is along",
                       Quoted(item));
    }
    parsed.push_back({item.substr(0, sign), item.substr(sign + 1)});
  }
  return parsed;
}

void AddSlopes(std::span<const SlopeItem> items, const Preprocessor& model, const Table& table,
               const Rows& rows, EncodingWarnings& warnings, Examples& examples) {
  const std::map<std::string_view, Along> numbers = NumbersOf(model);
  const Inputs& inputs = examples.inputs;
  examples.target_gradients.resize(rows.size() * items.size());
  for (const SlopeItem& item : items) {
    std::string_view along = item.along;
    const auto target = std::ranges::find_if(model.targets, [&](const TargetEncoder& own) {
      return model.targets.size() == 1 || along.starts_with(own.column + ":");
    });
    if (target == model.targets.end()) {
      Fail<UsageError>("with several targets, --slopes takes {}=TARGET:INPUT", item.column);
    }
    if (!target->classes.empty()) {
      Fail<UsageError>("--slopes is for a quantity, and {} has classes; give --task regression",
                       Quoted(target->column));
    }
    if (along.starts_with(target->column + ":")) along.remove_prefix(target->column.size() + 1);
    const Column* input = table.Find(along);
    if (input == nullptr || !numbers.contains(input->name)) {
      Fail<UsageError>(
          "--slopes names {}, which is no input that holds numbers; --numbers makes a column one",
          Quoted(along));
    }
    const auto [number, scaler] = numbers.at(input->name);
    const Column& column = *table.Find(item.column);
    const auto given = AsNumbers(table, column);
    warnings.Add(kNotANumber, table, column.name, given->strays);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto slope = static_cast<float>(
          given->values[rows.indices[i]] / target->scaler.scale /
          scaler->DerivativeAt(inputs.numbers[i * inputs.shape.numbers + number]));
      examples.target_gradients[i * items.size() + examples.gradient_columns.size()] =
          std::isfinite(slope) ? slope : NAN;
    }
    examples.gradient_columns.push_back(
        {static_cast<std::size_t>(target - model.targets.begin()), number});
  }
}

std::vector<std::string> NamesOfSlopes(const ModelImpl& model) {
  RefuseIf(model.info().series.has_value(), "--slopes is not for a series");
  for (const auto& [single, share] : model.Components()) {
    single.predictor->Require<Differentiable>();
  }
  std::vector<std::string> names;
  ForEachSlope(model.schema(), [&](std::size_t target, const std::string& column) {
    names.push_back(fmt::format(
        "slope{}_{}", model.targets().size() > 1 ? "_" + model.targets()[target].column : "",
        column));
  });
  RefuseIf(names.empty(), "--slopes needs a model that predicts a quantity from some numbers");
  return names;
}

std::vector<double> SlopesAt(const ModelImpl& model, const Table& table, ThreadPool& pool,
                             EncodingWarnings& warnings) {
  const std::size_t width = NamesOfSlopes(model).size();
  std::vector<double> slopes(table.rows() * width);
  for (std::size_t member = 0; const ModelImpl::Component& component : model.Components()) {
    const SingleModel& single = component.model;
    const std::map<std::string_view, Along> numbers = NumbersOf(single.preprocessor);
    EncodingWarnings again;
    const Inputs inputs = single.preprocessor.EncodeInputs(table, Rows::AllOf(table), pool,
                                                           member++ == 0 ? warnings : again);
    std::vector<std::vector<float>> scaled(model.targets().size());
    std::size_t next = 0;
    ForEachSlope(model.schema(), [&](std::size_t target, const std::string& column) {
      const std::size_t place = next++;
      if (!numbers.contains(column)) return;
      if (scaled[target].empty()) {
        scaled[target] =
            single.predictor->Require<Differentiable>().InputGradients(inputs, target, pool);
      }
      const auto [number, scaler] = numbers.at(column);
      for (std::size_t row = 0; row < table.rows(); ++row) {
        const std::size_t at = row * inputs.shape.numbers + number;
        slopes[row * width + place] += component.share * single.targets()[target].scaler.scale *
                                       scaled[target][at] *
                                       scaler->DerivativeAt(inputs.numbers[at]);
      }
    });
  }
  return slopes;
}

}  // namespace lamella
