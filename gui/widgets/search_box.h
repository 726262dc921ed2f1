#pragma once

#include <QLabel>
#include <QLineEdit>

#include "models/workspace.h"

namespace stepscope::gui {

// Searches as the user types, and says which of the matches is selected.
class SearchBox : public QWidget {
 public:
  explicit SearchBox(Workspace& workspace);

  void set_words(const QString& words) { words_->setText(words); }
  // For when something else takes over the matches.
  void forget_words();
  void take_focus();

 private:
  void show_count();

  Workspace& workspace_;
  QLineEdit* words_ = new QLineEdit;
  QLabel* count_;
  bool wants_first_ = false;  // Enter came before the matches did.
};

}  // namespace stepscope::gui
