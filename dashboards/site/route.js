"use strict";
/* exported currentRoute, linkTo, linkWith, go, loadData, receiveData */

// All that a view shows is in the address after "#", so any view can be shared or bookmarked.
function currentRoute() {
  return new URLSearchParams(location.hash.slice(1));
}

function withFields(route, fields) {
  for (const [name, value] of Object.entries(fields)) {
    route.delete(name);
    if (value !== null) [].concat(value).forEach((item) => route.append(name, item));
  }
  return `#${route}`;
}

function linkTo(fields) {
  return withFields(new URLSearchParams(), fields);
}

// The current view with some fields changed. A null removes one.
function linkWith(fields) {
  return withFields(currentRoute(), fields);
}

// `replace` keeps small steps, such as zooming, out of the browser's history.
function go(fields, replace = false) {
  if (replace) location.replace(linkWith(fields));
  else location.hash = linkWith(fields);
}

const dataFiles = new Map();

// Data comes as scripts that call this, because a page opened from a file may not fetch.
function receiveData(data) {
  document.currentScript.received = data;
}

function loadData(file) {
  if (!dataFiles.has(file)) {
    dataFiles.set(file, new Promise((resolve, reject) => {
      const script = document.createElement("script");
      script.src = `stepscope-data/${file}`;
      script.onload = script.onerror = () => {
        if (script.received) return resolve(script.received);
        dataFiles.delete(file);
        reject(new Error("Some data is missing. If the site was just rebuilt, reload the page."));
      };
      document.head.append(script);
    }));
  }
  return dataFiles.get(file);
}
