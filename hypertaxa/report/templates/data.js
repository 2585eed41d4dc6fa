// Unpacks what packing.py packed.

const TYPED_ARRAYS = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

function decompressed(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// The buffer has the first bytes of all items, then the second, and so on.
function typedArray([type, offset, length], buffer) {
  const array = new TYPED_ARRAYS[type](length);
  const size = array.BYTES_PER_ELEMENT;
  const bytes = new Uint8Array(array.buffer);
  const stored = new Uint8Array(buffer, offset, size * length);
  for (let byte = 0; byte < size; byte++) {
    for (let index = 0; index < length; index++) bytes[size * index + byte] = stored[byte * length + index];
  }
  return array;
}

// Charts share arrays, such as a heat map at each level.
const unpackedArrays = new Map();

function revived(value, buffer) {
  if (value.$array) {
    const key = value.$array.join();
    if (!unpackedArrays.has(key)) unpackedArrays.set(key, typedArray(value.$array, buffer));
    return unpackedArrays.get(key);
  }
  if (value.$codes) return Array.from(revived(value.$codes, buffer), (code) => value.values[code]);
  for (const key of Object.keys(value)) if (value[key] instanceof Object) value[key] = revived(value[key], buffer);
  return value;
}

const data = revived(await decompressed("described").json(), await decompressed("arrays").arrayBuffer());

// A float32 without the digits that only its conversion to a double gave it.
const tidy = (number) => (Number.isInteger(number) ? number : Number(number.toPrecision(6)));

// A table is an object of columns. This is one of its rows as an object, with null for NaN and for empty text.
function record(table, index) {
  const row = {};
  for (const [key, column] of Object.entries(table)) {
    const value = column[index];
    row[key] = value === "" || Number.isNaN(value) ? null : typeof value === "number" ? tidy(value) : value;
  }
  return row;
}

function records(table, keep = (index) => true) {
  const [column = []] = Object.values(table);
  return [...column.keys()].filter(keep).map((index) => record(table, index));
}
