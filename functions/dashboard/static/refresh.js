// Keeps the parts of a page that are marked `data-refresh` up to date, without moving the reader.

const SECONDS = 10;
const state = document.getElementById("refresh-state");

function replace(part, fresh) {
  if (!fresh) return;
  // The part's links are made anew, so the focus goes to the one with the same address.
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceWith(fresh);
  const links = [...fresh.querySelectorAll("a")];
  links.find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

function isBeingRead(part) {
  const selection = getSelection();
  const hasSelection = !selection.isCollapsed && part.contains(selection.anchorNode);
  return hasSelection || part.querySelector("pre:focus");
}

async function refresh() {
  const response = await fetch(location.href, { redirect: "manual" });
  // The session has ended. Loading the page signs the reader in again.
  if (response.type === "opaqueredirect") return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-refresh]")) {
    if (!isBeingRead(part)) replace(part, page.getElementById(part.id));
  }
}

async function refreshIfSeen() {
  if (document.hidden || !document.querySelector("[data-refresh]")) return;
  try {
    await refresh();
    state.textContent = "";
  } catch {
    state.textContent = "This page could not be refreshed, and may be out of date.";
  }
}

setInterval(refreshIfSeen, SECONDS * 1000);
document.addEventListener("visibilitychange", refreshIfSeen);
