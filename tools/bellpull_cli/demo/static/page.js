// Keeps the page in step with the server, which renders every fragment.

const composer = document.querySelector("#composer");
const text = composer.elements.body;
const problem = document.querySelector("#problem");
const shown = new Map();

// Only what changed is replaced, so a section that the visitor opened stays open.
function show(id, html) {
  if (shown.get(id) === html) return;
  shown.set(id, html);
  let element = document.getElementById(id);
  if (!element) {
    element = Object.assign(document.createElement("div"), { id });
    document.querySelector("#timeline").append(element);
  }
  element.innerHTML = html;
}

function complain(message) {
  problem.textContent = message;
  problem.hidden = !message;
}

const GONE = "The demo has stopped. Start it again with: bellpull demo --web";

async function follow() {
  try {
    const fragments = await (await fetch("/fragments")).json();
    const page = document.documentElement;
    const atEnd = shown.size > 0 && page.scrollHeight - page.scrollTop - page.clientHeight < 80;
    const height = page.scrollHeight;
    for (const [id, html] of fragments) show(id, html);
    if (atEnd) window.scrollBy(0, page.scrollHeight - height);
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
document.querySelector("#endings").addEventListener("change", (event) => {
  post("/ending", { ending: event.target.value });
});
for (const button of document.querySelectorAll(".suggestion")) {
  button.addEventListener("click", () => {
    text.value = button.textContent;
    text.focus();
  });
}

follow();
