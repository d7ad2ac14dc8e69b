#pragma once

// A DecisionEvaluator computes the decision values of a trained SVM, as LIBSVM's svm_predict_values
// does. It works on 64 rows at a time, and computes each kernel value once for all the class pairs
// that share the support vector. A row gets the same values alone as in any batch.

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <tuple>
#include <variant>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "svm/kernel/packed_rows.h"
#include "svm/kernel/workers.h"
#include "svm/model.h"

namespace lamella::svm {

class DecisionEvaluator {
 public:
  // Receives a row's decision value for each boundary. It is called once for each row, from several
  // threads.
  using Sink = std::function<void(std::size_t row, std::span<const double> decisions)>;

  // Keeps a reference to `model`, and copies the support vectors.
  DecisionEvaluator(const SvmModel& model, const RowSource& support, ThreadPool& pool);

  // Passes each row's decision values to `sink`, even if they are not finite. The rows must be as
  // wide as the support vectors or, for a precomputed kernel, have a column for each of them.
  void Evaluate(const RowSource& rows, ThreadPool& pool, const Sink& sink) const;

 private:
  // The terms of one boundary whose support vectors lie in one chunk of KernelTile::kChunk.
  struct Part {
    std::size_t boundary;
    IndexRange terms;
  };

  template <class T>
  void EvaluateTile(const PackedRows<T>& support, const RowSource& rows, IndexRange lanes,
                    KernelTile<T>& tile, const Sink& sink) const;

  // A tile of only a few rows would leave most SIMD lanes idle, so this variant makes tiles of the
  // support vectors instead.
  template <class T>
  void EvaluateFew(const PackedRows<T>& support, const RowSource& rows, const Sink& sink) const;

  // The tiles of support vectors for EvaluateFew, built on first use.
  struct SupportTiles {
    std::once_flag built;
    std::vector<std::uint32_t> rows;
    std::tuple<std::vector<KernelTile<float>>, std::vector<KernelTile<double>>> tiles;
  };

  const SvmModel& model_;
  RowFormat row_format_;
  std::vector<std::vector<Part>> parts_;  // for each chunk of support vectors
  std::vector<double> rhos_;
  std::optional<std::variant<PackedRows<float>, PackedRows<double>>> support_;
  std::unique_ptr<SupportTiles> support_tiles_ = std::make_unique<SupportTiles>();
};

}  // namespace lamella::svm
