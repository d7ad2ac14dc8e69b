#pragma once

// An Ensemble predicts the weighted mean of several single models, each with its own preprocessing.
// It comes from Model::Join, from mixing restarts, or from blending the best trials of a search.
// (The nets of one `mlp` fit are not an Ensemble: they share their inputs, and are one Predictor.)

#include <memory>
#include <span>
#include <vector>

#include "pipeline/model/model_impl.h"

namespace lamella {

class Ensemble final : public ModelImpl {
 public:
  // The members must be single models with the same columns and classes, all or none of which give
  // probabilities, and the shares must add up to 1. Throws Error otherwise.
  Ensemble(std::vector<Model> members, std::vector<double> shares, std::size_t training_rows);

  // Averages models in proportion to `weights`. An ensemble among them contributes its members, and
  // one model alone is returned as a copy. `rows` is their total of training rows; omit it if they
  // all trained on the same rows.
  static std::shared_ptr<ModelImpl> Mix(std::span<const Model> models,
                                        std::span<const double> weights,
                                        std::optional<std::size_t> rows = {});

  // The inverse of Save. `load_member` reads the part of the file that belongs to one member.
  static Model Load(Safetensors& file, const std::function<Model(Safetensors&)>& load_member);

  [[nodiscard]] std::span<const Model> members() const { return members_; }
  [[nodiscard]] std::span<const double> shares() const { return shares_; }

  [[nodiscard]] const ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] std::string Describe() const override;
  Predicted Predict(const Table& table, const Rows& rows, ThreadPool& pool,
                    EncodingWarnings& warnings) const override;
  std::vector<double> Decide(const Table& table, ThreadPool& pool,
                             EncodingWarnings& warnings) const override;
  Predicted Step(const Table& rows, StepState& state, ThreadPool& pool,
                 EncodingWarnings& warnings) const override;
  [[nodiscard]] Safetensors Save() const override;
  [[nodiscard]] std::size_t StateWidth() const override;
  std::vector<ops::Value> Lower(RawColumns& columns, LoweredState& state) const override;
  [[nodiscard]] std::shared_ptr<ModelImpl> Clone(const Edit& edit) const override;
  [[nodiscard]] std::vector<Component> Components() const override;

 private:
  ModelSchema schema_;
  std::vector<Model> members_;
  std::vector<double> shares_;
};

}  // namespace lamella
