#include "widgets/theme.h"

#include <QApplication>
#include <QToolTip>
#include <algorithm>

#include "widgets/flat_style.h"

namespace stepscope::gui {
namespace {

constexpr size_t kSharedPaints = static_cast<size_t>(Paint::kSpinWait) + 1;

// In the order of Paint: the kernel classes, transfers and the spin-wait.
constexpr std::array<QRgb, kSharedPaints> kWorkColours{
    0x2f7ed8, 0x5546c8, 0x9a4c96, 0xee7788, 0x44bba4, 0x1b7a45, 0xf0b030,
    0xa3a847, 0x8ccbf5, 0x8c2f55, 0x8c98b6, 0xf3e97a, 0xe0451b};

std::array<QRgb, kPaintCount> paints_with(
    const std::array<QRgb, kPaintCount - kSharedPaints>& host_colours) {
  std::array<QRgb, kPaintCount> paints{};
  std::ranges::copy(host_colours, std::ranges::copy(kWorkColours, paints.begin()).out);
  for (QRgb& paint : paints) paint |= 0xff000000;
  return paints;
}

const Theme& light_theme() {
  static const Theme theme{.canvas = 0xffffff,
                           .chrome = 0xf2f4f7,
                           .line = 0xd5dae1,
                           .grid = 0xedf0f4,
                           .text = 0x1c2330,
                           .faint_text = 0x616c7c,
                           .accent = 0x1f6fd0,
                           .saving = 0x2f7ed8,
                           .loss = 0xe07b1b,
                           .paints = paints_with({0x6c84a3, 0x3b4657, 0xa98467, 0xc3cad4, 0xb4a7c9,
                                                  0xc9dcf2, 0xcfe6df, 0xdcd7ef, 0xeadfcb})};
  return theme;
}

const Theme& dark_theme() {
  static const Theme theme{.canvas = 0x15181e,
                           .chrome = 0x1f242c,
                           .line = 0x333b47,
                           .grid = 0x20252d,
                           .text = 0xe3e8ef,
                           .faint_text = 0x97a2b2,
                           .accent = 0x5aa2f5,
                           .saving = 0x4b96ec,
                           .loss = 0xf0953a,
                           .paints = paints_with({0x8fa6c4, 0x5f6d92, 0xa98467, 0x3b434f, 0x77699a,
                                                  0x2f4a6b, 0x2c5350, 0x474169, 0x594c38})};
  return theme;
}

QPalette palette_of(const Theme& theme) {
  QPalette palette(theme.chrome, theme.chrome);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                          QPalette::ToolTipText, QPalette::HighlightedText}) {
    palette.setColor(role, theme.text);
    palette.setColor(QPalette::Disabled, role, mix(theme.chrome.rgb(), theme.text.rgb(), 100));
  }
  palette.setColor(QPalette::Base, theme.canvas);
  palette.setColor(QPalette::AlternateBase, mix(theme.canvas.rgb(), theme.chrome.rgb(), 128));
  palette.setColor(QPalette::ToolTipBase, theme.chrome);
  palette.setColor(QPalette::PlaceholderText, theme.faint_text);
  palette.setColor(QPalette::Highlight, mix(theme.canvas.rgb(), theme.accent.rgb(), 80));
  palette.setColor(QPalette::Link, theme.accent);
  return palette;
}

bool is_dark_palette(const QPalette& palette) {
  return is_dark(palette.color(QPalette::Window).rgb());
}

}  // namespace

void apply_theme(ThemeChoice choice) {
  // Once we have set a palette, the desktop's own can no longer be read.
  static const bool desktop_is_dark = [] {
    const bool dark = is_dark_palette(QApplication::palette());
    QApplication::setStyle(new FlatStyle);
    return dark;
  }();
  const bool dark = choice == ThemeChoice::kSystem ? desktop_is_dark : choice == ThemeChoice::kDark;
  const QPalette palette = palette_of(dark ? dark_theme() : light_theme());
  QApplication::setPalette(palette);
  QToolTip::setPalette(palette);
}

const Theme& theme_of(const QPalette& palette) {
  return is_dark_palette(palette) ? dark_theme() : light_theme();
}

QColor with_alpha(QColor colour, double alpha) {
  colour.setAlphaF(static_cast<float>(alpha));
  return colour;
}

}  // namespace stepscope::gui
