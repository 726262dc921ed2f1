#pragma once

#include <QMainWindow>
#include <QSettings>
#include <QStringList>
#include <optional>

#include "widgets/theme.h"

namespace stepscope::gui {

// What the viewer remembers from one start to the next.
class Preferences {
 public:
  // With no file, it remembers nothing.
  explicit Preferences(const QString& file = {});
  static QString usual_file();

  QStringList recent_files() const { return value("recent_files").toStringList(); }
  void add_recent_file(const QString& file);
  void clear_recent_files() { set("recent_files", QStringList()); }

  ThemeChoice theme() const;
  void set_theme(ThemeChoice choice) { set("theme", static_cast<int>(choice)); }

  void restore_geometry(QMainWindow& window) const;
  void save_geometry(const QMainWindow& window) { set("geometry", window.saveGeometry()); }
  void restore_panels(QMainWindow& window) const;
  void save_panels(const QMainWindow& window);

 private:
  QVariant value(const QString& key) const {
    return settings_ ? settings_->value(key) : QVariant();
  }
  void set(const QString& key, const QVariant& value);

  std::optional<QSettings> settings_;
};

}  // namespace stepscope::gui
