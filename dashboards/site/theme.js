"use strict";
/* exported setUpTheme, themeColor, seriesColor */

function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// The name of a theme colour.
function seriesColor(index) {
  return `series-${index % 7}`;
}

// Browsers may refuse storage to a page opened from a file; the choice then lasts for one visit.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch (refusal) {
    return null;
  }
}

// Follows the system until the button is pressed. `redraw` is called after each change.
function setUpTheme(toggle, redraw) {
  const key = "stepscope-theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = withStorage((storage) => storage.getItem(key));
  const isDark = () => (chosen ? chosen === "dark" : system.matches);
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    toggle.textContent = isDark() ? "Light theme" : "Dark theme";
    redraw();
  };
  toggle.addEventListener("click", () => {
    chosen = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(key, chosen));
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
