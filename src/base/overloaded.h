#pragma once

// Overloaded builds a visitor for std::visit from one lambda for each alternative of a variant.

namespace lamella {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace lamella
