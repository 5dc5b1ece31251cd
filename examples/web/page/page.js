import load, { Simulation } from "/built/program.js";

const ids = "device notice sky controls pause restart stars speed zoom rate demo times rust wgsl";
const page = Object.fromEntries(ids.split(" ").map((id) => [id, document.getElementById(id)]));

// By then the galaxies have left the picture.
const LAST_STEP = 900;

function warn(text) {
  page.notice.textContent = text;
  page.notice.hidden = false;
}

async function runDemo(simulation) {
  const isSlow = !simulation.has_webgpu() || simulation.is_software();
  const elements = isSlow ? 100_000 : 1_000_000;
  const [waiting, pipelined] = await simulation.pipeline_demo(elements, 20);
  const speedup = pipelined > 0 ? `, ${(waiting / pipelined).toFixed(2)}× as fast` : "";
  page.times.textContent =
    `Awaiting each: ${waiting.toFixed(1)} ms\nPipelined: ${pipelined.toFixed(1)} ms${speedup}\n` +
    `The median of five rounds, with ${elements.toLocaleString("en")} values in a vector. Every output was checked.` +
    (isSlow ? " These times say nothing about a GPU." : "");
}

async function run() {
  await load();
  page.rust.textContent = Simulation.rust();
  page.wgsl.textContent = Simulation.wgsl();
  const { width, height } = page.sky;
  const simulation = await Simulation.open(width, height);
  page.device.textContent = `Running on ${simulation.device()}`;
  if (!simulation.has_webgpu()) {
    warn("This browser has no WebGPU, so the kernels run on one thread of the CPU, with fewer stars.");
  } else if (simulation.is_software()) {
    warn("This browser's WebGPU is software that runs on the CPU, so there are fewer stars.");
  }
  if (!page.notice.hidden) page.stars.selectedIndex = 0;

  // A frame borrows the simulation until it is drawn, so the controls only leave wishes for the loop.
  const wishes = { restart: true, redraw: false, demo: false, paused: false };
  page.restart.onclick = page.stars.onchange = () => (wishes.restart = true);
  page.zoom.oninput = () => (wishes.redraw = true);
  page.pause.onclick = () => {
    wishes.paused = !wishes.paused;
    page.pause.textContent = wishes.paused ? "Resume" : "Pause";
    page.rate.value = "";
  };
  page.demo.onclick = () => {
    wishes.demo = page.demo.disabled = true;
    page.times.textContent = "Running…";
  };
  page.controls.disabled = page.demo.disabled = false;

  const context = page.sky.getContext("2d");
  for (let step = 0, frameTime = 0, last = performance.now(); ; ) {
    const now = await new Promise(requestAnimationFrame);
    frameTime += (now - last - frameTime) * (frameTime ? 0.1 : 1);
    last = now;
    if (wishes.demo) {
      // A frame later, the page shows that it is running.
      await new Promise(requestAnimationFrame);
      await runDemo(simulation);
      wishes.demo = page.demo.disabled = false;
      last = performance.now();
    }
    if (wishes.restart || step > LAST_STEP) {
      simulation.restart(Number(page.stars.value));
      [step, wishes.restart, wishes.redraw] = [0, false, true];
    }
    if (wishes.paused && !wishes.redraw) continue;
    const steps = wishes.paused ? 0 : Number(page.speed.value);
    [step, wishes.redraw] = [step + steps, false];
    const bytes = await simulation.frame(steps, Number(page.zoom.value));
    context.putImageData(new ImageData(new Uint8ClampedArray(bytes.buffer), width, height), 0, 0);
    if (!wishes.paused && frameTime > 0) page.rate.value = `${(1000 / frameTime).toFixed(0)} frames a second`;
  }
}

run().catch((error) => {
  warn(`It has stopped: ${error.message}`);
  page.controls.disabled = page.demo.disabled = true;
});
