#include "base/escape.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/utf8.h"

namespace stepscope {
namespace {

bool is_one_of(char character, std::string_view set) {
  return set.find(character) != std::string_view::npos;
}

bool is_alphanumeric(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0;
}

// C0 and C1 controls, and the marks that reorder a line.
bool is_control_character(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return lead < 0x20 || lead == 0x7F;
  if (character.size() == 2) return lead == 0xC2 && static_cast<unsigned char>(character[1]) < 0xA0;
  return (character >= "\xE2\x80\xA8" && character <= "\xE2\x80\xAE") ||
         (character >= "\xE2\x81\xA6" && character <= "\xE2\x81\xA9");
}

}  // namespace

std::string terminal_text(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t bytes = utf8_character_bytes(text);
    const std::string_view character = text.substr(0, std::max<size_t>(bytes, 1));
    if (bytes == 0 || is_control_character(character)) {
      for (const char byte : character) {
        safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    } else {
      safe += character;
    }
    text.remove_prefix(character.size());
  }
  return safe;
}

std::string markdown_text(std::string_view text) {
  const std::string line = terminal_text(text);
  std::string literal;
  for (size_t at = 0; at < line.size(); ++at) {
    const char character = line[at];
    const std::string_view rest = std::string_view(line).substr(at + 1);
    if (is_one_of(character, "<>&")) {
      literal += markup_text({&character, 1});
      continue;
    }
    if (is_one_of(character, "\\`*_[]|~!#$")) literal += '\\';
    literal += character;
    // Mentions, references and bare links are found after unescaping; a word joiner hides them.
    const bool starts_link = (character == ':' && rest.starts_with("//")) ||
                             (character == 'w' && rest.starts_with("ww."));
    const bool starts_reference =
        is_one_of(character, "@#") && !rest.empty() && is_alphanumeric(rest[0]);
    if (starts_link || starts_reference) literal += "&#8288;";
  }
  return literal;
}

std::string markup_text(std::string_view text) {
  std::string escaped;
  for (const char character : to_valid_utf8(text)) {
    if (character == '<') {
      escaped += "&lt;";
    } else if (character == '>') {
      escaped += "&gt;";
    } else if (character == '&') {
      escaped += "&amp;";
    } else if (character == '"') {
      escaped += "&quot;";
    } else if (character == '\'') {
      escaped += "&#39;";
    } else if (static_cast<unsigned char>(character) < 0x20 && !is_one_of(character, "\t\n")) {
      escaped += terminal_text({&character, 1});  // XML has no way to write these.
    } else {
      escaped += character;
    }
  }
  return escaped;
}

std::string csv_text(std::string_view text) {
  std::string field(text);
  const size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && is_one_of(field[first], "=+-@\t\r")) field.insert(0, "'");
  if (field.find_first_of(",;\"\t\r\n") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char character : field) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char character) {
    return is_alphanumeric(character) || is_one_of(character, "_-+=./:,%@");
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted = "'";
  for (const char character : text) {
    quoted += character == '\'' ? std::string_view("'\\''") : std::string_view(&character, 1);
  }
  return quoted + '\'';
}

}  // namespace stepscope
