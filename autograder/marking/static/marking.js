// The keys and the saving of an answer's page. The server draws every page; this script only swaps them in.

import { Draft, me, request, sendLeftovers } from "./draft.js";

const WATCH_MS = 3000;
const TYPING_MS = 700;
const KEYS = {
  f: "full", x: "zero", l: "like", s: "score", c: "comment", r: "reuse", g: "flag", k: "confirm", n: "next", Enter: "next",
  b: "back", ArrowLeft: "previous", ArrowRight: "following", u: "undo", a: "add", e: "rubric", w: "notebook",
  i: "names", "?": "help",
};
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const stack = (name) => JSON.parse(sessionStorage.getItem(name)) ?? [];
const store = (name, items) => sessionStorage.setItem(name, JSON.stringify(items.slice(-200)));

// `state` is the mark as the form shows it, and `status` is what the server last said of the answer.
let form, draft, state, status, typing, lastField;
let isLoading = false;

function start() {
  form = $("#mark");
  if (form) {
    status = JSON.parse(form.dataset.status);
    draft = new Draft(form.dataset.url, status, report);
    lastField = null;
    show(draft.state ?? JSON.parse(form.dataset.state));
    showOthers();
    for (const details of all("[data-remember]")) details.open = !localStorage.getItem(`closed ${details.dataset.remember}`);
    $("#keys-off").checked = Boolean(localStorage.getItem("keys off"));
    $("#answer").focus();
    draft.send();
  }
}

function show(next) {
  state = { ...next, confirm: false };
  for (const box of all("[name=item]")) box.checked = state.items?.includes(box.value) ?? false;
  for (const field of all("#mark :is(input[maxlength], textarea)")) {
    if (field.value !== state[field.name]) field.value = state[field.name];
  }
  form.elements.flagged.checked = state.flagged;
  // A long rubric pushes these out of sight.
  const extras = [state.flagged && "flagged", state.comment && "comment", state.score && "typed score", state.extra_credit && "extra credit"];
  Object.assign($("#extras"), { textContent: extras.filter(Boolean).join(", "), hidden: !extras.some(Boolean) });
}

// Changes the mark. Typing in one box is one step to undo, and is sent when the marker pauses or leaves the box.
function change(changes, field = null) {
  if (!field || field !== lastField) store("undo", [...stack("undo"), { url: draft.url, version: draft.saw.version, state }]);
  lastField = field;
  apply({ ...state, ...changes }, !field);
  if (field === "comment") typing = setTimeout(() => draft.send(), TYPING_MS);
}

function apply(next, send = true) {
  clearTimeout(typing);
  show(next);
  draft.keep(next);
  if (!$("#saved.unsaved")) say(send ? "Saving…" : "Typing…");
  if (send) draft.send();
}

function say(text, kind = "") {
  Object.assign($("#saved"), { textContent: text, className: kind });
}

function warn(text, choices = {}) {
  const box = $("#alert");
  if (box.dataset.text === text) return;
  Object.assign(box, { hidden: !text }).dataset.text = text;
  const [words, buttons] = [document.createElement("p"), document.createElement("p")];
  words.textContent = text;
  for (const [label, onclick] of Object.entries(choices)) {
    buttons.append(Object.assign(document.createElement("button"), { type: "button", textContent: label, onclick }));
  }
  box.replaceChildren(words, ...(buttons.firstChild ? [buttons] : []));
  // The box takes the focus, and not a button: the Enter that was meant for "next" must decide nothing.
  if (buttons.firstChild) Object.assign(box, { tabIndex: -1 }).focus();
}

function showOthers() {
  const text = status.also_open ? `${status.also_open} has this answer open too.` : "";
  Object.assign($("#also-open"), { textContent: text, hidden: !text });
}

function report(outcome) {
  if (outcome.kind === "saved") {
    status = outcome.status;
    $("#total").textContent = status.total;
    if (!status.hold) $("#held")?.remove();
    warn("");
    return say("Saved", "saved");
  }
  say("Not saved", "unsaved");
  if (outcome.kind === "unreachable") warn("The server can't be reached. Your changes are kept here, and are sent when it is back.");
  if (outcome.kind === "signed out") warn("Your sign-in has ended. Your changes are kept here: open a new link.");
  if (outcome.kind === "refused") warn(outcome.problem);
  if (outcome.kind === "clash") offerChoice(outcome.problem, outcome.status);
}

