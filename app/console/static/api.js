// Calls to the service. The key lasts as long as the tab, and goes nowhere but the Authorization header.

const KEY = "query2box.key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export function setKey(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
}

export class ServiceError extends Error {
  constructor({ code, message, path }) {
    super(message);
    Object.assign(this, { code, path });
  }
}

export function get(route, parameters = {}) {
  return call(`${route}?${new URLSearchParams(parameters)}`, {});
}

export function post(route, body) {
  return call(route, { method: "POST", body: JSON.stringify(body) });
}

export function getEntity(id, parameters) {
  return get(`entities/${encodeURIComponent(id)}`, parameters);
}

async function call(address, options) {
  const headers = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new ServiceError({ code: "unreachable", message: "The service does not answer. Is it running?" });
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const message = `The reply, with status ${response.status}, is not one of the service's. Is a proxy at fault?`;
  throw new ServiceError(reply?.error?.message ? reply.error : { code: "foreign_reply", message });
}
