#include "widgets/preferences.h"

#include <QStandardPaths>
#include <algorithm>

namespace stepscope::gui {
namespace {

constexpr int kLayoutVersion = 1;
constexpr qsizetype kMostRecentFiles = 10;

}  // namespace

Preferences::Preferences(const QString& file) {
  if (!file.isEmpty()) settings_.emplace(file, QSettings::IniFormat);
}

QString Preferences::usual_file() {
  return QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) +
         "/stepscope/viewer.ini";
}

void Preferences::set(const QString& key, const QVariant& value) {
  if (settings_) settings_->setValue(key, value);
}

void Preferences::add_recent_file(const QString& file) {
  QStringList files = recent_files();
  files.removeAll(file);
  files.prepend(file);
  set("recent_files", files.mid(0, kMostRecentFiles));
}

ThemeChoice Preferences::theme() const {
  return static_cast<ThemeChoice>(
      std::clamp(value("theme").toInt(), 0, static_cast<int>(ThemeChoice::kDark)));
}

void Preferences::restore_geometry(QMainWindow& window) const {
  window.restoreGeometry(value("geometry").toByteArray());
}

void Preferences::restore_panels(QMainWindow& window) const {
  window.restoreState(value("panels").toByteArray(), kLayoutVersion);
}

void Preferences::save_panels(const QMainWindow& window) {
  set("panels", window.saveState(kLayoutVersion));
}

}  // namespace stepscope::gui
