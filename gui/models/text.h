#pragma once

#include <QString>
#include <string_view>
#include <vector>

#include "index/event_facts.h"

namespace stepscope::gui {

inline QString qt_text(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

QString duration_text(int64_t ns);

// Qt takes a tooltip for HTML if it looks like it, so this makes HTML that shows the text as it is.
QString tooltip_html(std::string_view title, const std::vector<Fact>& facts = {});

}  // namespace stepscope::gui
