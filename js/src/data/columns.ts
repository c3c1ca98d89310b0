// Unpacks the columns that detviz/widgets/shell/export_tables.py stores in an exported file.
import type { StoredColumn } from "../protocol";

const TYPES = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float64: Float64Array };

export function fromBase64(text: string) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

async function inflate(base64: string) {
  const stream = new Blob([fromBase64(base64)]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The column's values, with null for a missing one. */
export async function readColumn(column: StoredColumn, allPlanes: string[]): Promise<unknown[]> {
  const { type, values, divisor = 1 } = column;
  if (!type) return values ?? [];
  const planes = await Promise.all((column.planes ?? []).map((position) => inflate(allPlanes[position])));
  const [width, rows] = [planes.length, planes[0].length];
  const bytes = new Uint8Array(width * rows);
  planes.forEach((plane, byte) => {
    for (let row = 0; row < rows; row++) bytes[row * width + byte] = plane[row];
  });
  const numbers = new TYPES[type](bytes.buffer);
  if (values) return Array.from(numbers, (code) => values[code] ?? null);
  return Array.from(numbers, (number) => (Number.isFinite(number) ? number / divisor : null));
}
