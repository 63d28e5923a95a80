/**
 * Puts the studio on a page: the plot in the middle, and the panels around it.
 * @import { PlotBox, Scene } from "./plot/types.js"
 * @import { Line } from "./link.js"
 */

import { h, render } from "./dom.js";
import { fetcher } from "./fetching.js";
import { onKey } from "./keys.js";
import { sleep } from "./link.js";
import { certificatePanel } from "./panels/certificate.js";
import { columnsPanel } from "./panels/columns.js";
import { dock } from "./panels/dock.js";
import { gallery } from "./panels/gallery.js";
import { header } from "./panels/header.js";
import { layersPanel } from "./panels/layers.js";
import { dialog, earlierDrawing, toast } from "./panels/notices.js";
import { proposalCard } from "./panels/proposal.js";
import { searchPanel } from "./panels/search.js";
import { sqlPanel } from "./panels/sql.js";
import { legend, toolbar } from "./panels/toolbar.js";
import { Plot } from "./plot/plot.js";
import { Session } from "./session.js";

const TABS = /** @type {const} */ ([
  ["boxes", "Boxes", layersPanel],
  ["search", "Search", searchPanel],
  ["sql", "SQL", sqlPanel],
  ["columns", "Columns", columnsPanel],
]);

/** @param {HTMLElement} root @param {Line} line */
export async function mount(root, line) {
  render(root, h("p.starting", {}, "Opening the table…"));
  const request = { kind: "hello" };
  let hello = null;
  while (!hello) {
    hello = await line.send(request).catch(() => {
      render(root, h("p.starting", {}, line.lostText));
      return sleep(1000);
    });
  }
  if ("error" in hello) {
    const again = h("button", { onclick: () => mount(root, line) }, "Try again");
    return render(root, h("p.starting", {}, hello.error, again));
  }
  const session = new Session(line, hello, refresh);
  const fetchWhatChanged = fetcher(session);
  const host = document.createElement("div");
  const plot = new Plot(host, {
    onDraw: (conditions, label, byKey) => session.draw(conditions, label, byKey),
    onReshape: (id, conditions) => session.edit(session.dragEdit(id, conditions)),
    preview: ({ id, conditions }) => session.preview(id, conditions),
    addsUp: () => session.state.amount?.by_row ?? true,
    onSelect: (id) => session.view.within || session.select(id),
    onZoom: (window) => session.look({ window }),
    onPoint: (point, reach) => session.inspect(point, reach),
  });
  session.focusPlot = () => host.focus({ preventScroll: true });
  root.addEventListener("keydown", (event) => onKey(session, event));
  root.tabIndex = -1;
  /** @type {Scene | null} */
  let shown = null;

  function refresh() {
    fetchWhatChanged();
    const { scene, state, view } = session;
    // The plot joins the page with its first scene, so that it can be drawn on from the moment it is there.
    const slot = (/** @type {HTMLElement} */ stage) => scene && !stage.contains(host) && stage.append(host);
    render(root, layout(session, slot));
    if (scene && scene !== shown) {
      const classes = state.classes.map(({ name, color }) => ({
        name,
        color,
        measure: state.amount?.measure,
      }));
      plot.show(scene, classes, view.window);
      if (!shown && root === document.body) session.focusPlot();
      shown = scene;
    }
    if (scene?.x.column === view.x && scene.y.column === view.y) plot.zoomTo(view.window);
    plot.setBoxes(plotBoxes(session), session.selected);
    plot.mark(session.point?.spot ?? null);
    if (root === document.body) document.title = `${state.title} · luckybox`;
  }
  refresh();
}

/** @param {Session} session @param {(stage: HTMLElement) => unknown} slot */
function layout(session, slot) {
  const tabs = TABS.map(([tab, name]) =>
    h(
      "button",
      { role: "tab", "aria-selected": tab === session.tab, onclick: () => session.update({ tab }) },
      name,
    ),
  );
  const [, , panel] = TABS.find(([tab]) => tab === session.tab) ?? TABS[0];
  return h(
    ".studio",
    {},
    header(session),
    gallery(session),
    h("main.card", {}, toolbar(session), legend(session), h(".stage", { ref: slot })),
    dock(session),
    h(
      "aside",
      {},
      certificatePanel(session),
      h(
        "section.card.tabbed",
        {},
        h("nav", { role: "tablist" }, tabs),
        h(".panel", { role: "tabpanel", key: session.tab }, proposalCard(session), panel(session)),
      ),
    ),
    h(".notices", {}, session.link.notices(), earlierDrawing(session), toast(session)),
    dialog(session),
  );
}

/** @param {Session} session @returns {PlotBox[]} */
function plotBoxes({ layers, view, proposedBoxes, advice }) {
  // A whole new list is easier to read without the old one under it.
  const replaced = advice && advice.topic !== "next box" && advice.topic !== "tidy" && proposedBoxes.length;
  const own = layers.filter(
    ({ id, hidden, locked }) => !hidden && (view.within ? id === view.within : locked || !replaced),
  );
  return [
    ...own.map((layer) => ({
      ...layer,
      title: `${layer.number ? `Box ${layer.number}: ` : ""}${layer.name || layer.says}`,
      refining: layer.id === view.within,
    })),
    ...proposedBoxes.map((box, i) => ({ ...box, id: `ghost ${i}`, title: `${box.says}?`, ghost: true })),
  ];
}
