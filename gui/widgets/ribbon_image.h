#pragma once

#include <QImage>

namespace stepscope::gui {

// A band from a stretch of the top edge to a stretch of the bottom edge, in an S-curve.
struct RibbonShape {
  double top_left = 0;
  double top_right = 0;
  double bottom_left = 0;
  double bottom_right = 0;
  // It starts and ends at these shares of the height, so it can stop short of an edge.
  double from = 0;
  double to = 1;

  // `depth` is from 0 at the top to 1 at the bottom, and must lie between `from` and `to`.
  std::pair<double, double> edges_at(double depth) const;
};

// Blends an antialiased ribbon into an RGB32 image, `pixel_ratio` pixels to the shape's unit. A
// step has a thousand ribbons, and QPainter takes ten times as long over each.
void blend_ribbon(QImage& image, const RibbonShape& shape, double pixel_ratio, QRgb colour,
                  double opacity);

}  // namespace stepscope::gui
