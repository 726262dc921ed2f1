#include "stats/student_t.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

namespace stepscope {

double two_sided_t(double probability, double degrees_of_freedom) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  constexpr double kAsGoodAsNormal = 1e6;
  const boost::math::students_t_distribution<double, InDoubles> distribution(
      std::clamp(degrees_of_freedom, 1.0, kAsGoodAsNormal));
  return quantile(complement(distribution, probability / 2));
}

}  // namespace stepscope
