#include "net/train/row_course.h"

#include <utility>

#include "net/graph/backprop.h"
#include "net/graph/start.h"
#include "net/layers/curves.h"

namespace lamella::net {
namespace {

class RowCourse : public Course {
 public:
  RowCourse(const Network& network, const Options& options, Enrolment given, ThreadPool& pool)
      : network_(network),
        rows_(std::move(given.rows)),
        pruned_(given.start.size() > 0 && options.prune > 0 && !options.prunes_units),
        curves_(network.embedding(), network.BufferSize(), given.seed, options.bend),
        parameters_(given.start.size() > 0 ? std::move(given.start) : Drawn(options, given.seed)),
        backprop_(network, parameters_, given.examples, pool,
                  {BatchOf(options, rows_.size()), static_cast<float>(*options.dropout), given.seed,
                   *options.precision, static_cast<float>(options.slope_weight.value_or(0))},
                  &curves_) {}

  Floats& parameters() override { return parameters_; }
  [[nodiscard]] Floats Mask() const override {
    return MaskOf(network_, parameters_.size(), pruned_ ? &parameters_ : nullptr);
  }

  std::vector<std::uint32_t> TakeLessons() override { return std::move(rows_); }
  [[nodiscard]] std::size_t RowsIn(std::span<const std::uint32_t> lessons) const override {
    return lessons.size();
  }
  [[nodiscard]] std::size_t LessonsInChunk() const override { return backprop_.chunk_rows(); }
  [[nodiscard]] std::size_t WorkInChunk() const override {
    return LessonsInChunk() * network_.WorkForRow();
  }

  double Add(std::span<const std::uint32_t> lessons, float scale,
             const GradientSink* sink) override {
    return backprop_.Add(lessons, scale, sink);
  }
  void Complete(Floats& result) override { curves_.DrawTables(result); }
  void Serialize(Archive& archive) override { backprop_.Serialize(archive); }

 private:
  [[nodiscard]] Floats Drawn(const Options& options, std::uint64_t seed) const {
    Floats drawn = FirstParameters(network_, seed, options.initial_range, curves_.BufferSize());
    curves_.Randomise(drawn);
    return drawn;
  }

  const Network& network_;
  std::vector<std::uint32_t> rows_;
  bool pruned_;
  Curves curves_;
  Floats parameters_;
  Backprop backprop_;
};

}  // namespace

std::vector<Cohort> CohortsOf(std::span<Breed> breeds) {
  std::vector<Cohort> cohorts;
  for (Breed& breed : breeds) {
    cohorts.push_back(
        {breed.options, breed.network, breed.members, [&breed](Enrolment given, ThreadPool& pool) {
           return std::make_unique<RowCourse>(breed.network, breed.options, std::move(given), pool);
         }});
  }
  return cohorts;
}

}  // namespace lamella::net
