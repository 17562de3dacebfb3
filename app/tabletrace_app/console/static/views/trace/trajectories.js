// A job's attempts side by side, and the reward of each of their states.

import { chart } from "../../chart/chart.js";
import { seriesClass } from "../../chart/marks.js";
import { badge } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { card, padded } from "../../ui/layout.js";
import { figure, score } from "../../ui/numbers.js";
import { clipped, count, label } from "../../ui/wording.js";
import { PLANNERS } from "../job/heading.js";
import { discardedSteps, tracedStep } from "./steps.js";

/** @param {number} place In the trace. */
export const trajectoryName = (place) => `Trajectory ${place + 1}`;

/** @param {unknown[]} values */
export const valuesText = (values) =>
  clipped(
    values
      .slice(0, 50)
      .map((value) => figure(value) || "blank")
      .join(" · "),
    160,
  );

/** @param {object} trace */
export function trajectories(trace) {
  const attributes = { role: "region", "aria-label": "Trajectories", tabindex: 0 };
  const cards = trace.trajectories.map(trajectory);
  const selected = trace.trajectories.findIndex((each) => each.selected);
  if (selected > 0) cards.unshift(...cards.splice(selected, 1));
  const heading = cards.length > 1 && h("h2", count(cards.length, "trajectory", "trajectories"));
  return [heading, h("div.trajectories", attributes, cards)];
}

function trajectory({ planner, selected, ending, detail, reward, values, steps, discarded, query }, place) {
  const name = trajectoryName(place);
  const state = selected ? badge("Selected", "accent") : badge(label(ending), ending === "answered" ? "plain" : "warn");
  const heading = h(
    "div",
    h("div.row.apart", h("h2.chart-key", { class: seriesClass(place) }, name), state),
    h("p.muted", `${PLANNERS[planner]} · reward ${score(reward)}`),
  );
  return h(
    "section.card",
    { "aria-label": name, class: selected && "selected" },
    h("div.card-head", heading),
    padded(
      query && h("p", h("span.muted", "It asked for "), h("strong", query)),
      h(
        "ol.steps",
        steps.map((step, at) => tracedStep(step, at + 1)),
      ),
      discardedSteps(discarded),
    ),
    h(
      "div.card-foot",
      values.length > 0 && h("p", h("span.muted", "Gives "), h("strong", valuesText(values))),
      detail && h("p", detail),
    ),
  );
}

/** @param {object} trace */
export function rewardCurve({ trajectories }) {
  const length = Math.max(0, ...trajectories.map(({ steps }) => steps.length));
  if (!length) return null;
  const panel = {
    kind: "line",
    title: "reward",
    across: "step",
    places: Array.from({ length }, (_, at) => ({ label: `Step ${at + 1}`, tick: `Step ${at + 1}`, at })),
    series: trajectories.map(({ steps }, place) => ({
      name: trajectoryName(place),
      values: steps.map(({ reward }) => reward),
    })),
  };
  const about = "TabROUGE: how much of the question each step's table keeps, for its size.";
  return card({ title: "Reward curve", about }, h("div.charts", chart(panel, 200)));
}
