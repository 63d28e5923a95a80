/**
 * From the study's join link to a participant's own. The browser remembers who last joined, and asks before
 * it takes anyone for them.
 * @import { Link } from "/static/studio/link.js"
 * @import { Edit, Progress, State } from "./types.js"
 */

import { h } from "/static/studio/dom.js";

/** The token in this page's address. */
export const token = new URLSearchParams(location.search).get("token") ?? "";

/** On the join link: the token of whoever last joined in this browser. */
export const lastToken = localStorage.getItem(token) ?? "";

/** On a participant's own link: the join link's token, if they joined in this browser. */
const joinToken = localStorage.getItem(`joined ${token} by`);

/** @param {Link<State, Edit>} link */
export async function join(link) {
  // A browser that a program drives is never recorded as a person.
  enter((await link.request({ kind: "join", scripted: navigator.webdriver })).token);
}

/** @param {string} ownToken */
function enter(ownToken) {
  localStorage.setItem(token, ownToken);
  localStorage.setItem(`joined ${ownToken} by`, token);
  location.replace(`?token=${ownToken}`);
}

/** @param {Progress} last @param {Link<State, Edit>} link */
export function welcomeView(last, link) {
  const { step, steps } = last;
  const reached = step ? `is on round ${step} of ${steps}` : "is on the practice round";
  return h(
    "main.welcome",
    { key: "welcome" },
    h("h1", {}, "Welcome back"),
    h(
      "p",
      {},
      "This browser was last used by ",
      h("b", {}, called(last)),
      `, who ${step > steps ? "has finished" : reached}.`,
    ),
    h("button.primary", { onclick: () => enter(lastToken) }, "That's me: carry on"),
    h("button", { onclick: (event) => event.detail > 1 || join(link) }, "Not you? Start as someone new"),
  );
}

/** @param {Progress} progress */
export function identity(progress) {
  return h(
    "p.hint.identity",
    { key: "identity" },
    h("span", {}, `You are ${called(progress)}.`),
    joinToken ? h("a", { href: `?token=${joinToken}` }, "Not you?") : "Not you? Open the study's join link.",
  );
}

/** Lets the next person at this computer take part. */
export function handOverButton() {
  if (!joinToken) return null;
  const handOver = () => {
    localStorage.removeItem(joinToken);
    location.assign(`?token=${joinToken}`);
  };
  return h("button", { onclick: handOver }, "Let someone else take part");
}

/** @param {Progress} progress */
function called({ name, nickname }) {
  return nickname ? `${nickname} (${name})` : name;
}
