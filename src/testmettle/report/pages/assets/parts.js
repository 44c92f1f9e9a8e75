// Unpacks the page's data, each part when it is first needed.

const unpacking = new Map();
const unpacked = new Map();

/** Resolves to the part's value; from then on `unpacked.get(name)` has it too. */
export function loadPart(name, kind = "json") {
  if (!unpacking.has(name)) unpacking.set(name, unpack(name, kind));
  return unpacking.get(name);
}

async function unpack(name, kind) {
  const { readable, writable } = new DecompressionStream("deflate");
  const writer = writable.getWriter();
  writer.write(fromBase64(document.getElementById(`part-${name}`).textContent));
  writer.close();
  unpacked.set(name, await new Response(readable)[kind]());
  return unpacked.get(name);
}

function fromBase64(text) {
  return Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/** The details of many things, which come in parts of `size`. `at(number)` works once `load` has had that number. */
export function chunkedParts(name, size) {
  const partOf = (number) => `${name}-${Math.floor(number / size)}`;
  return {
    load: (numbers) => Promise.all([...new Set(numbers.map(partOf))].map((part) => loadPart(part))),
    at: (number) => unpacked.get(partOf(number))[number % size],
  };
}
