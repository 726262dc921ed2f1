#pragma once

#include <QLabel>
#include <QVBoxLayout>
#include <functional>

namespace stepscope::gui {

// What the window shows while no run is open.
class WelcomePage : public QWidget {
 public:
  // `open` gets a recent file, or nothing if the user wants to choose one.
  explicit WelcomePage(std::function<void(const QString& file)> open);

  void set_recent_files(const QStringList& files);
  void set_loading(bool loading);

 private:
  std::function<void(const QString&)> open_;
  QLabel* heading_;
  QWidget* advice_ = new QWidget;
  QVBoxLayout* recent_ = new QVBoxLayout;
};

// For buttons and menus, which take & for a mnemonic.
QString without_mnemonics(QString text);

}  // namespace stepscope::gui
