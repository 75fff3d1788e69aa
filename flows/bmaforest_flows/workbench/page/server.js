// Requests go one at a time, in order. One that finds no server waits for it, also across a reload.

const RETRY_MS = 1000;
const POLL_MS = 1000;
const STORED = "bmaforest-workbench";

export class Server {
  #tab = crypto.randomUUID();
  #queue = [];
  #isSending = false;
  #listener;
  view = null;
  isLost = false;

  // listener: shown() names the input in sight, onView(view, action) draws, onStatus() notes a wait.
  constructor(listener) {
    this.#listener = listener;
    const stored = JSON.parse(sessionStorage.getItem(STORED));
    if (stored?.queue.length) [this.#tab, this.#queue] = [stored.tab, stored.queue];
    setInterval(() => this.#poll(), POLL_MS);
  }

  get waiting() {
    return this.#queue.filter((action) => action.kind !== "look");
  }

  look() {
    if (this.#queue.at(-1)?.kind !== "look" || this.#queue.length === 1) this.send("look");
  }

  send(kind, change) {
    this.#queue.push({ kind, change, revision: this.view?.revision });
    this.#store();
    this.#listener.onStatus();
    this.#drain();
  }

  #store() {
    // An edit can be sent twice without harm, which an undo cannot.
    const queue = this.#queue.filter((action) => action.kind === "change");
    sessionStorage.setItem(STORED, JSON.stringify({ tab: this.#tab, queue }));
  }

  async #drain() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.#queue.length) {
      const action = { ...this.#queue[0], shown: this.#listener.shown() };
      const answer = await this.#ask(action).catch(() => null);
      this.#setLost(answer === null);
      if (answer === null) {
        if (["undo", "redo", "train"].includes(action.kind)) this.#queue.shift();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        continue;
      }
      this.#queue.shift();
      this.#store();
      // What follows a refused edit was meant to include it.
      if (answer.error) this.#queue = this.#queue.filter(({ kind }) => !["save", "train"].includes(kind));
      this.view = answer.candidates ? answer : this.view && { ...this.view, error: answer.error };
      if (this.view) this.#listener.onView(this.view, action);
    }
    this.#isSending = false;
  }

  async #ask(action) {
    const query = action.shown === null ? "" : `?${new URLSearchParams({ input: action.shown })}`;
    const response = await (action.kind === "look"
      ? fetch(`/api/state${query}`)
      : fetch("/api/action", {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify({ ...action, tab: this.#tab }),
        }));
    const fault = { error: "The workbench could not do that. Its terminal says why." };
    return response.status < 500 && response.status !== 403 ? response.json() : fault;
  }

  async #poll() {
    if (this.#isSending || !this.view) return;
    const status = await fetch("/api/status").then((response) => response.json()).catch(() => null);
    const wasLost = this.isLost;
    this.#setLost(status === null);
    if (status === null || this.#isSending) return;
    const differs = ([key, value]) => JSON.stringify(value) !== JSON.stringify(this.view[key]);
    if (wasLost || Object.entries(status).some(differs)) this.look();
  }

  #setLost(isLost) {
    if (isLost === this.isLost) return;
    this.isLost = isLost;
    this.#listener.onStatus();
  }
}
