/** The studio in a browser tab. */

import { mount } from "./app.js";
import { overHttp } from "./http.js";

const token = new URLSearchParams(location.search).get("token") ?? "";
const lostAdvice = "If luckybox has stopped, run it again and open the link that it prints.";

mount(document.body, overHttp({ token, lostAdvice }));
