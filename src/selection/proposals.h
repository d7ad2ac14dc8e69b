#pragma once

// Settings to try, from a family's ranges around the values that its defaults had: the `centre`.

#include <vector>

#include "base/random.h"
#include "selection/families.h"

namespace lamella {

// With a `parent`, it moves one or two of that one's options a little. Otherwise it draws about
// half of them from their whole ranges. If the family has a path, there are a few steps along it.
std::vector<Settings> Propose(const Family& family, const Settings& centre, const Settings* parent,
                              Random& random);

// How many times as long as the centre's a fit may take.
double EffortOf(const Family& family, const Settings& centre, const Settings& settings);

}  // namespace lamella