function offerChoice(problem, theirs) {
  const look = () => (draft.drop(), load(draft.url));
  const isOnlyAMark = theirs?.version === draft.saw.version && theirs.out_of === draft.saw.out_of && theirs.seen !== draft.saw.seen;
  if (!isOnlyAMark) return warn(problem, { "Show it as it is now": look });
  const text = `${problem} Their score is ${theirs.total}.${theirs.comment ? ` Their comment: ${theirs.comment}` : ""}`;
  const replace = () => (draft.base(theirs), apply(draft.state), $("#answer").focus());
  warn(text, draft.state ? { "Keep their mark": look, "Replace it with mine": replace } : { "Show their mark": look });
}

// Asks whether a regrade, another marker or the rubric has changed what this page shows.
async function watch() {
  if (!form || draft.state || isLoading) return;
  const [asked, number] = [draft, draft.number];
  const reply = await request(`${draft.url}/status`).catch(() => null);
  const now = reply?.ok ? (await reply.json()).status : null;
  if (asked !== draft || number !== draft.number || isLoading) return;
  if (!now) {
    const gone = reply && reply.status < 500;
    return warn(gone ? "This answer can't be marked any more. Reload the page to see why." : "The server can't be reached. What you enter is kept here, and is sent when it is back.");
  }
  if (now.version !== draft.saw.version) return offerChoice("The student has handed in another answer.", now);
  if (now.seen !== draft.saw.seen) return offerChoice(`${now.author} has just marked this answer.`, now);
  const isBusy = $("dialog[open]") || document.activeElement.matches("input, textarea");
  if ((now.frame !== status.frame || now.out_of !== status.out_of) && !isBusy) return load(draft.url);
  status.also_open = now.also_open;
  showOthers();
  warn("");
}

// Shows another page, once all on this one is saved. If that page can't be had, this one stays.
async function load(url, options = {}) {
  if (isLoading) return false;
  isLoading = true;
  try {
    if (!(await draft.send())) return false;
    const reply = await request(url, options);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page.querySelector("#screen")) throw new Error(`HTTP ${reply.status}`);
    if (state.items || state.score) sessionStorage.setItem(lastKey(), JSON.stringify(state));
    const [from, scroll] = [draft.url, $(".reference").scrollTop];
    $("#screen").replaceWith(page.querySelector("#screen"));
    document.title = $("#announcer").textContent = page.title;
    if (reply.url !== location.href) history.pushState(null, "", reply.url);
    start();
    if (form) $(".reference").scrollTop = scroll;
    else $("[autofocus]")?.focus();
    if (!options.isBack && (!form || draft.url !== from)) store("trail", [...stack("trail"), from]);
    return true;
  } catch {
    warn("The server can't be reached, or your sign-in has ended. This answer's mark is saved.");
    return false;
  } finally {
    isLoading = false;
  }
}

const lastKey = () => `last ${draft.url.replace(/[^/]*$/, "")}`;
const chosenItems = () => all("[name=item]:checked").map((box) => box.value);
const focusOn = (field) => (field.focus(), field.tagName === "INPUT" && field.select());

const ACTIONS = {
  full() {
    if (!form.dataset.rubric) return;
    const expected = all("[name=item][data-expected]");
    const sum = expected.reduce((total, box) => total + Number(box.dataset.points), 0);
    const score = Math.abs(sum - status.out_of) < 0.005 ? "" : String(status.out_of);
    change({ items: expected.length ? expected.map((box) => box.value) : null, score, confirm: true });
  },
  zero: () => form.dataset.rubric && change({ ...($("[name=item]") ? { items: [], score: "" } : { score: "0" }), confirm: true }),
  like() {
    const last = JSON.parse(sessionStorage.getItem(lastKey()));
    if (!form.dataset.rubric || !last) return say("No mark to repeat yet");
    change({ items: last.items, score: last.score, comment: last.comment, confirm: true });
  },
  score: () => focusOn(form.elements.score),
  comment: () => focusOn(form.elements.comment),
  flag: () => change({ flagged: !state.flagged }),
  confirm: () => $("#held") && change({ confirm: true }),
  next: () => load(form.dataset.next),
  previous: () => load(form.dataset.previous),
  following: () => load(form.dataset.following),
  async back() {
    const trail = stack("trail");
    if (trail.length && (await load(trail.pop(), { isBack: true }))) store("trail", trail);
  },
  async undo() {
    const steps = stack("undo");
    const step = steps.pop();
    if (!step) return say("Nothing to undo");
    if (step.url !== draft.url && !((await load(step.url)) && form)) return;
    store("undo", steps);
    lastField = null;
    if (status.seen && status.author !== me) return warn(`${status.author} has marked this answer since, so nothing was undone.`);
    if (step.version !== draft.saw.version) return warn("The answer has changed since, so nothing was undone.");
    apply(step.state);
  },
  reuse: () => $("#reuse").showModal(),
  add: () => $("#add")?.showModal(),
  help: () => $("#help").showModal(),
  rubric: async () => form.dataset.rubric && (await draft.send()) && location.assign(form.dataset.rubric),
  names() {
    const shown = document.cookie.includes("autograder-names=shown");
    document.cookie = `autograder-names=${shown ? "hidden" : "shown"}; path=/; samesite=strict`;
    load(draft.url);
  },
  async notebook() {
    const reply = await request(`${draft.url}/notebook`).catch(() => null);
    if (!reply?.ok) return warn("The notebook can't be fetched.");
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    $("#notebook > div").replaceChildren(page.querySelector("#cells"));
    $("#notebook").showModal();
    $("#notebook > div").focus();
    $("#notebook [data-here]")?.scrollIntoView({ block: "center" });
  },
};

