// Keeps the page in step with the server, which renders every fragment.

const composer = document.querySelector("#composer");
const text = composer.elements.body;
const problem = document.querySelector("#problem");
const endings = document.querySelector("#endings");
const shown = new Map(Object.entries(JSON.parse(document.querySelector("#fragments").textContent)));
// This settles once the server has every ending that was picked in this tab.
let choosing = Promise.resolve();

// Only what changed is replaced, so a section that the visitor opened stays open.
function show(id, html) {
  if (shown.get(id) === html) return;
  shown.set(id, html);
  let element = document.getElementById(id);
  if (!element) {
    element = Object.assign(document.createElement("div"), { id });
    document.querySelector("#timeline").append(element);
  }
  const hadFocus = element.contains(document.activeElement);
  element.innerHTML = html;
  if (hadFocus) element.querySelector("summary, a")?.focus({ preventScroll: true });
}

// A visitor who has reached the comment box stays with it, whether replies arrive or fold away above it.
// One who is reading further up is left alone.
function keepingPlace(change) {
  const before = composer.getBoundingClientRect();
  change();
  if (before.top >= innerHeight) return;
  const { bottom } = composer.getBoundingClientRect();
  // While there is room below, the box moves down and the page stays still.
  const lowest = before.top < 0 ? before.bottom : Math.max(before.bottom, innerHeight - 16);
  const wanted = Math.min(Math.max(bottom, before.bottom), lowest);
  if (Math.abs(bottom - wanted) >= 1) scrollBy(0, bottom - wanted);
}

function complain(message) {
  problem.textContent = message;
  problem.hidden = !message;
}

const GONE = "The demo has stopped. Start it again with: bellpull demo --web";

async function follow() {
  try {
    const lastChoice = choosing;
    await lastChoice;
    const response = await fetch("/fragments");
    const fragments = await response.json();
    if (response.headers.get("Demo-Conversation") !== document.body.dataset.conversation) {
      // The demo was restarted, so what this tab shows is gone.
      location.replace("/");
      return;
    }
    keepingPlace(() => {
      for (const [id, html] of fragments) show(id, html);
    });
    if (choosing === lastChoice) {
      for (const radio of endings.elements) radio.checked = radio.value === response.headers.get("Demo-Ending");
    }
    if (problem.textContent === GONE) complain("");
  } catch {
    complain(GONE);
  }
  setTimeout(follow, 400);
}

async function post(path, value) {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(value) });
    complain(response.ok ? "" : await response.text());
    return response.ok;
  } catch {
    complain(GONE);
    return false;
  }
}

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = text.value;
  text.value = "";
  if (!(await post("/comments", { body, author: composer.elements.author.value }))) text.value = body;
});
text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) composer.requestSubmit();
});
document.querySelector("#push").addEventListener("click", () => post("/pushes", {}));
endings.addEventListener("change", (event) => {
  const ending = event.target.value;
  choosing = choosing.then(() => post("/ending", { ending }));
});
for (const button of document.querySelectorAll(".suggestion")) {
  button.addEventListener("click", () => {
    text.value = button.textContent;
    text.focus();
  });
}

follow();
