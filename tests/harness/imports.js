// What `browser.rs` calls.

export const running = { memory: null, instance: 0, failure: null, mayBlock: true };

export const pause = new WebAssembly.Suspending(() => new Promise((resume) => setTimeout(resume)));

export function instance() {
  return running.instance;
}

export function fail(instance, start, len) {
  // The callbacks of one that has panicked may panic in turn, which is no fault of the next test.
  if (instance !== running.instance) return;
  running.failure = new TextDecoder().decode(new Uint8Array(running.memory.buffer, start >>> 0, len));
}

export function may_block() {
  return running.mayBlock;
}
