#include "pipeline/model/model_impl.h"

#include <utility>

#include "base/append.h"
#include "pipeline/model/scorer.h"
#include "pipeline/model/single_model.h"

namespace lamella {

Model::Model(std::shared_ptr<const ModelImpl> impl) : impl_(std::move(impl)) {}

const ModelInfo& Model::info() const { return impl_->info(); }

ColumnRequest ModelImpl::RequiredColumns() const { return {schema(), InputEncoders()}; }

std::shared_ptr<const Table> ModelImpl::Prepare(const Table& table) const {
  schema().RequireInputs(table.source());
  return {std::shared_ptr<void>(), &table};
}

ScoredTable ModelImpl::Score(const Table& table, const EvaluateOptions& options, Scorer& scorer,
                             ThreadPool& pool) const {
  scorer.Add(*Prepare(table), options.weight, pool);
  return {table.source()};
}

std::vector<const InputEncoder*> ModelImpl::InputEncoders() const {
  return Mapped(Components(), [](const Component& own) { return &own.model.preprocessor.inputs; });
}

std::vector<const FeatureColumn*> ModelImpl::FeatureColumns() const {
  std::vector<const FeatureColumn*> all;
  for (const InputEncoder* encoder : InputEncoders()) {
    for (const FeatureColumn& input : encoder->features) all.push_back(&input);
  }
  return all;
}

}  // namespace lamella
