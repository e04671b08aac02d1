// A flame graph, with its roots at the top and the heaviest frames on the left.
import { Notice, coalesced, el, onKeys } from './dom.js';
import { BOX_HEIGHT, color, drawBox, scrollingCanvas, showTip, tint } from './paint.js';
import { amount, percent } from './units.js';

/**
 * @typedef {object} Box
 * @property {number} depth
 * @property {number} x From 0 to 1, as is its width
 * @property {number} width
 * @property {number} weight
 * @property {number} own
 * @property {import('./types.js').Label | undefined} label
 * @property {Box | undefined} parent
 * @property {{tint: number, text: string} | undefined} change
 */

/** @param {Box | undefined} box */
function pathOfBox(box) {
  const path = [];
  for (let step = box; step?.label; step = step.parent) path.push(step.label.id);
  return path.reverse();
}

/**
 * @param {string} from A colour as #rrggbb
 * @param {string} to
 * @param {number} part
 */
function blend(from, to, part) {
  const channel = (/** @type {string} */ text, /** @type {number} */ at) => parseInt(text.slice(at, at + 2), 16);
  return `rgb(${[1, 3, 5].map((at) => Math.round(channel(from, at) + (channel(to, at) - channel(from, at)) * part))})`;
}

export class FlameGraph {
  /** @param {import('./types.js').Host} host */
  constructor(host) {
    this.host = host;
    this.view = 'tree';
    /** @type {number[]} */
    this.zoomPath = [];
    /** @type {Box[]} */
    this.boxes = [];
    /** @type {Box | undefined} */
    this.chosen = undefined;
    this.shown = { height: 0, zoom: 0, width: 0, levels: 0 };
    /** @type {(path: number[]) => void} */
    this.onZoom = (path) => this.load(this.view, path);
    this.notice = new Notice();
    this.fetch = coalesced(() => this.notice.during(() => this.fetchBoxes()));
    this.picture = scrollingCanvas('Flame graph', () => this.moved());
    this.element = el('section', 'pane flame', this.picture.area, this.notice.element);
    const { area, canvas } = this.picture;
    canvas.addEventListener('mousemove', (event) => showTip(event, ...this.describe(this.boxAt(event))));
    canvas.addEventListener('click', (event) => this.zoom(this.boxAt(event)));
    canvas.addEventListener('dblclick', (event) => {
      const label = this.boxAt(event)?.label;
      showTip(event);
      if (label) host.open(label);
    });
    canvas.addEventListener('contextmenu', (event) => {
      event.preventDefault();
      showTip(event);
      this.choose(this.boxAt(event));
      host.menu(event.clientX, event.clientY);
    });
    const beside = (/** @type {number} */ step) => {
      const level = this.boxes.filter((box) => box.depth === this.chosen?.depth);
      this.choose(level[level.findIndex((box) => box === this.chosen) + step]);
    };
    onKeys(area, {
      ArrowDown: () => this.choose(this.boxes.find((box) => box.parent === (this.chosen ?? this.boxes[0]))),
      ArrowUp: () => this.choose(this.chosen?.parent),
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      Enter: () => this.zoom(this.chosen),
      Escape: () => this.zoom(this.boxes[0]),
    });
  }

  /**
   * @param {string} view tree, heavy or diff
   * @param {number[]} path The frame to zoom to
   */
  load(view, path) {
    [this.view, this.zoomPath] = [view, path];
    this.fetch();
  }

  get levelsInSight() {
    return Math.ceil((this.picture.area.scrollTop + this.picture.area.clientHeight) / BOX_HEIGHT);
  }

  moved() {
    this.draw();
    const isShort = this.levelsInSight + 2 > this.shown.levels && this.shown.height > this.shown.levels;
    if (this.shown.width > 0 && (isShort || this.picture.area.clientWidth > this.shown.width + 20)) this.fetch();
  }

  async fetchBoxes() {
    const [width, count] = [this.picture.area.clientWidth, this.levelsInSight + 20];
    const flame = await this.host.source.flame({ view: this.view, path: this.zoomPath, width, count });
    const [chosen, whole] = [pathOfBox(this.chosen).join(), flame.boxes[flame.zoom * 5 + 2]];
    /** @type {Box[]} */
    const above = [];
    this.boxes = Array.from({ length: flame.boxes.length / 5 }, (_, index) => {
      const [depth, start, weight, own, label] = flame.boxes.slice(index * 5, index * 5 + 5);
      const place = { depth, x: start / whole, width: Math.min(1, weight / whole) };
      above[depth] = { ...place, weight, own, label: flame.labels[label], parent: above[depth - 1], change: flame.changes[index] };
      return above[depth];
    });
    const depth = this.chosen?.depth;
    this.shown = { height: flame.height, zoom: flame.zoom, width, levels: count + flame.zoom };
    this.chosen = this.boxes.find((box) => box.depth === depth && pathOfBox(box).join() === chosen);
    this.draw();
    return whole > 0 ? '' : 'Nothing has any weight with this scope and these steps.';
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const [x, depth] = [event.offsetX / this.picture.area.clientWidth, Math.floor((event.offsetY + this.picture.area.scrollTop) / BOX_HEIGHT)];
    return this.boxes.find((box) => box.depth === depth && x >= box.x && x < box.x + box.width);
  }

  /** @param {Box | undefined} box */
  describe(box) {
    if (!box) return [];
    const { unit, total } = this.host.header();
    const own = box.own > 0 && box.label ? ` · self ${amount(box.own, unit)}` : '';
    const figures = box.change?.text ?? `${amount(box.weight, unit)} · ${percent(box.weight, total)}${own}`;
    return [box.label?.title ?? 'all', figures, [box.label?.library, box.label?.place].filter(Boolean).join(' · ')];
  }

  /** @param {Box | undefined} box */
  choose(box) {
    if (!box) return;
    const { area } = this.picture;
    this.chosen = box;
    area.scrollTop = Math.max((box.depth + 2) * BOX_HEIGHT - area.clientHeight, Math.min(area.scrollTop, box.depth * BOX_HEIGHT));
    if (box.label) this.host.select(box.label, this.view, pathOfBox(box));
    this.draw();
  }

  /** @param {Box | undefined} box */
  zoom(box) {
    this.choose(box);
    if (box && box.depth !== this.shown.zoom) this.onZoom(pathOfBox(box));
  }

  draw() {
    const { area, begin } = this.picture;
    const [context, search, width] = [begin((this.shown.height + 1) * BOX_HEIGHT), this.host.search().toLowerCase(), area.clientWidth];
    for (const box of this.boxes) {
      const y = box.depth * BOX_HEIGHT - area.scrollTop;
      if (y < -BOX_HEIGHT || y > area.clientHeight) continue;
      const change = box.change?.tint;
      // With no library, as in an import, the first letter tells neighbours apart.
      const key = box.label ? box.label.library ?? box.label.name.slice(0, 1) : null;
      const fill = change === undefined ? color(tint(key)) : blend(color('neutral'), color(change > 0 ? 'more' : 'less'), Math.abs(change));
      const isDim = search ? !box.label?.title.toLowerCase().includes(search) : box.depth < this.shown.zoom;
      drawBox(context, { x: box.x * width, y, width: box.width * width, text: box.label?.name ?? 'all', fill, isDim, isChosen: box === this.chosen, isExact: !!box.change });
    }
  }
}
