// Zoom and search for a flame graph. The picture is whole without it.
(function () {
  "use strict";

  /**
   * @typedef {object} Frame
   * @property {Element} element
   * @property {number} start
   * @property {number} weight
   * @property {number} depth
   * @property {string} name
   * @property {string} tooltip
   */

  const graph = document.getElementById("frames");
  const reset = document.getElementById("reset");
  const search = document.getElementById("search");
  const status = document.getElementById("status");
  if (!graph || !reset || !search || !status) return;

  const width = Number(graph.getAttribute("data-width"));
  const characterWidth = 6.8;
  const help = status.textContent;
  let restingStatus = help;
  let lastSearch = "";

  /** @type {Frame[]} In depth-first order, so each frame is followed by those that it calls. */
  const frames = Array.from(graph.children, (element) => {
    const [start, weight, depth] = (element.getAttribute("data-at") || "").split(" ").map(Number);
    const tooltip = element.children[0].textContent || "";
    return { element, start, weight, depth, name: element.getAttribute("data-name") || "", tooltip };
  });
  if (frames.length === 0) return;

  /**
   * @param {string} name
   * @param {number} pixels
   * @returns {string} As much of the name as fits. A qualified name keeps its end.
   */
  const fit = (name, pixels) => {
    const room = Math.floor((pixels - 4) / characterWidth);
    if (room < 3) return "";
    if (name.length <= room) return name;
    return name.includes("::") ? "…" + name.slice(1 - room) : name.slice(0, room - 1) + "…";
  };

  /** @param {Frame} target */
  const zoom = (target) => {
    const end = target.start + target.weight;
    for (const frame of frames) {
      const overlaps = frame.start < end && frame.start + frame.weight > target.start;
      const isCaller = frame.depth < target.depth;
      frame.element.classList.toggle("hidden", !overlaps);
      frame.element.classList.toggle("above", isCaller);
      if (!overlaps) continue;
      const pixels = isCaller ? width : (frame.weight / target.weight) * width;
      frame.element.setAttribute("x", String(isCaller ? 0 : ((frame.start - target.start) / target.weight) * width));
      frame.element.setAttribute("width", String(pixels));
      frame.element.children[2].textContent = fit(frame.name, pixels);
    }
    reset.classList.toggle("hidden", target === frames[0]);
  };

  /** @param {string} text A regular expression, or else plain text; empty to clear the marks. */
  const mark = (text) => {
    /** @type {RegExp | null} */
    let pattern = null;
    try {
      pattern = new RegExp(text);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
    let matched = 0;
    let countedUpTo = 0;
    for (const frame of frames) {
      const name = frame.tooltip.split(" · ")[0];
      const isMatch = text !== "" && frame.depth > 0 && (name.includes(text) || (pattern !== null && pattern.test(name)));
      frame.element.classList.toggle("match", isMatch);
      if (!isMatch || frame.start < countedUpTo) continue;
      matched += frame.weight;
      countedUpTo = frame.start + frame.weight;
    }
    lastSearch = text;
    restingStatus = text === "" ? help : `${text}: ${((100 * matched) / frames[0].weight).toFixed(1)}% of all`;
    status.textContent = restingStatus;
  };

  const ask = () => {
    const text = window.prompt("Mark the functions that match this text or regular expression:", lastSearch);
    if (text !== null) mark(text);
  };

  for (const frame of frames) {
    frame.element.addEventListener("click", () => zoom(frame));
    frame.element.addEventListener("mouseover", () => (status.textContent = frame.tooltip));
  }
  graph.addEventListener("mouseleave", () => (status.textContent = restingStatus));
  reset.addEventListener("click", () => zoom(frames[0]));
  search.addEventListener("click", ask);
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      mark("");
      zoom(frames[0]);
    } else if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
      event.preventDefault();
      ask();
    }
  });
})();
