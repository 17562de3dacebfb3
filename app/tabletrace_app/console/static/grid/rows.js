// Where a grid's rows come from: memory, or a table's version, a block at a time.

import { get } from "../api/client.js";

/**
 * @typedef {object} Rows
 * @property {number} count
 * @property {(row: number) => unknown[] | undefined} at Undefined until it has been loaded.
 * @property {(first: number, last: number) => Promise<void>} load
 */

const BLOCK_CELLS = 20_000;
const KEPT_BLOCKS = 24;

/** @param {unknown[][]} rows @returns {Rows} */
export function heldRows(rows) {
  return { count: rows.length, at: (row) => rows[row], load: async () => {} };
}

/**
 * @param {object} table As the API describes it, at the version to show.
 * @param {boolean} written Whether to give the cells as they were written, with the total rows.
 * @returns {Rows}
 */
export function tableRows(table, written) {
  const read = (offset, limit) => get(`v1/tables/${table.id}/rows`, { version: table.version, offset, limit, written });
  return inBlocks(read, blockSize(table.columns.length), table.row_count + (written ? table.set_aside_row_count : 0));
}

/**
 * For rows that only their first page can count.
 * @param {(offset: number, limit: number) => Promise<{items: unknown[], row_count: number}>} read
 * @param {number} width
 * @returns {Promise<{rows: Rows, first: object}>}
 */
export async function pagedRows(read, width) {
  const first = await read(0, blockSize(width));
  return { first, rows: inBlocks(read, blockSize(width), first.row_count, new Map([[0, first.items]])) };
}

function blockSize(width) {
  return Math.max(20, Math.min(200, Math.floor(BLOCK_CELLS / width)));
}

function inBlocks(read, size, count, blocks = new Map()) {
  async function loadBlock(block) {
    const items = blocks.get(block) ?? (await read(block * size, size)).items;
    // A map keeps its order, so the first block is the one that was needed longest ago.
    blocks.delete(block);
    blocks.set(block, items);
    if (blocks.size > KEPT_BLOCKS) blocks.delete(blocks.keys().next().value);
  }

  return {
    count,
    at: (row) => blocks.get(Math.floor(row / size))?.[row % size],
    async load(first, last) {
      const start = Math.floor(first / size);
      await Promise.all(Array.from({ length: Math.floor(last / size) - start + 1 }, (_, at) => loadBlock(start + at)));
    },
  };
}
