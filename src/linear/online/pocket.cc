#include "linear/online/pocket.h"

#include <algorithm>
#include <utility>

namespace lamella::linear {

Pocket::Pocket(std::span<const Sample> samples) {
  for (const Sample& sample : samples) {
    rows_.push_back(
        {{sample.x.indices.begin(), sample.x.indices.end()}, sample.target, sample.weight});
  }
}

const Head& Pocket::Offer(Head head) {
  const std::size_t units = head.biases.size();
  std::vector<double> scores;
  double errors = 0;
  for (const StoredRow& row : rows_) {
    scores = head.biases;
    for (const std::size_t input : row.on) {
      for (std::size_t k = 0; k < units; ++k) scores[k] += head.weights[input * units + k];
    }
    if (head.output.classes() == 2) scores.insert(scores.begin(), 0);
    if (static_cast<float>(std::ranges::max_element(scores) - scores.begin()) != row.target) {
      errors += row.weight;
    }
  }
  if (errors <= errors_) {
    errors_ = errors;
    best_ = std::move(head);
  }
  return best_;
}

void Pocket::Serialize(Archive& archive, const Head& like) {
  if (best_.biases.empty()) best_ = {like.output, like.weights, like.biases};
  std::vector<std::uint32_t> literals;
  if (best_.records.contains(kDisjunction)) {
    literals = ValuesOf<std::uint32_t>(best_.records, kDisjunction);
  }
  std::size_t count = literals.size();
  archive.Serialize(errors_, best_.weights, best_.biases, count);
  Archive::Require(count <= 2 * best_.weights.size());
  literals.resize(count);
  archive.Serialize(literals);
  best_.records.erase(kDisjunction);
  if (count > 0) best_.records[kDisjunction] = VectorTensor(std::move(literals));
}

void Pocket::CheckDisjunction(Head& head) const {
  constexpr std::size_t kMaxLiterals = 100;
  if (!head.records.contains(kDisjunction)) return;
  const std::vector<std::uint32_t>& literals = ValuesOf<std::uint32_t>(head.records, kDisjunction);
  const auto is_wrong = [&](const StoredRow& row) {
    return (row.target > 0) != std::ranges::any_of(literals, [&](std::uint32_t literal) {
             return std::ranges::binary_search(row.on, literal / 2) == (literal % 2 == 0);
           });
  };
  if (literals.size() > kMaxLiterals ||
      50 * std::ranges::count_if(rows_, is_wrong) > std::ssize(rows_)) {
    head.records.erase(kDisjunction);
  }
}

}  // namespace lamella::linear
