import { percentEncode } from "./paths.js";

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

async function request(url, options) {
  const response = await fetch(url, options);
  if (response.status === 401) location.reload(); // which asks for the token
  if (response.ok) return response.json();
  // A proxy in front of a stopped daemon answers in HTML.
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const { error } = isJson ? await response.json() : {};
  throw new Refusal(response.status, error ?? `${response.status} ${response.statusText}`);
}

export function get(route, parameters = {}, signal = null) {
  const query = Object.entries(parameters)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${percentEncode(String(value))}`);
  return request(`api/${route}?${query.join("&")}`, { signal, cache: "no-store" });
}

export function post(route, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
}

export const explain = (error) =>
  error instanceof Refusal ? error.message : "photodrop is not answering";
