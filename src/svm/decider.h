#pragma once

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
#include "svm/kernel/points.h"
#include "svm/kernel/workers.h"
#include "svm/machine.h"

namespace lamella::svm {

// Works out a machine's decision values, 64 rows at a time. Each kernel value is computed once, for
// all the boundaries that share it. A row gets the same values alone as in any batch.
class Decider {
 public:
  // Gets one value for each boundary. It is called from several threads, once for each row.
  using Sink = std::function<void(std::size_t row, std::span<const double> decisions)>;

  // The machine must outlive it; the support vectors need not.
  Decider(const Machine& machine, const Vectors& support, ThreadPool& pool);

  // The rows must be as wide as the support vectors, or for a precomputed kernel, wide enough for
  // them. Values that overflow are passed on as they are.
  void Decide(const Vectors& rows, ThreadPool& pool, const Sink& sink) const;

 private:
  // The terms of one boundary among one chunk of support vectors.
  struct Part {
    std::size_t boundary;
    IndexRange terms;
  };

  template <class T>
  void DecideStrip(const Points<T>& support, const Vectors& rows, IndexRange lanes, Strip<T>& strip,
                   const Sink& sink) const;

  // A few rows would leave most lanes idle. So the support vectors take the lanes, in strips that
  // are laid out when first needed.
  template <class T>
  void DecideFew(const Points<T>& support, const Vectors& rows, const Sink& sink) const;

  struct Sideways {
    std::once_flag built;
    std::vector<std::uint32_t> rows;
    std::tuple<std::vector<Strip<float>>, std::vector<Strip<double>>> strips;
  };

  const Machine& machine_;
  Layout layout_;
  std::vector<std::vector<Part>> parts_;  // for each chunk
  std::vector<double> rhos_;
  std::optional<std::variant<Points<float>, Points<double>>> support_;
  std::unique_ptr<Sideways> sideways_ = std::make_unique<Sideways>();
};

}  // namespace lamella::svm
