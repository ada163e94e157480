// One answer's unsent changes. They stay in this browser until the server has said that it stored them.

const meta = (name) => document.querySelector(`meta[name=${name}]`).content;
const PREFIX = `draft ${meta("marker")} `;
const RETRY_MS = 1500;

export const me = meta("marker");
export const request = (url, options = {}) => fetch(url, { signal: AbortSignal.timeout(15000), ...options });

async function post(url, body) {
  const headers = { "Content-Type": "application/json", "X-Form-Token": meta("form-token") };
  try {
    const reply = await request(url, { method: "POST", headers, body: JSON.stringify(body) });
    if (reply.status === 401) return { kind: "signed out" };
    if (reply.status >= 500) return { kind: "unreachable" };
    return { kind: reply.ok ? "saved" : reply.status === 409 ? "clash" : "refused", ...(await reply.json()) };
  } catch {
    return { kind: "unreachable" };
  }
}

export class Draft {
  // `report` is told the outcome of each attempt to save.
  constructor(url, status, report) {
    Object.assign(this, { url, report, sending: null, state: null, number: 0, retry: 0 });
    this.sender = crypto.getRandomValues(new Uint32Array(3)).join("_");
    this.base(status);
    const kept = JSON.parse(localStorage.getItem(PREFIX + url));
    if (kept) {
      const { version, seen, out_of, sender, number, ...state } = kept;
      Object.assign(this, { saw: { version, seen, out_of }, sender, number, state });
    }
  }

  // Notes which answer and which mark the marker has seen.
  base({ version, seen, out_of }) {
    this.saw = { version, seen, out_of };
  }

  keep(state) {
    this.state = state;
    this.number += 1;
    localStorage.setItem(PREFIX + this.url, JSON.stringify(this.body()));
  }

  drop() {
    this.state = null;
    clearTimeout(this.retry);
    localStorage.removeItem(PREFIX + this.url);
  }

  body() {
    return { ...this.state, ...this.saw, sender: this.sender, number: this.number };
  }

  // Resolves to whether everything is stored. One request is under way at a time.
  send() {
    this.sending ??= this.sendAll().finally(() => (this.sending = null));
    return this.sending;
  }

  async sendAll() {
    clearTimeout(this.retry);
    while (this.state) {
      const number = this.number;
      const outcome = await post(this.url, this.body());
      if (outcome.kind === "saved") this.saw.seen = outcome.status.seen;
      if (number !== this.number && outcome.kind !== "unreachable") continue;
      if (outcome.kind === "saved") this.drop();
      if (["unreachable", "signed out"].includes(outcome.kind)) this.retry = setTimeout(() => this.send(), RETRY_MS);
      this.report(outcome);
      if (outcome.kind !== "saved") return false;
    }
    return true;
  }
}

// Sends what closed pages left behind. Resolves to the addresses of the answers that need another look.
export async function sendLeftovers(except) {
  const stuck = [];
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && key !== PREFIX + except)) {
    const url = key.slice(PREFIX.length);
    const kept = localStorage.getItem(key);
    const outcome = await post(url, JSON.parse(kept));
    if (outcome.kind !== "saved") stuck.push(url);
    else if (localStorage.getItem(key) === kept) localStorage.removeItem(key);
  }
  return stuck;
}