function reuseComment(button) {
  $("#reuse").close();
  change({ comment: [state.comment, button.dataset.comment].filter(Boolean).join("\n") });
  $("#answer").focus();
}

function onKeyInField(event) {
  const field = event.target;
  if (event.key === "Escape") $("#answer").focus();
  if (event.key !== "Enter" || (field.tagName === "TEXTAREA" && !(event.ctrlKey || event.metaKey))) return;
  event.preventDefault();
  const reason = form.elements.reason;
  if (reason && field.name === "score" && field.value && !reason.value) return reason.focus();
  ACTIONS.next();
}

document.addEventListener("keydown", (event) => {
  const target = event.target;
  if (!form) {
    const last = stack("trail").at(-1);
    if (event.key === "b" && last && $("#left") && !localStorage.getItem("keys off")) location.assign(last);
    return;
  }
  if (target.id === "reuse-filter" && event.key === "Enter") {
    event.preventDefault();
    return $("#reuse li:not([hidden]) button")?.click();
  }
  if ($("dialog[open]") || event.isComposing) return;
  if (target.matches("#mark :is(input[maxlength], textarea)")) return onKeyInField(event);
  if (event.ctrlKey || event.metaKey || event.altKey || localStorage.getItem("keys off")) return;
  if (event.key === "Enter" && target.matches("a, button, summary")) return;
  if (event.key.startsWith("Arrow") && target.matches(".code, .output")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const box = all("[name=item]").find((box) => box.dataset.key === key);
  if (!box && !KEYS[key]) return;
  event.preventDefault();
  // A key that is held down, or pressed between two answers, would mark one that nobody has read.
  if (isLoading || event.repeat) return;
  if (box) (box.click(), box.scrollIntoView({ block: "nearest" }));
  else ACTIONS[KEYS[key]]();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action], [data-comment]");
  if (!form || !button || isLoading) return;
  if (button.dataset.comment) reuseComment(button);
  else ACTIONS[button.dataset.action]();
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "reuse-filter") {
    for (const row of all("#reuse li")) row.hidden = !row.textContent.toLowerCase().includes(target.value.toLowerCase());
  } else if (target.id === "keys-off") {
    localStorage.setItem("keys off", target.checked ? "yes" : "");
  } else if (form && target.form === form) {
    if (target.name === "item") change({ items: chosenItems().length ? chosenItems() : null, score: "" });
    else if (target.name === "flagged") change({ flagged: target.checked });
    else change({ [target.name]: target.value }, target.name);
  }
});

document.addEventListener("focusout", ({ target, relatedTarget }) => {
  if (form && target.form === form && relatedTarget?.name !== "reason") draft.send();
});

document.addEventListener("submit", (event) => {
  if (event.target === form) event.preventDefault();
  if (event.target.matches("#add form") && event.submitter?.formMethod !== "dialog") {
    event.preventDefault();
    $("#add").close();
    load(event.target.action, { method: "POST", body: new FormData(event.target) });
  }
});

document.addEventListener("toggle", ({ target }) => {
  if (target.dataset.remember) localStorage.setItem(`closed ${target.dataset.remember}`, target.open ? "" : "yes");
}, true);

addEventListener("popstate", () => location.reload());
addEventListener("beforeunload", (event) => form && draft.state && event.preventDefault());
setInterval(watch, WATCH_MS);
start();

for (const url of await sendLeftovers(form?.dataset.url)) {
  const link = Object.assign(document.createElement("a"), { href: url, className: "tag", textContent: "A mark of yours is not saved" });
  $(".tools").prepend(link);
}
