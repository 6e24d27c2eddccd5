// Calls the JSON API as the present reviewer, and keeps what the browser remembers of them.

const PATIENCE_MS = 30_000;

const stored = (storage) =>
  new Proxy({}, {
    get: (_, key) => storage.getItem(`litsift.${key}`) ?? "",
    set: (_, key, value) => (storage.setItem(`litsift.${key}`, value), true),
  });

export const browser = stored(localStorage);
export const tab = stored(sessionStorage);

// Each tab keeps the name and token that it began with, so a change in another cannot sign its decisions.
if (!tab.begun) Object.assign(tab, { begun: "yes", reviewer: browser.reviewer, token: browser.token });

// A link brings its token after the "#", which no server or proxy is sent. It leaves the address at once.
export function takeToken() {
  const [, token] = location.hash.match(/^#token=(.+)/) ?? [];
  if (!token) return false;
  tab.token = browser.token = new URLSearchParams(`token=${token}`).get("token");
  history.replaceState(null, "", location.pathname);
  return true;
}
takeToken();

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).reduce((key, part) => key + part.toString(16).padStart(8, "0"), "");

/** `overview` is the last answer to a visit. `refresh` asks for a new one, and `tell` shows a notice. */
export const state = { overview: null, refresh: null, tell: null };

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(path, query, options = {}) {
  const headers = { ...options.headers, ...(tab.token && { Authorization: `Bearer ${tab.token}` }) };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { ...options, headers }).catch(
    (error) => {
      throw new ApiError(error.name === "TimeoutError" ? "litsift did not answer in time" : "litsift cannot be reached", 0);
    },
  );
  if (response.ok) return response;
  const reason = await response.json().catch(() => ({}));
  throw new ApiError(reason.detail ?? response.statusText, response.status);
}

export async function get(path, query = {}) {
  return (await request(path, { reviewer: tab.reviewer, ...query })).json();
}

export async function download(path, query, name) {
  const href = URL.createObjectURL(await (await request(path, { reviewer: tab.reviewer, ...query })).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Sends what may take minutes in a large collection. */
export const sendLong = (path, fields, method) => send(path, fields, method, null);

export async function send(path, fields = {}, method = "POST", signal = AbortSignal.timeout(PATIENCE_MS)) {
  const response = await request(path, {}, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ reviewer: tab.reviewer, ...fields }),
    signal,
  });
  return response.status === 204 ? null : response.json();
}

/** Wraps a loader so that calls never overlap, and the last one asked for always runs. */
export function oneAtATime(load) {
  let running = null;
  let wanted = false;
  const drain = async () => {
    try {
      while (wanted) {
        wanted = false;
        await load();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    wanted = true;
    return (running ??= drain());
  };
}
