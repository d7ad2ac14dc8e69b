#pragma once

// A Predictor is what a learner produces: a fitted function from encoded rows to outputs. The other
// classes here are optional capabilities that a predictor may also inherit, such as being
// exportable. Callers find them with predictor.As<Exportable>() (see learner/capabilities.h).

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "base/tensors.h"
#include "features/examples.h"
#include "ir/program.h"
#include "lamella/learner/fact.h"
#include "lamella/learner/layer_info.h"
#include "learner/capabilities.h"

namespace lamella {

// Returns the name by which a user knows an encoded input, such as "age" or "colour=red".
using InputNamer = std::function<std::string(std::size_t input)>;

// A predictor is immutable, so threads may share one. It knows nothing of tables or of training.
class Predictor : public HasCapabilities {
 public:
  // Returns rows x OutputWidth() values. A row gets the same outputs alone as in any batch.
  [[nodiscard]] virtual std::vector<float> Predict(const Inputs& inputs,
                                                   ThreadPool& pool) const = 0;

  // Whether the outputs for classes are probabilities. If not, they are scores of any size, and the
  // highest score wins.
  [[nodiscard]] virtual bool HasProbabilities() const { return true; }

  // Whether the outputs stop changing once a number leaves the range of its training values.
  [[nodiscard]] virtual bool IsFlatBeyondTrainingRange() const { return false; }

  // Returns a one-line summary for a user, such as the sizes of a net's layers.
  [[nodiscard]] virtual std::string Describe() const = 0;

  // Returns details of the fit to one target, such as the number of support vectors.
  [[nodiscard]] virtual std::vector<Fact> Facts(std::size_t /*target*/,
                                                const InputNamer& /*name_of*/) const {
    return {};
  }

  // Returns the tensors from which Learner::Restore rebuilds this predictor.
  [[nodiscard]] virtual Tensors Save() const = 0;
};

// A predictor that can be written as a program of the export IR, and so as ONNX or C.
class Exportable {
 public:
  static constexpr const char* kRefusal = "this kind of model cannot be exported";
  virtual ~Exportable() = default;

  // Returns operations that compute what Predict does for one row, as floats. A Stateful predictor
  // takes one step from `state`, and replaces it; an empty `state` stands for zeros and stays
  // empty.
  [[nodiscard]] virtual ops::Value Lower(const ops::Row& row, ops::Value& state) const = 0;
};

// A predictor that carries a hidden state from one step of a sequence to the next.
class Stateful {
 public:
  static constexpr const char* kRefusal = "only a recurrent net has a hidden state";
  virtual ~Stateful() = default;

  // The number of floats in the state of one sequence. They start as zeros.
  [[nodiscard]] virtual std::size_t StateWidth() const = 0;

  // Runs the steps that lead up to each row, and returns the rows x StateWidth() states after them.
  [[nodiscard]] virtual std::vector<float> FinalStates(const Inputs& inputs,
                                                       ThreadPool& pool) const = 0;

  // Like Predict, but takes each row as one step from that row's state, and updates the state.
  [[nodiscard]] virtual std::vector<float> Step(const Inputs& inputs, std::span<float> states,
                                                ThreadPool& pool) const = 0;
};

// A predictor whose classes follow from raw scores, like scikit-learn's decision_function.
class DecisionFunction {
 public:
  static constexpr const char* kRefusal = "this model has probabilities, but no decision values";
  virtual ~DecisionFunction() = default;

  // Returns the first target's decision values, row by row: one for each unit of a linear model, or
  // for each pair of classes of an SVM.
  [[nodiscard]] virtual std::vector<double> Decide(const Inputs& inputs,
                                                   ThreadPool& pool) const = 0;
};

// A predictor that can differentiate its output with respect to its inputs.
class Differentiable {
 public:
  static constexpr const char* kRefusal = "--slopes is for a net, or a mixture of nothing else";
  virtual ~Differentiable() = default;

  // Returns rows x inputs.shape.numbers derivatives of a regression target's output.
  [[nodiscard]] virtual std::vector<float> InputGradients(const Inputs& inputs, std::size_t target,
                                                          ThreadPool& pool) const = 0;
};

// A predictor whose layers can be inspected. An ensemble shows those of its first net.
class HasLayers {
 public:
  static constexpr const char* kRefusal = "--activations is for a feed-forward net";
  virtual ~HasLayers() = default;

  // Returns the input layer, followed by the other layers in order.
  [[nodiscard]] virtual std::vector<LayerInfo> Layers() const = 0;

  // Returns the outputs of Layers()[layer], row by row. Requires layer > 0.
  [[nodiscard]] virtual std::vector<float> Activations(const Inputs& inputs, std::size_t layer,
                                                       ThreadPool& pool) const = 0;
};

// A predictor that keeps some of its training rows.
class HasSupportVectors {
 public:
  static constexpr const char* kRefusal = "only a kernel SVM has support vectors";
  virtual ~HasSupportVectors() = default;

  // The rows that are kept. Their missing-value indicators and one-hot categories are stored among
  // the sparse inputs.
  [[nodiscard]] virtual const Inputs& SupportVectors() const = 0;
};

}  // namespace lamella
