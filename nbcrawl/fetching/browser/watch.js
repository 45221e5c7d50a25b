// Runs before a page's own scripts, and tells when they have nothing left to do.
(() => {
  if (window !== top) return;
  const { setTimeout: later, clearTimeout: cancel, setInterval: repeat } = window;
  const LONGEST_TIMER = 3000; // A longer one is a slideshow or a session's end, not data on its way.
  const LONGEST_CHAIN = 4; // Timers that keep setting timers are a clock or a poll.
  const QUIET = 30;
  const RESTLESS = 1500; // A page that never stops changing is read after this long.

  const timers = new Set();
  let chain = 0;
  let changed = performance.now();
  const touch = () => (changed = performance.now());

  window.setTimeout = (action, delay, ...args) => {
    if (typeof action !== "function") return later(action, delay, ...args);
    const depth = chain + 1;
    const id = later(() => {
      if (timers.delete(id)) touch();
      chain = depth;
      try {
        action(...args);
      } finally {
        chain = 0;
      }
    }, delay);
    if (!(delay > LONGEST_TIMER) && depth <= (delay > 100 ? 2 : LONGEST_CHAIN)) timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => (timers.delete(id), cancel(id));

  // The crawler sees requests too, but only some moments after they are made.
  let loading = 0;
  const track = (promise) => {
    const done = () => (loading--, touch());
    loading++;
    promise.then(done, done);
    return promise;
  };
  const when = (target, ...names) =>
    new Promise((resolve) => names.forEach((name) => target.addEventListener(name, resolve)));
  const { fetch } = window;
  const { send } = XMLHttpRequest.prototype;
  window.fetch = (...args) => track(fetch(...args));
  XMLHttpRequest.prototype.send = function (...args) {
    const ended = when(this, "loadend");
    send.apply(this, args);
    track(ended);
  };
  const briefly = () => new Promise((resolve) => later(resolve, RESTLESS));
  addEventListener("beforeunload", () => track(briefly()));
  new MutationObserver((changes) => {
    touch();
    if (document.readyState !== "complete") return; // Until then, the load event waits for scripts.
    for (const node of changes.flatMap((change) => [...change.addedNodes])) {
      if (node.localName === "script" && node.src) {
        track(Promise.race([when(node, "load", "error"), briefly()]));
      }
    }
  }).observe(document, { childList: true, subtree: true, characterData: true });

  const serialise = () => {
    const shadowRoots = [];
    for (const roots = [document]; roots.length; ) {
      for (const element of roots.pop().querySelectorAll("*")) {
        if (element.localName === "noscript") element.textContent = "";
        if (element.shadowRoot) roots.push(element.shadowRoot), shadowRoots.push(element.shadowRoot);
      }
    }
    const root = document.documentElement;
    const doctype = document.compatMode === "CSS1Compat" ? "<!doctype html>" : "";
    const open = root.cloneNode(false).outerHTML.replace(/<\/html>$/, "");
    return `${doctype}${open}${root.getHTML({ shadowRoots })}</html>`.toWellFormed();
  };

  window.__nbcrawlSettled = (patience) =>
    new Promise((resolve) => {
      const began = touch();
      const poll = repeat(() => {
        const now = performance.now();
        const idle = document.readyState === "complete" && !timers.size && !loading;
        const quiet = now - changed >= QUIET || now - began > RESTLESS;
        if (!(idle && quiet) && now - began < patience) return;
        cancel(poll);
        resolve({ html: serialise(), encoding: document.characterSet, cookies: document.cookie });
      }, 10);
    });
})();
