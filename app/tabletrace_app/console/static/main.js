// Finds out who is calling, then shows the console or asks for a key.

import { get } from "./api/client.js";
import { session } from "./api/session.js";
import { frame } from "./shell/frame.js";
import { startRouter, stopRouter } from "./shell/router.js";
import { ROUTES } from "./shell/routes.js";
import { signIn } from "./shell/sign-in.js";
import { fill, h } from "./ui/dom.js";
import { failure } from "./ui/states.js";

const app = document.getElementById("app");

async function start() {
  stopRouter();
  session.identity = null;
  try {
    session.identity = await get("v1/me");
  } catch (error) {
    if (error.status === 401) askForKey(error);
    else fill(app, h("main.gate", failure(error, start)));
    return;
  }
  const { element, main, markPlace } = frame();
  fill(app, element);
  startRouter(main, ROUTES, markPlace);
}

function askForKey(error) {
  stopRouter();
  session.identity = null;
  session.key = null;
  fill(app, signIn(error.code === "key_required" ? null : error));
  app.querySelector("input").focus();
}

session.addEventListener("change", start);
session.addEventListener("refused", (event) => session.identity && askForKey(event.detail));
// A file that misses its drop zone would otherwise take the console's place in the tab.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
start();
