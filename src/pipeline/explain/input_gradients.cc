#include "pipeline/explain/input_gradients.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "base/strings.h"
#include "data/parse/numbers.h"

namespace lamella {
namespace {

struct ScaledNumber {
  std::size_t number;
  const Scaler* scaler;
};

// Returns the model's scaled numeric columns by name, each with its place among the encoded
// numbers.
std::map<std::string_view, ScaledNumber> NumbersOf(const Preprocessor& model) {
  std::map<std::string_view, ScaledNumber> numbers;
  const std::vector<InputColumn> columns = model.inputs.Columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const FeatureColumn& input = model.inputs.features[i];
    if (input.encoder->scaler() == nullptr || input.encoder->is_matrix()) continue;
    numbers[input.column] = {columns[i].numbers.begin, input.encoder->scaler()};
  }
  return numbers;
}

// Calls visit(target, column) for each derivative, in the order of the output.
template <class Visit>
void ForEachGradient(const ModelSchema& model, const Visit& visit) {
  for (std::size_t target = 0; target < model.targets.size(); ++target) {
    if (model.targets[target].Output().is_classification()) continue;
    for (const ColumnInfo& column : model.info.columns) {
      if (column.kind == ColumnKind::kNumber) visit(target, column.name);
    }
  }
}

// Returns the gradients of a scaled prediction with respect to the encoded numbers. They are zero
// where the prediction has been clamped.
std::vector<float> ScaledGradients(const SingleModel& model, const Inputs& inputs,
                                   const Table& table, std::size_t target, ThreadPool& pool) {
  std::vector<float> gradients =
      model.predictor->Require<Differentiable>().InputGradients(inputs, target, pool);
  model.extrapolation.AddGradients(inputs, target, gradients);
  const Support range = model.RangeOfPredictions(target);
  const std::vector<double> values =
      model.Decode(model.Outputs(inputs, pool), table, Rows::AllOf(table))[target].values;
  for (std::size_t at = 0; at < gradients.size(); ++at) {
    const std::size_t row = at / inputs.shape.numbers;
    if (!inputs.exposures.empty()) gradients[at] *= inputs.exposures[row];
    if (values[row] == range.low || values[row] == range.high) gradients[at] = 0;
  }
  return gradients;
}

}  // namespace

std::vector<KnownGradient> KnownGradient::Parse(std::span<const std::string> items) {
  std::vector<KnownGradient> parsed;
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

void AddTargetGradients(std::span<const KnownGradient> items, const Preprocessor& model,
                        const Table& table, const Rows& rows, EncodingWarnings& warnings,
                        Examples& examples) {
  const std::map<std::string_view, ScaledNumber> numbers = NumbersOf(model);
  const Inputs& inputs = examples.inputs;
  examples.target_gradients.resize(rows.size() * items.size());
  for (const KnownGradient& item : items) {
    std::string_view along = item.along;
    const auto target = std::ranges::find_if(model.targets, [&](const TargetEncoder& own) {
      return model.targets.size() == 1 || along.starts_with(own.column + ":");
    });
    if (target == model.targets.end()) {
      Fail<UsageError>("with several targets, --slopes takes {}=TARGET:INPUT", item.column);
    }
    if (target->Output().is_classification()) {
      Fail<UsageError>("--slopes is for regression, and {} has classes; give --task regression",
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
      const auto gradient = static_cast<float>(
          given->values[rows.indices[i]] / target->scaler.scale /
          scaler->DerivativeAt(inputs.numbers[i * inputs.shape.numbers + number]));
      examples.target_gradients[i * items.size() + examples.gradient_columns.size()] =
          std::isfinite(gradient) ? gradient : NAN;
    }
    examples.gradient_columns.push_back(
        {static_cast<std::size_t>(target - model.targets.begin()), number});
  }
}

std::vector<std::string> InputGradientNames(const ModelImpl& model) {
  RefuseIf(model.info().series.has_value(), "--slopes is not for a series");
  for (const auto& [single, share] : model.Components()) {
    single.predictor->Require<Differentiable>();
  }
  std::vector<std::string> names;
  ForEachGradient(model.schema(), [&](std::size_t target, const std::string& column) {
    names.push_back(OutputName(model.info(), "slope", target) + "_" + column);
  });
  RefuseIf(names.empty(), "--slopes needs a regression model with numeric inputs");
  return names;
}

std::vector<double> InputGradientsAt(const ModelImpl& model, const Table& table, ThreadPool& pool,
                                     EncodingWarnings& warnings) {
  const std::size_t width = InputGradientNames(model).size();
  std::vector<double> gradients(table.rows() * width);
  for (std::size_t member = 0; const ModelImpl::Component& component : model.Components()) {
    const SingleModel& single = component.model;
    const std::map<std::string_view, ScaledNumber> numbers = NumbersOf(single.preprocessor);
    const Inputs inputs = single.preprocessor.EncodeInputs(
        table, Rows::AllOf(table), pool, member++ == 0 ? warnings : EncodingWarnings::Discard());
    std::vector<std::vector<float>> scaled(model.targets().size());
    std::size_t next = 0;
    ForEachGradient(model.schema(), [&](std::size_t target, const std::string& column) {
      const std::size_t place = next++;
      if (!numbers.contains(column)) return;
      if (scaled[target].empty()) {
        scaled[target] = ScaledGradients(single, inputs, table, target, pool);
      }
      const auto [number, scaler] = numbers.at(column);
      for (std::size_t row = 0; row < table.rows(); ++row) {
        const std::size_t at = row * inputs.shape.numbers + number;
        gradients[row * width + place] += component.share * single.targets()[target].scaler.scale *
                                          scaled[target][at] *
                                          scaler->DerivativeAt(inputs.numbers[at]);
      }
    });
  }
  return gradients;
}

}  // namespace lamella
