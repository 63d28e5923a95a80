/**
 * The line to Python from a browser tab.
 * @import { Line } from "./link.js"
 */

const POLL_MS = 1000;

/** @param {{ token: string, lostAdvice: string }} options @returns {Line} */
export function overHttp({ token, lostAdvice }) {
  let tokenKey = "";
  let refused = false;
  return {
    async send(request) {
      const response = await fetch("/api", {
        method: "POST",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: JSON.stringify(request),
      });
      refused = response.status === 403;
      // A restarted server may have a new token, which the tab that it opened has left here.
      if (refused) token = localStorage.getItem(tokenKey) ?? token;
      if (refused || response.status >= 500) throw new Error(`The server answered ${response.status}.`);
      const isJson = response.headers.get("content-type") === "application/json";
      return isJson ? response.json() : { error: await response.text() };
    },
    watch(check, subject) {
      tokenKey = `token of ${subject}`;
      localStorage.setItem(tokenKey, token);
      setInterval(check, POLL_MS);
      for (const type of ["focus", "pageshow"]) addEventListener(type, check);
    },
    get lostText() {
      const cause = refused ? "This page's link is no longer accepted." : "Connection lost.";
      return `${cause} Your edits are kept in this browser until they can be saved. ${lostAdvice}`;
    },
    storage: localStorage,
  };
}
