// The headings of the months, and the jump to a year.

import { go, view } from "./address.js";
import { byId, fromTemplate, setText } from "./dom.js";
import { offerDownload } from "./downloads.js";
import { monthName, number } from "./words.js";

const years = byId("years");
const prompt = years.options[0];
let months = [];
let listed = "";

/** Fills in the heading of a section of the grid, and makes one if there is none. */
export function drawMonth(heading, { month, first, end }, isCounted) {
  const element = heading ?? fromTemplate("month");
  const button = element.querySelector("button");
  setText(element.querySelector("h2"), monthName(month));
  setText(element.querySelector(".count"), isCounted && number(end - first));
  // A zip takes no search or filter, and a year alone would take all of its months too.
  button.hidden = Boolean(view.q || view.state) || !month?.includes("-");
  button.ariaLabel = button.title = `Download ${monthName(month)}`;
  button.onclick = () => offerDownload(monthName(month), { since: month, until: month });
  return element;
}

/** A month can fill many screens, so the one in view is named beside the title too. */
export function drawMonthInView(month) {
  setText(byId("month-in-view"), month && byId("scroller").scrollTop > 0 ? monthName(month) : "");
}

export function drawYears(selection) {
  months = (selection.isCounted && selection.months) || [];
  const all = [...new Set(months.flatMap(({ month }) => month?.slice(0, 4) ?? []))];
  years.hidden = all.length < 2;
  if (all.join() === listed) return;
  listed = all.join();
  years.replaceChildren(prompt, ...all.map((year) => new Option(year)));
  prompt.selected = true;
}

years.onchange = () => {
  const place = months.findIndex(({ month }) => month?.startsWith(years.value));
  go({ at: months.slice(0, place).reduce((sum, { count }) => sum + count, 0) });
};

// The arrow keys go on from the chosen year. Anything else starts over, so it can be chosen again.
years.onblur = years.onpointerdown = () => (prompt.selected = true);
