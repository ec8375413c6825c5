import { percentEncode } from "./paths.js";

const PATIENCE = 40_000; // longer than the daemon gives a query

export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error);
    Object.assign(this, { status, answer });
  }
}

/** For a response with an error status. */
export async function refusalOf(response) {
  if (response.status === 401) location.reload(); // which asks for the token
  // A proxy in front of a stopped daemon answers in HTML.
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const answer = isJson ? await response.json() : {};
  const error = `${response.status} ${response.statusText}`;
  return new Refusal(response.status, { error, ...answer });
}

async function request(url, options) {
  const response = await fetch(url, options);
  if (response.ok) return response.json();
  throw await refusalOf(response);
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

export async function signOut() {
  await fetch("./", { method: "DELETE" });
  location.reload(); // which asks for a token
}

export const explain = (error) =>
  error instanceof Refusal ? error.message : "photodrop is not answering";
