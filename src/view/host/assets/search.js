"use strict";

// A test of names for what was typed, or null for nothing. Names are full of brackets and stars, so
// it is plain text unless it is /between slashes/. Letter case never matters.
function nameMatcher(typed) {
  const text = typed.trim();
  if (!text) return null;
  if (/^\/.+\/$/.test(text)) {
    try {
      const pattern = new RegExp(text.slice(1, -1), "i");
      return (name) => pattern.test(name);
    } catch {
      return () => false;
    }
  }
  const wanted = text.toLowerCase();
  return (name) => name.toLowerCase().includes(wanted);
}

function fitName(name, columns) {
  if (name.length <= columns) return name;
  return columns < 3 ? "" : [...name.slice(0, 2 * columns)].slice(0, columns - 1).join("") + "…";
}
