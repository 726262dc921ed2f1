#include "widgets/ribbon_image.h"

#include <algorithm>

#include "widgets/theme.h"

namespace stepscope::gui {
namespace {

// An edge as it crosses one line of pixels.
struct EdgeCrossing {
  EdgeCrossing(double above, double below)
      : first(std::min(above, below) - 0.5),
        last(std::max(above, below) + 0.5),
        slope(1 / (last - first)) {}

  // The share of a pixel that lies to the right of it.
  double beyond(int x) const { return std::clamp((x + 0.5 - first) * slope, 0.0, 1.0); }

  double first;
  double last;
  double slope;
};

}  // namespace

std::pair<double, double> RibbonShape::edges_at(double depth) const {
  const double along = (depth - from) / (to - from);
  const double eased = along * along * (3 - 2 * along);
  return {top_left + (bottom_left - top_left) * eased,
          top_right + (bottom_right - top_right) * eased};
}

void blend_ribbon(QImage& image, const RibbonShape& shape, double pixel_ratio, QRgb colour,
                  double opacity) {
  const double height = image.height();
  const double width = image.width();
  const double full = opacity * 256;
  uchar* const bits = image.bits();
  const qsizetype stride = image.bytesPerLine();
  const auto pixel_at = [&](double x) { return static_cast<int>(std::clamp(x, 0.0, width)); };
  const auto top = static_cast<int>(shape.from * height);
  auto above = shape.edges_at(shape.from);
  for (int y = top; y < static_cast<int>(shape.to * height); ++y) {
    const auto below = shape.edges_at((y + 1) / height);
    const EdgeCrossing left(above.first * pixel_ratio, below.first * pixel_ratio);
    const EdgeCrossing right(above.second * pixel_ratio, below.second * pixel_ratio);
    above = below;
    auto* const pixels = reinterpret_cast<QRgb*>(bits + y * stride);
    const int end = pixel_at(right.last + 1);
    const int solid_start = pixel_at(left.last + 1);
    const int solid_end = pixel_at(right.first - 1);
    for (int x = pixel_at(left.first); x < end; ++x) {
      if (x == solid_start) {
        for (; x < solid_end; ++x) pixels[x] = mix(pixels[x], colour, static_cast<uint32_t>(full));
        if (x == end) break;
      }
      const double covered = std::max(0.0, left.beyond(x) - right.beyond(x));
      pixels[x] = mix(pixels[x], colour, static_cast<uint32_t>(covered * full));
    }
  }
}

}  // namespace stepscope::gui
