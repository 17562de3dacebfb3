// The key, and what it may do.

/** @typedef {"reader" | "member" | "admin"} Role */

const STORED_AS = `tabletrace.key ${location.pathname}`;
const ROLES = ["reader", "member", "admin"];

/** Sends `change` after signing in or out, and `refused` when the service turns the key down. */
class Session extends EventTarget {
  /** @type {{workspace: string, role: Role, key_id: string | null} | null} */
  identity = null;

  /** It lasts as long as the tab. @returns {string | null} */
  get key() {
    return sessionStorage.getItem(STORED_AS);
  }

  set key(key) {
    if (key) sessionStorage.setItem(STORED_AS, key);
    else sessionStorage.removeItem(STORED_AS);
  }

  /** @param {string | null} key Null signs out. */
  use(key) {
    this.key = key;
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();

/** @param {Role} role @returns {boolean} Whether the caller has that role, or a higher one. */
export function can(role) {
  return ROLES.indexOf(session.identity?.role) >= ROLES.indexOf(role);
}
