#pragma once

#include <QColor>
#include <QPalette>
#include <array>

#include "index/look.h"

namespace stepscope::gui {

struct Theme {
  QColor canvas;  // Behind lanes and tables.
  QColor chrome;  // Behind headings, the ruler and the window.
  QColor line;
  QColor grid;
  QColor text;
  QColor faint_text;
  QColor accent;
  QColor saving;
  QColor loss;
  // Those of GPU work stay apart with any of the three kinds of colour blindness.
  std::array<QRgb, kPaintCount> paints;

  QColor colour_of(Paint paint) const { return paints[static_cast<size_t>(paint)]; }
};

enum class ThemeChoice { kSystem, kLight, kDark };

// Gives the application a palette, which theme_of then recognises.
void apply_theme(ThemeChoice choice);
const Theme& theme_of(const QPalette& palette);

QColor with_alpha(QColor colour, double alpha);

// `amount` is from 0 for all background to 256 for all colour.
inline QRgb mix(QRgb background, QRgb colour, uint32_t amount) {
  const auto channels = [&](uint32_t mask) {
    return (((background & mask) * (256 - amount) + (colour & mask) * amount) >> 8) & mask;
  };
  return 0xff000000 | channels(0xff00ff) | channels(0x00ff00);
}

inline bool is_dark(QRgb colour) {
  return 3 * qRed(colour) + 6 * qGreen(colour) + qBlue(colour) < 1350;
}

}  // namespace stepscope::gui
