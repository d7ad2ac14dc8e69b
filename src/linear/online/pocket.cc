#include "linear/online/pocket.h"

#include <algorithm>
#include <utility>

namespace lamella::linear {

Pocket::Pocket(std::span<const Lesson> lessons) {
  for (const Lesson& lesson : lessons) {
    rows_.push_back(
        {{lesson.x.indices.begin(), lesson.x.indices.end()}, lesson.target, lesson.weight});
  }
}

const Head& Pocket::Offer(Head head) {
  const std::size_t units = head.biases.size();
  std::vector<double> sums;
  double errors = 0;
  for (const Kept& row : rows_) {
    sums = head.biases;
    for (const std::size_t input : row.on) {
      for (std::size_t k = 0; k < units; ++k) sums[k] += head.weights[input * units + k];
    }
    if (head.classes == 2) sums.insert(sums.begin(), 0);
    if (static_cast<float>(std::ranges::max_element(sums) - sums.begin()) != row.target) {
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
  if (best_.biases.empty()) best_ = {like.classes, like.weights, like.biases};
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
  constexpr std::size_t kMostLiterals = 100;
  if (!head.records.contains(kDisjunction)) return;
  const std::vector<std::uint32_t>& literals = ValuesOf<std::uint32_t>(head.records, kDisjunction);
  const auto is_wrong = [&](const Kept& row) {
    return (row.target > 0) != std::ranges::any_of(literals, [&](std::uint32_t literal) {
             return std::ranges::binary_search(row.on, literal / 2) == (literal % 2 == 0);
           });
  };
  if (literals.size() > kMostLiterals ||
      50 * std::ranges::count_if(rows_, is_wrong) > std::ssize(rows_)) {
    head.records.erase(kDisjunction);
  }
}

}  // namespace lamella::linear
