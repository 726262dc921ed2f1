#pragma once

#include <string>
#include <string_view>

// Names come from other people's programs. These keep them mere text wherever they are written.
namespace stepscope {

// One line of valid UTF-8 in which control characters are spelled out, as in \x1b.
std::string terminal_text(std::string_view text);

// Literal in a GitHub or GitLab paragraph or table cell: no markup, links or mentions.
std::string markdown_text(std::string_view text);

// For HTML and XML, in content or in a quoted attribute.
std::string markup_text(std::string_view text);

// One CSV field. Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csv_text(std::string_view text);

// One word of a POSIX shell command.
std::string shell_word(std::string_view text);

}  // namespace stepscope
