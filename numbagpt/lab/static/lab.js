// The URL's query holds the settings that the user changed. The server resolves the others, trains,
// and returns HTML fragments. No input is ever replaced, so none loses the focus.

const TYPING_DELAY_MILLISECONDS = 400;
const form = document.querySelector("form");
const pasteBox = document.getElementById("paste");
const fileInput = document.getElementById("upload");
const query = new URLSearchParams(location.search);
const numberFormat = new Intl.NumberFormat(document.documentElement.lang);

const pendingActions = [];
const pendingInputs = new Map(); // "paste" or "upload" -> [file name, content]
const renderedHtml = new Map(); // by element id
let sessionId = "";
let pastedFirstLine = "";
let explainKey = "";
let typingTimer;
let isSynchronizing = false;
let hasChanges = false;

async function post(path, body) {
  const headers = { Authorization: `Bearer ${localStorage.token}`, Session: sessionId };
  const response = await fetch(path, { method: "POST", headers, body }).catch(() => null);
  if (response?.ok) return response.json().catch(() => showBanner("disconnected"));
  return showBanner({ 403: "unauthorized", 404: "expired", 500: "expired" }[response?.status] ?? "disconnected");
}

/** Show a connection error. The promise never settles, which ends the caller. */
function showBanner(id) {
  for (const banner of document.querySelectorAll(".banner")) banner.hidden = banner.id !== id;
  document.body.classList.add("offline");
  form.inert = false;
  for (const control of form.querySelectorAll("input, select, button:not([data-copy])")) {
    control.disabled = true;
  }
  return new Promise(() => {});
}

function postSettings(path, actions = []) {
  return post(path, JSON.stringify({ query: Object.fromEntries(query), actions }));
}

/** Send all changes in order, one request at a time, and poll for as long as the server trains. */
async function synchronize() {
  hasChanges = true;
  if (isSynchronizing) return;
  isSynchronizing = true;
  let state;
  while (hasChanges || state.is_training) {
    hasChanges = false;
    for (const [inputName, [name, content]] of pendingInputs) {
      pendingInputs.delete(inputName);
      await post(`input?${new URLSearchParams({ name })}`, content);
    }
    state = await postSettings("update", pendingActions.splice(0));
    renderState(state);
  }
  isSynchronizing = false;
}

function renderState(state) {
  if (!hasChanges && !typingTimer) {
    for (const [name, value] of Object.entries(state.values)) setControl(name, String(value));
  }
  for (const [id, html] of Object.entries(state.fragments)) renderFragment(id, html);
  document.querySelector("main").hidden = !state.has_dataset;
  form.querySelector("[data-action=stop]").disabled = !state.is_training;
  form.querySelector("[data-action=unpin]").disabled = !state.has_pin;
  if (!typingTimer) updateExplainPage(state.finished_job_id);
}

function renderFragment(id, html) {
  if (renderedHtml.get(id) !== html) document.getElementById(id).innerHTML = html;
  renderedHtml.set(id, html);
}

async function updateExplainPage(jobId) {
  const key = jobId && query.get("trace") ? `${jobId} ${query.get("trace")}` : "";
  if (key === explainKey) return;
  explainKey = key;
  const html = key && (await postSettings("explain"));
  if (key === explainKey) renderFragment("explain", html);
}

function getControlValue(control) {
  if (control.type === "range") return control.dataset.values.split(" ")[control.value];
  return control.type === "checkbox" ? String(Number(control.checked)) : control.value;
}

function setControl(name, value) {
  const control = form.elements.namedItem(name);
  if (control?.type === "range") {
    // The slider's own value is an index, so a screen reader is given the formatted value.
    control.value = control.dataset.values.split(" ").indexOf(value);
    control.ariaValueText = numberFormat.format(getControlValue(control));
    control.parentElement.querySelector("b").textContent = control.ariaValueText;
  } else if (control?.type === "checkbox") {
    control.checked = value !== "0";
  } else if (control && control.value !== value) {
    control.value = value;
  }
  if (name === "source") {
    for (const element of form.querySelectorAll("[data-sources]")) {
      element.hidden = !element.dataset.sources.split(" ").includes(value);
    }
  }
}

function changeSetting(name, value) {
  setControl(name, value);
  // An empty prompt differs from the default one.
  value || name === "prompt" ? query.set(name, value) : query.delete(name);
}

function commitChanges() {
  clearTimeout(typingTimer);
  typingTimer = undefined;
  history.replaceState(null, "", `?${query}`);
  synchronize();
}

function commitAfterTyping() {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(commitChanges, TYPING_DELAY_MILLISECONDS);
}

/** Forget the column, header and other options of an input, which described its previous content. */
function resetReadOptions(inputName) {
  for (const name of [...query.keys()]) {
    if (name.startsWith(`${inputName}_`)) changeSetting(name, "");
  }
}

function getFirstLine(text) {
  return text.match(/\S.*/)?.[0] ?? "";
}

function handlePaste() {
  if (pastedFirstLine && pastedFirstLine !== getFirstLine(pasteBox.value)) resetReadOptions("paste");
  pastedFirstLine = getFirstLine(pasteBox.value);
  pendingInputs.set("paste", ["", pasteBox.value]);
  commitAfterTyping();
}

function handleUpload() {
  const [file] = fileInput.files;
  if (!file) return;
  const label = document.getElementById("file-name");
  if (label.textContent) resetReadOptions("upload");
  label.textContent = file.name;
  pendingInputs.set("upload", [file.name, file]);
  fileInput.value = ""; // or choosing the same file again, after an edit, would be no change
  commitChanges();
}

async function copyToClipboard(button) {
  const snippet = document.getElementById("snippet").textContent;
  await navigator.clipboard.writeText(button.dataset.copy === "link" ? location.href : snippet);
  button.dataset.label ??= button.textContent;
  button.textContent = button.dataset.confirmation;
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

function handleButton(button) {
  const { action, settings, language, copy } = button.dataset;
  if (copy) return copyToClipboard(button);
  if (button.id === "choose-file") return fileInput.click();
  if (language) {
    query.set("language", language);
    location.search = query;
    return;
  }
  if (action) pendingActions.push(action);
  for (const [name, value] of Object.entries(JSON.parse(settings ?? "{}"))) changeSetting(name, value);
  if (button.id === "reset") {
    for (const control of form.querySelectorAll("#hyperparameters [name]")) query.delete(control.name);
  }
  commitChanges();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("click", ({ target }) => target.type === "button" && handleButton(target));
form.addEventListener("input", ({ target }) => {
  if (target === pasteBox) return handlePaste();
  if (target === fileInput) return handleUpload();
  if (!target.name) return;
  changeSetting(target.name, getControlValue(target));
  target.type === "text" ? commitAfterTyping() : commitChanges();
});

// The session id is stored only between two loads, so that a duplicated tab gets its own session.
addEventListener("pagehide", () => (sessionStorage.sessionId = sessionId));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("hashchange", () => location.reload());

// The token leaves the address bar, whose URL can then be handed out.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) localStorage.token = token;
history.replaceState(null, "", `?${query}`);
document.getElementById("show-help").checked = matchMedia("(width >= 760px)").matches;
for (const [name, value] of query) setControl(name, value);

sessionId = sessionStorage.sessionId ?? "";
delete sessionStorage.sessionId;
const session = await post("open");
sessionId = session.id;
pasteBox.value = session.paste;
pastedFirstLine = getFirstLine(session.paste);
document.getElementById("file-name").textContent = session.upload;
form.inert = false;
synchronize();
