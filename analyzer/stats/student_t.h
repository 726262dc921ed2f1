#pragma once

namespace stepscope {

// The value that |t| exceeds with this probability. Infinite degrees give the normal distribution.
double two_sided_t(double probability, double degrees_of_freedom);

}  // namespace stepscope
