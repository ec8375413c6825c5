import { percentEncode } from "./paths.js";

const PATIENCE = 40_000; // longer than the daemon gives a query

export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error);
    Object.assign(this, { status, answer });
  }
}

async function request(url, options) {
  const response = await fetch(url, options);
  if (response.status === 401) location.reload(); // which asks for the token
  if (response.ok) return response.json();
  // A proxy in front of a stopped daemon answers in HTML.
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const answer = isJson ? await response.json() : {};
  const error = `${response.status} ${response.statusText}`;
  throw new Refusal(response.status, { error, ...answer });
}

export function urlOf(route, parameters) {
  const query = Object.entries(parameters)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${percentEncode(String(value))}`);
  return `api/${route}?${query.join("&")}`;
}

/** It gives up in the end, as a read on a dead connection would hold up all the later ones. */
export function get(route, parameters = {}, signal = null) {
  const signals = [AbortSignal.timeout(PATIENCE), signal].filter(Boolean);
  return request(urlOf(route, parameters), { signal: AbortSignal.any(signals), cache: "no-store" });
}

export function post(route, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
}

export const explain = (error) =>
  error instanceof Refusal ? error.message : "photodrop is not answering";
