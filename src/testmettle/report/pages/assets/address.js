// All that is on screen follows from the address after `#`, so a view can be sent to a colleague.

function readAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The present address with some changes. An empty value removes its key. */
function addressWith(changes) {
  const pairs = Object.entries({ ...readAddress(), ...changes }).filter(([, value]) => value || value === 0);
  return `#${new URLSearchParams(pairs).toString().replace(/%2F|%3A|%2C/g, decodeURIComponent)}`;
}

/** With `replace`, Back skips the step, as it should for each letter of a search. */
function go(changes, { replace = false } = {}) {
  location[replace ? "replace" : "assign"](addressWith(changes));
}
