#include "models/text.h"

#include "base/units.h"

namespace stepscope::gui {
namespace {

// A mangled name has no spaces to break at, and may be thousands of characters long.
QString wrapped_html(std::string_view text) {
  constexpr qsizetype kLineLength = 100;
  constexpr qsizetype kMostLines = 8;
  const QString whole = qt_text(text);
  QString html;
  for (qsizetype start = 0; start < whole.size(); start += kLineLength) {
    if (start == kLineLength * kMostLines) return html + "…";
    html += (start == 0 ? "" : "<br>") + whole.mid(start, kLineLength).toHtmlEscaped();
  }
  return html;
}

}  // namespace

QString duration_text(int64_t ns) {
  return qt_text(format_duration(static_cast<double>(ns)));
}

QString tooltip_html(std::string_view title, const std::vector<Fact>& facts) {
  const QString heading =
      facts.empty() ? wrapped_html(title) : "<b>" + wrapped_html(title) + "</b>";
  QString html = "<html><p style='white-space:pre'>" + heading;
  for (const Fact& fact : facts) {
    html += "<br>" + wrapped_html(fact.name) + ": " + wrapped_html(fact.value);
  }
  return html + "</p></html>";
}

}  // namespace stepscope::gui
