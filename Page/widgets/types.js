// What the engine sends. Weights are plain numbers in the header's unit, and times are nanoseconds.

/**
 * @typedef {object} Label A row's subject
 * @property {number} id
 * @property {string} name Shortened
 * @property {string} title
 * @property {string | null} symbol How a flag names it; null for a file or a library
 * @property {string | null} library
 * @property {string | null} place
 */

/**
 * @typedef {object} Header
 * @property {string} title
 * @property {string[]} details
 * @property {string[]} quality
 * @property {string[]} advice
 * @property {string[]} selection
 * @property {string} unit
 * @property {string} weight
 * @property {number} total
 */

/** @typedef {{label: Label, self: number, total: number, weight: number, opens: boolean, matches: boolean}} Row */
/** @typedef {{count: number, offset: number, rows: Row[]}} Level */

/**
 * @typedef {object} OutlineQuestion
 * @property {string} view
 * @property {number[]} path
 * @property {boolean} [extends] Whether the path goes on along the heaviest rows
 * @property {number} [level] The first level of the path whose rows are wanted
 * @property {number} [offset]
 * @property {number} [count]
 * @property {string} [sort]
 * @property {string} [search]
 */

/**
 * @typedef {object} Flame
 * @property {number[]} boxes Depth first, five numbers each: depth, start, weight, self weight and label
 * @property {Label[]} labels
 * @property {number} zoom The depth of the box that fills the width
 * @property {number} height
 * @property {{tint: number, text: string}[]} changes In a comparison, one for each box
 */

/**
 * @typedef {object} Source The server, or the rows in an HTML report
 * @property {(question: OutlineQuestion) => Promise<{path: Row[], levels: Level[]}>} outline
 * @property {(question: {view: string, path: number[], width: number, count: number}) => Promise<Flame>} flame
 */

/**
 * @typedef {object} Host What a widget needs of its page
 * @property {Source} source
 * @property {() => Header} header
 * @property {() => string} search
 * @property {(label: Label, view: string, path: number[]) => void} select
 * @property {(label: Label) => void} open
 * @property {(x: number, y: number) => void} menu
 */

export {};
